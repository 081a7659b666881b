// A large matrix product on Hopper. One block stays on each multiprocessor and works through many
// tiles. One thread has the copy engine fill the stages, and two warpgroups multiply. With
// ALTERNATE each group has tiles of its own, and runs its epilogue while the other multiplies;
// without, they share each tile. The CLUSTER blocks of neighbouring rows share their weights.
// Operands that are not HALF are E4M3, which moves as if each two were a half.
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
#include "accumulators.cuh"
#include "bulk.cuh"
#include "warpgroup.cuh"

struct Pipeline {
  Ring<STAGES, CLUSTER> ring;
  // With ALTERNATE, a phase of turn[g] ends each time that the other group has issued a tile.
  Barrier turn[2];
};

__device__ __forceinline__ short* stage(unsigned step) { return aligned_shared<short>() + step % STAGES * (STAGE_BYTES / 2); }

// The block's tile of some number. Rows are taken from the last to the first: the previous kernel's
// latest results are the likeliest to be in the cache, and the next kernel starts with our latest.
struct Corner {
  int m, n;
  bool exists;

  __device__ __forceinline__ explicit Corner(int number) {
    const int tile = TILES - 1 - (int)(blockIdx.x / CLUSTER) - number * CLUSTERS;
    exists = tile >= 0;
    m = ((unsigned)tile / TILES_N * CLUSTER + blockIdx.x % CLUSTER) * BLOCK_M;
    n = (unsigned)tile % TILES_N * BLOCK_N;
  }
};

__device__ __forceinline__ void feed(const Io& io, Pipeline& pipeline) {
  const int share = blockIdx.x % CLUSTER * (BLOCK_N / CLUSTER);
  int step = 0;
  for (int number = 0; Corner(number).exists; number++) {
    const Corner corner(number);
#pragma unroll 1
    for (int k = 0; k < STEPS * BLOCK_K; k += BLOCK_K, step++) {
      Barrier& full = pipeline.ring.claim(step, STAGE_BYTES);
      copy_box(stage(step), io.x_boxes, full, k, corner.m);
      broadcast_box<CLUSTER>(stage(step) + (BLOCK_M + share) * BLOCK_K, io.weight_boxes, full, k, (corner.n + share) / 32);
    }
  }
  pipeline.ring.drain(step);
}

__device__ __forceinline__ void multiply(const Io& io, Pipeline& pipeline, int group) {
  const int lane = threadIdx.x % 32, group_m = ALTERNATE ? 0 : group * FRAGMENTS * 64;
  for (int number = ALTERNATE ? group : 0; Corner(number).exists; number += ALTERNATE ? 2 : 1) {
    const unsigned first = number * STEPS;
    if (ALTERNATE && number > 0) pipeline.turn[group].await((number - 1) / 2);
    float sum[FRAGMENTS][BLOCK_N / 8][4];
#pragma unroll 1
    for (unsigned step = first; step < first + STEPS; step++) {
      pipeline.ring.await(step);
      const Tile x = tile_at(stage(step) + group_m * BLOCK_K), w = tile_at(stage(step) + BLOCK_M * BLOCK_K);
      begin_products();
      UNROLL for (int k = 0; k < BLOCK_K; k += 16) {
        UNROLL for (int i = 0; i < FRAGMENTS; i++) {
          warpgroup_mma<Storage>(sum[i], advanced(x, i * 64 * BLOCK_K + k), advanced(w, k), step > first || k > 0);
        }
      }
      commit_products();
      await_products<1>();
      if (step > first) pipeline.ring.release(step - 1);
    }
    if (ALTERNATE && lane == 0) pipeline.turn[1 - group].arrive();
    await_products<0>();
    pipeline.ring.release(first + STEPS - 1);
    UNROLL for (int i = 0; i < FRAGMENTS; i++) settle(sum[i]);

    const Corner corner(number);
    write_accumulators<K>(io, sum, corner.n, [&](int i, int r) {
      const int m = corner.m + group_m + 64 * i + threadIdx.x / 32 % 4 * 16 + r;
      return is_multiple(ROWS, BLOCK_M * CLUSTER) || m < ROWS ? m : -1;
    });
  }
}

extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(384, 1)
persistent_gemm(const __grid_constant__ Io io) {
  __shared__ Pipeline pipeline;
  if (threadIdx.x == 0) {
    pipeline.ring.init(ALTERNATE ? 4 : 8);
    pipeline.turn[0].init(4), pipeline.turn[1].init(4);
  }
  publish_barriers<CLUSTER>();
  await_previous_kernel();
  // The shuffle tells the compiler that a warp's lanes agree, so that descriptors stay uniform.
  const int group = __shfl_sync(0xffffffff, threadIdx.x / 128, 0);
  if (group == 2) {
    shrink_registers<40>();
    if (threadIdx.x == 256) feed(io, pipeline);
  } else {
    grow_registers<232>();
    multiply(io, pipeline, group);
  }
}
