// Takes every kind of pointer: a copy of the input, a packed filter, scratch and counters.
//
// @matches convolution
// @let DEPTH = C / GROUPS
// @let TAPS = KERNEL_H * KERNEL_W
// @pointer x = input dense
// @pack w[K * TAPS * DEPTH] = filter(I % K, I / K / DEPTH / KERNEL_W, I / K / DEPTH % KERNEL_W, I / K % DEPTH)
// @scratch sums[ROWS * K]
// @counters zeros[4]
// @grid ROWS

extern "C" void conv(const Io io, int row) {
  float* sums = io.sums + row * K;
  for (int k = 0; k < K; k++) sums[k] = io.zeros[3];
  for (int tap = 0; tap < TAPS; tap++) {
    const int h = row / OUT_W % OUT_H * STRIDE_H - PAD_H + tap / KERNEL_W * DILATION_H;
    const int w = row % OUT_W * STRIDE_W - PAD_W + tap % KERNEL_W * DILATION_W;
    if (h < 0 || h >= IN_H || w < 0 || w >= IN_W) continue;
    const float* pixel = io.x + ((row / (OUT_H * OUT_W) * IN_H + h) * IN_W + w) * C;
    for (int c = 0; c < DEPTH; c++)
      for (int k = 0; k < K; k++) sums[k] += pixel[k / (K / GROUPS) * DEPTH + c] * io.w[(tap * DEPTH + c) * K + k];
  }
  for (int k = 0; k < K; k++) io.store(io.epilogue(sums[k], row, k), row, k);
}
