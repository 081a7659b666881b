// A convolution or product on tensor cores, as the matrix product
//   [output pixel] x [tap, input channel]  times  [output channel] x [tap, input channel].
// A block computes BLOCK_M x BLOCK_N outputs, streaming slices of depth BLOCK_K through STAGES
// buffers. With SPLITS > 1 that many blocks share the depth, and the last to finish adds them up.
//
// @matches convolution
// @merges pool
// @runtime N ROWS IN_H IN_W OUT_H OUT_W POOL_ROWS POOL_OUT_H POOL_OUT_W
// @require !POOL || POOL_HALVES
// @require HALF && GROUPS == 1 && C % 8 == 0 && K % 8 == 0
// @let M = POOL ? 16 * ceil_div(POOL_ROWS, 4) : ROWS
// @let DEPTH = KERNEL_H * KERNEL_W * C
//
// @knob BLOCK_M 16..256 doubling
// @knob BLOCK_N 32 64 96 128 160 192 256
// @knob WARPS_M 1..8 doubling
// @knob WARPS_N 1 2 4
// @let THREADS = 32 * WARPS_M * WARPS_N
// @let FRAGMENTS = BLOCK_M / WARPS_M / 16  // of 16 rows, for each warp
// @let TILES = BLOCK_N / WARPS_N / 8       // of 8 columns
// @let SUMS = 4 * FRAGMENTS * TILES        // in each thread's registers
// @require FRAGMENTS >= 1 && FRAGMENTS <= 4 && BLOCK_N % (32 * WARPS_N) == 0 && SUMS <= 128
// @require THREADS <= 256 && (THREADS >= 128 || SUMS == 16)
// @let BLOCKS = ceil_div(M, BLOCK_M) * ceil_div(K, BLOCK_N)
// @let MIN_BLOCKS = max(1, min(8, 65536 / (THREADS * (SUMS + 64))))
//
// @knob BLOCK_K 16..128 doubling
// @require (BLOCK_K == 16 ? DEPTH < 96 : BLOCK_K < 2 * DEPTH) && BLOCK_M * BLOCK_K <= 64 * THREADS
// @knob SPLITS 1 2 3 4 6 8 12 16
// @let STEPS = ceil_div(ceil_div(DEPTH, BLOCK_K), SPLITS)
// @prefer SPLITS == 1 || BLOCKS * SPLITS <= 3 * MULTIPROCESSORS
// @require (SPLITS - 1) * STEPS * BLOCK_K < DEPTH
// @knob STAGES 2..5
// @let SHARED = min(STAGES, STEPS) * (BLOCK_M + BLOCK_N) * (BLOCK_K + 8) * 2
// @require STAGES <= STEPS + 1 && SHARED + 1024 <= MAX_SHARED
//
// @label implicit_gemm tile={BLOCK_M}x{BLOCK_N}x{BLOCK_K} warps={WARPS_M}x{WARPS_N} stages={STAGES} splits={SPLITS}
// @grid BLOCKS, SPLITS
// @threads THREADS
// @shared SHARED
// @pointer x = input rows align(8) raw
// @pointer weights = filter dense
// @scratch partials[SPLITS > 1 ? BLOCKS * SPLITS * BLOCK_M * BLOCK_N : 0]
// @counters counters[SPLITS > 1 ? BLOCKS : 0]
//
// Clock cycles, roughly: the busiest unit's time, plus latency that other blocks do not hide.
// @let QUEUED = ceil_div(BLOCKS * SPLITS, MULTIPROCESSORS)
// @let RESIDENT = min(MIN_BLOCKS, MAX_SHARED / (SHARED + 1024))
// @let FETCHED = 2.0 * (BLOCK_M + BLOCK_N) * BLOCK_K
// @let MOVED = FETCHED + 2.0 * BLOCK_K * (BLOCK_M * (WARPS_N + 4 * PROLOGUE) + BLOCK_N * WARPS_M)
// @let MULTIPLY = BLOCK_M * BLOCK_N * BLOCK_K / 1300.0
// @let STEP = max(max(MULTIPLY, MOVED / 160), FETCHED * (1 + 16.0 / BLOCK_K) / 50) + 12
// @let BUSY = QUEUED * (STEPS * STEP + BLOCK_M * BLOCK_N / 13.0)
// @let ALONE = 60 + 4 * MULTIPLY / min(4, THREADS / 32) + 10 * FETCHED / 16 / THREADS
// @let JOIN = SPLITS > 1 ? 2000 + SPLITS * BLOCK_M * BLOCK_N / 10.0 : 0
// @let LATENCY = 2700 + STEPS * max(ALONE, 700.0 / (STAGES - 1)) + JOIN
// @let WAITING = ceil_div(QUEUED, RESIDENT) * LATENCY
// @estimate max(BUSY, WAITING) + 0.4 * min(BUSY, WAITING)
#include "accumulators.cuh"

// The extra 16 bytes in each row spread the rows of a fragment over all banks.
constexpr int ROW = BLOCK_K + 8, STAGE = (BLOCK_M + BLOCK_N) * ROW;
__device__ __forceinline__ Storage* slot(int step, int row, int column) {
  return dynamic_shared<Storage>() + step % STAGES * STAGE + row * ROW + column;
}
#include "feeder.cuh"
#include "product_rows.cuh"

// Returns true in the one block that then holds the whole sum. Adding in the order of the splits,
// whoever comes last, keeps the result the same from call to call.
__device__ __forceinline__ bool gather_splits(const Io& io, float (&sum)[FRAGMENTS][TILES][4]) {
  constexpr int PER_BLOCK = FRAGMENTS * TILES * THREADS;
  __shared__ bool last;
  float4* partials = reinterpret_cast<float4*>(io.partials) + blockIdx.x * SPLITS * PER_BLOCK + threadIdx.x;
  UNROLL for (int i = 0; i < FRAGMENTS * TILES; i++) {
    float(&s)[4] = sum[i / TILES][i % TILES];
    partials[blockIdx.y * PER_BLOCK + i * THREADS] = float4{s[0], s[1], s[2], s[3]};
    s[0] = s[1] = s[2] = s[3] = 0;
  }
  __syncthreads();
  if (threadIdx.x == 0) {
    __threadfence();
    last = atomicAdd(io.counters + blockIdx.x, 1) == SPLITS - 1;
    if (last) io.counters[blockIdx.x] = 0;
    __threadfence();
  }
  __syncthreads();
  if (!last) return false;
#pragma unroll 4
  for (int split = 0; split < SPLITS; split++) {
    UNROLL for (int i = 0; i < FRAGMENTS * TILES; i++) {
      const float4 p = __ldcg(partials + split * PER_BLOCK + i * THREADS);
      float(&s)[4] = sum[i / TILES][i % TILES];
      s[0] += p.x, s[1] += p.y, s[2] += p.z, s[3] += p.w;
    }
  }
  return true;
}

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) implicit_gemm(const Io io) {
  // Blocks that read the same pixels are neighbours, so all but one find them in L2.
  constexpr int BLOCKS_N = ceil_div(K, BLOCK_N);
  const int first_m = blockIdx.x / BLOCKS_N * BLOCK_M, first_n = blockIdx.x % BLOCKS_N * BLOCK_N;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int warp_m = warp / WARPS_N * FRAGMENTS * 16, warp_n = warp % WARPS_N * TILES * 8;
  const Feeder feeder(io, first_m, first_n, [](int m) { return pixel_at(m); });
  feeder.start<STAGES - 1>();
  rehearse_rows<16, TILES>(io, first_m + warp_m, first_n + warp_n);

  float sum[FRAGMENTS][TILES][4] = {};
#pragma unroll 1
  for (int step = 0; step < STEPS; step++) {
    await_copies<STAGES - 2>();
    if (X_HAS_PROLOGUE) feeder.apply_prologue(step);
    // Past this barrier the step's stage is complete, and the previous one is free to refill.
    __syncthreads();
    feeder.fetch(step + STAGES - 1);

    const Storage* stage = slot(step, 0, 0);
    const Storage* x = stage + (warp_m + lane % 16) * ROW + lane / 16 * 8;
    const Storage* w = stage + (BLOCK_M + warp_n + lane / 16 * 8 + lane % 8) * ROW + lane / 8 % 2 * 8;
    UNROLL for (int k = 0; k < BLOCK_K; k += 16) {
      unsigned a[FRAGMENTS][4], b[TILES / 2][4];
      UNROLL for (int i = 0; i < FRAGMENTS; i++) load_fragments(a[i], x + i * 16 * ROW + k);
      UNROLL for (int j = 0; j < TILES / 2; j++) load_fragments(b[j], w + j * 16 * ROW + k);
      UNROLL for (int i = 0; i < FRAGMENTS; i++) {
        UNROLL for (int j = 0; j < TILES; j++) mma<Storage>(sum[i][j], a[i], b[j / 2][j % 2 * 2], b[j / 2][j % 2 * 2 + 1]);
      }
    }
  }

  if constexpr (SPLITS > 1) {
    if (!gather_splits(io, sum)) return;
  }
  write_rows<16>(io, sum, first_m + warp_m, first_n + warp_n);
}
