// A shallow product of many rows on Hopper, as persistent_tiles.cuh runs it. Each block keeps to one
// column of tiles and fetches its weights once, since their copies would take longer than the products.
//
// @matches convolution
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @require CAPABILITY == 90 && HALF && POINTWISE && !PROLOGUE && GROUPS == 1 && CONSTANT_FILTER
// @require C % 8 == 0 && C >= 128 && K % 32 == 0 && K >= 64
// @let BLOCK_K = 64
// @let STEPS = ceil_div(C, BLOCK_K)
// @let CLUSTER = 1
//
// @knob BLOCK_N 64 96 128 192 256
// @knob FRAGMENTS 1 2
// @knob ALTERNATE 1 0
// @require FRAGMENTS * BLOCK_N >= 96 && FRAGMENTS * BLOCK_N <= 256 && BLOCK_N < 2 * K
// @let BLOCK_M = 64 * FRAGMENTS * (ALTERNATE ? 1 : 2)
// @let WEIGHT_BYTES = STEPS * BLOCK_N * BLOCK_K * 2
// @let STAGE_BYTES = BLOCK_M * BLOCK_K * 2
// @let STAGES = min(8, (MAX_SHARED - 2048 - WEIGHT_BYTES) / STAGE_BYTES)
// @let TILES_N = ceil_div(K, BLOCK_N)
// @require STAGES >= 4 && TILES_N <= MULTIPROCESSORS
// @let TILES = ceil_div(ROWS, BLOCK_M) * TILES_N
// @let CLUSTERS = min(TILES, MULTIPROCESSORS / TILES_N * TILES_N)
// @prefer TILES > CLUSTERS
//
// @label resident_gemm tile={BLOCK_M}x{BLOCK_N} fragments={FRAGMENTS} alternate={ALTERNATE}
// @grid CLUSTERS
// @threads 384
// @shared WEIGHT_BYTES + STAGES * STAGE_BYTES + 1024
// @pointer x = input dense
// @pointer weights = filter dense
// @tensor x_boxes = x(C, 1, BLOCK_K,  ROWS, C, BLOCK_M)
// @tensor weight_boxes = weights(C, 1, BLOCK_K,  2, C, 2,  4, 8 * C, 4,  4, 2 * C, 4,  K / 32, 32 * C, BLOCK_N / 32)
//
// Clock cycles, roughly: a step takes as long as its products, or as they take to read shared memory.
// @let STEP = BLOCK_M * max(BLOCK_N / 32.0, (64 + BLOCK_N) / 44.0)
// @let WRITE = BLOCK_M * BLOCK_N / 10.0
// @estimate 3000 + WEIGHT_BYTES / 200.0 + WRITE / 2 + ceil_div(TILES, CLUSTERS) * (ALTERNATE ? max(STEPS * STEP, WRITE) : STEPS * STEP + WRITE)
#include "persistent_tiles.cuh"

extern "C" __global__ void __launch_bounds__(384, 1) resident_gemm(const __grid_constant__ Io io) { multiply_tiles(io); }
