// The product of implicit_gemm.cu on Hopper's warpgroup instructions, which read both operands
// straight from shared memory and run while the threads go on fetching. Each of GROUPS_M groups of
// four warps computes FRAGMENTS x 64 rows of the block's BLOCK_M x BLOCK_N outputs. With OVERLAP, a
// step's products may still run when the next step's are issued, which takes one more stage.
//
// @matches convolution
// @merges pool
// @runtime N ROWS IN_H IN_W OUT_H OUT_W POOL_ROWS POOL_OUT_H POOL_OUT_W
// @require !POOL || POOL_HALVES
// @require CAPABILITY == 90 && HALF && GROUPS == 1 && C % 8 == 0 && K % 8 == 0
// @let M = POOL ? 16 * ceil_div(POOL_ROWS, 4) : ROWS
// @let DEPTH = KERNEL_H * KERNEL_W * C
// @let BLOCK_K = 64
// @let STEPS = ceil_div(DEPTH, BLOCK_K)
// @let SPLITS = 1
// @require DEPTH >= 32
// @prefer M > 32
//
// @knob BLOCK_N 32 64 96 128 192 256
// @knob GROUPS_M 1..4
// @knob FRAGMENTS 1 2
// @let BLOCK_M = 64 * GROUPS_M * FRAGMENTS
// @let THREADS = 128 * GROUPS_M
// @let SUMS = FRAGMENTS * BLOCK_N / 2  // in each thread's registers
// @require BLOCK_N < max(2 * K, 33) && BLOCK_M <= 256
// @prefer BLOCK_M < 2 * M
// @require THREADS * (SUMS + 64) <= 65536 && SUMS <= 128
// @knob OVERLAP 0 1
// @knob STAGES 2 3 4 5 8
// @let AHEAD = STAGES - 1 - OVERLAP
// @require AHEAD >= 1 && AHEAD <= STEPS
// @let SHARED = min(STAGES, STEPS) * (BLOCK_M + BLOCK_N) * BLOCK_K * 2 + 1024
// @let MIN_BLOCKS = min((MAX_SHARED + 1024) / (SHARED + 1024), 65536 / (THREADS * (SUMS + 64)))
// @let BLOCKS = ceil_div(M, BLOCK_M) * ceil_div(K, BLOCK_N)
//
// @label warpgroup_gemm tile={BLOCK_M}x{BLOCK_N} groups={GROUPS_M}x{FRAGMENTS} stages={STAGES} overlap={OVERLAP}
// @grid BLOCKS
// @threads THREADS
// @shared SHARED
// @pointer x = input rows align(8) raw
// @pointer weights = filter dense
//
// Clock cycles, roughly: the busiest unit's time, plus latency that other blocks do not hide.
// @let QUEUED = ceil_div(BLOCKS, MULTIPROCESSORS)
// @let STEP = max(BLOCK_M * BLOCK_N / 32.0, (BLOCK_M * (1 + PROLOGUE) + BLOCK_N) * 128 / 42.0)
// @let WRITE = BLOCK_M * BLOCK_N / 8.0
// @let BUSY = QUEUED * (STEPS * STEP + WRITE / 2)
// @let ALONE = max(STEP + (OVERLAP ? 40 : 200), 900.0 / AHEAD) + 150.0 / AHEAD
// @let WAITING = ceil_div(QUEUED, MIN_BLOCKS) * (1500 + STEPS * ALONE + WRITE)
// @estimate max(BUSY, WAITING) + 0.4 * min(BUSY, WAITING)
#include "accumulators.cuh"
#include "warpgroup.cuh"

// A row is 128 bytes, whose eight chunks are permuted by the row's place in its group of eight.
constexpr int ROW = BLOCK_K;

__device__ __forceinline__ Storage* slot(int step, int row, int column) {
  Storage* const first = dynamic_shared<Storage>() + (0u - shared_address(dynamic_shared<Storage>())) % 1024 / 2;
  return first + (step % STAGES * (BLOCK_M + BLOCK_N) + row) * ROW + (column ^ row % 8 * 8);
}
#include "feeder.cuh"
#include "product_rows.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) warpgroup_gemm(const Io io) {
  constexpr int BLOCKS_N = ceil_div(K, BLOCK_N);
  const int first_m = blockIdx.x / BLOCKS_N * BLOCK_M, first_n = blockIdx.x % BLOCKS_N * BLOCK_N;
  const int group_m = threadIdx.x / 128 * FRAGMENTS * 64, warp_m = threadIdx.x / 32 % 4 * 16;
  const Feeder feeder(io, first_m, first_n, [](int m) { return pixel_at(m); });
  feeder.start<AHEAD>();
  rehearse_rows<64, BLOCK_N / 8>(io, first_m + group_m + warp_m, first_n);

  float sum[FRAGMENTS][BLOCK_N / 8][4];
#pragma unroll 1
  for (int step = 0; step < STEPS; step++) {
    await_copies<AHEAD - 1>();
    if (X_HAS_PROLOGUE) feeder.apply_prologue(step);
    publish_to_warpgroups();
    // Past this barrier the step's stage is complete, and no product reads the oldest one.
    __syncthreads();
    const Tile x = tile_at(slot(step, 0, 0) + group_m * ROW), w = tile_at(slot(step, BLOCK_M, 0));
    begin_products();
    UNROLL for (int k = 0; k < BLOCK_K; k += 16) {
      UNROLL for (int i = 0; i < FRAGMENTS; i++) {
        warpgroup_mma<Storage>(sum[i], advanced(x, i * 64 * ROW + k), advanced(w, k), step + k > 0);
      }
    }
    commit_products();
    feeder.fetch(step + AHEAD);
    await_products<OVERLAP>();
  }
  await_products<0>();
  UNROLL for (int i = 0; i < FRAGMENTS; i++) settle(sum[i]);

  write_rows<64>(io, sum, first_m + group_m + warp_m, first_n);
}
