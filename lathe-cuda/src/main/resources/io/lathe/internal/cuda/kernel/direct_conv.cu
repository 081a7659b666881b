// A convolution or product of any shape, type and layout, without tensor cores: LANES threads share
// each output's sum, and take V input channels at a time. It is the fastest way for a few rows
// (a classifier at batch 1, a squeeze-excite gate) and the last resort for everything else.
//
// @matches convolution
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @let V = min(8, lowest_bit(C / GROUPS))
// @let THREADS = 128
// @knob LANES 1..32 doubling
// @label direct_conv lanes={LANES}
// @grid ceil_div(ROWS * K * LANES, THREADS)
// @threads THREADS
//
// Enough threads to fill the GPU are best, and otherwise about four loads for each.
// @let LOADS = 1.0 * KERNEL_H * KERNEL_W * C / GROUPS / V
// @let IDEAL = max(LOADS / 4, min(LOADS, 1024.0 * MULTIPROCESSORS / (ROWS * K)))
// @estimate 2 + abs(log2(LANES / IDEAL))

extern "C" __global__ void __launch_bounds__(THREADS) direct_conv(const Io io) {
  constexpr unsigned GROUP_C = C / GROUPS, VECTORS = GROUP_C / V, TAPS = KERNEL_H * KERNEL_W;
  const unsigned OUTPUTS = N * OUT_H * OUT_W * K;
  const unsigned wanted = blockIdx.x * (THREADS / LANES) + threadIdx.x / LANES;
  const unsigned output = op::min(wanted, OUTPUTS - 1), lane = threadIdx.x % LANES;
  const unsigned pixel = output / K, k = output % K, n = pixel / OUT_W / OUT_H;
  const int top = (int)(pixel / OUT_W % OUT_H) * STRIDE_H - PAD_H;
  const int left = (int)(pixel % OUT_W) * STRIDE_W - PAD_W;
  await_previous_kernel();

  float sum[1] = {0};
#pragma unroll 4
  for (unsigned i = lane; i < TAPS * VECTORS; i += LANES) {
    const unsigned tap = TAPS == 1 ? 0 : i / VECTORS, c = (i - tap * VECTORS) * V;
    const int h = top + (int)(tap / KERNEL_W) * DILATION_H, w = left + (int)(tap % KERNEL_W) * DILATION_W;
    if (!POINTWISE && ((unsigned)h >= IN_H || (unsigned)w >= IN_W)) continue;
    float x[V], weight[V];
    io.input(x, POINTWISE ? pixel : (n * IN_H + h) * IN_W + w, k / (K / GROUPS) * GROUP_C + c);
    io.filter(weight, k * TAPS + tap, c);
    UNROLL for (int j = 0; j < V; j++) sum[0] = fmaf(x[j], weight[j], sum[0]);
  }
  sum[0] = op::combine_lanes<op::SUM, LANES>(sum[0]);
  if (lane != 0 || wanted >= OUTPUTS) return;
  io.epilogue(sum, pixel, k);
  io.store(sum, pixel, k);
}
