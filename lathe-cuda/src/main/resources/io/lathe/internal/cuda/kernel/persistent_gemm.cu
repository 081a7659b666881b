// A large matrix product on Hopper, as persistent_tiles.cuh runs it. The CLUSTER blocks of
// neighbouring rows share their weights. Operands that are not HALF are E4M3, which moves as if each
// two were a half.
//
// @matches convolution
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @require CAPABILITY == 90 && POINTWISE && !PROLOGUE && GROUPS == 1
// @let WIDE = HALF ? C : C / 2
// @require C % (HALF ? 8 : 16) == 0 && WIDE >= 64 && K % 32 == 0 && K >= 64
// @prefer ROWS >= 1024
// @let BLOCK_K = 64
// @let STEPS = ceil_div(WIDE, BLOCK_K)
//
// @knob BLOCK_N 64 128 192 256
// @knob FRAGMENTS 1 2
// @knob ALTERNATE 1 0
// @knob CLUSTER 2 1
// @require FRAGMENTS * BLOCK_N >= 128 && FRAGMENTS * BLOCK_N <= 256 && BLOCK_N < 2 * K
// @let BLOCK_M = 64 * FRAGMENTS * (ALTERNATE ? 1 : 2)
// @let WEIGHT_BYTES = 0
// @let STAGE_BYTES = (BLOCK_M + BLOCK_N) * BLOCK_K * 2
// @let STAGES = min(8, (MAX_SHARED - 2048) / STAGE_BYTES)
// @let TILES_N = ceil_div(K, BLOCK_N)
// @let TILES = ceil_div(ROWS, BLOCK_M * CLUSTER) * TILES_N  // of a whole cluster
// @let CLUSTERS = min(TILES, MULTIPROCESSORS / CLUSTER)
//
// @label persistent_gemm tile={BLOCK_M}x{BLOCK_N} fragments={FRAGMENTS} alternate={ALTERNATE} cluster={CLUSTER}
// @grid CLUSTERS * CLUSTER
// @threads 384
// @shared STAGES * STAGE_BYTES + 1024
// @pointer x = input dense
// @pointer weights = filter dense
// @tensor x_boxes = x(WIDE, 1, BLOCK_K,  ROWS, WIDE, BLOCK_M)
// The three middle axes put each 32 channels in the order of channel_at.
// @tensor weight_boxes = weights(WIDE, 1, BLOCK_K,  2, WIDE, 2,  4, 8 * WIDE, 4,  4, 2 * WIDE, 4,  K / 32, 32 * WIDE, BLOCK_N / 32 / CLUSTER)
//
// Clock cycles, roughly: a step takes as long as its products or its copies.
// @let STEP = max(BLOCK_M * BLOCK_N / 32.0, (BLOCK_M + BLOCK_N / CLUSTER) * 128 / 44.0)
// @let WRITE = BLOCK_M * BLOCK_N / 10.0
// @estimate 3000 + WRITE + ceil_div(TILES, CLUSTERS) * (ALTERNATE ? max(STEPS * STEP, WRITE) : STEPS * STEP + WRITE)
#include "persistent_tiles.cuh"

extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(384, 1)
persistent_gemm(const __grid_constant__ Io io) { multiply_tiles(io); }
