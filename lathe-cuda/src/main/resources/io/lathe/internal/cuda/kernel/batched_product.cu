// A product of M x DEPTH and DEPTH x N matrices that both differ from batch to batch, in any type
// and layout, without tensor cores. A block computes a 32 x 32 tile, four rows to a thread.
//
// @matches batched_product
// @runtime BATCH M N DEPTH ROWS COLUMNS
// @grid BATCH * ceil_div(M, 32) * ceil_div(N, 32)
// @threads 256

extern "C" __global__ void __launch_bounds__(256) batched_product(const Io io) {
  const int TILES_M = ceil_div(M, 32), TILES_N = ceil_div(N, 32);
  __shared__ float left[32][32], right[32][32];
  const int batch = blockIdx.x / (TILES_M * TILES_N), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int first_m = blockIdx.x / TILES_N % TILES_M * 32, n = blockIdx.x % TILES_N * 32 + lane;
  await_previous_kernel();

  float sum[4][1] = {};
  for (int first_k = 0; first_k < DEPTH; first_k += 32) {
    UNROLL for (int row = warp; row < 32; row += 8) {
      float a[1] = {0}, b[1] = {0};
      if (first_m + row < M && first_k + lane < DEPTH) io.left(a, batch * M + first_m + row, first_k + lane);
      if (first_k + row < DEPTH && n < N) io.right(b, batch * DEPTH + first_k + row, n);
      left[row][lane] = a[0], right[row][lane] = b[0];
    }
    __syncthreads();
    UNROLL for (int k = 0; k < 32; k++) {
      UNROLL for (int i = 0; i < 4; i++) sum[i][0] = fmaf(left[warp + 8 * i][k], right[k][lane], sum[i][0]);
    }
    __syncthreads();
  }
  UNROLL for (int i = 0; i < 4; i++) {
    const int m = first_m + warp + 8 * i;
    if (m >= M || n >= N) return;
    io.epilogue(sum[i], batch * M + m, n);
    io.store(sum[i], batch * M + m, n);
  }
}
