// A matrix product in which one block stays on each multiprocessor and works through many tiles. One
// thread has the copy engine fill the stages, and two warpgroups multiply. With ALTERNATE each group
// has tiles of its own, and runs its epilogue while the other multiplies; without, they share each
// tile. With WEIGHT_BYTES, all tiles of a block have the same weights, which lie before the stages.
#include "accumulators.cuh"
#include "staged_product.cuh"

constexpr bool RESIDENT = WEIGHT_BYTES > 0;

struct Pipeline {
  Ring<STAGES, CLUSTER> ring;
  // With ALTERNATE, a phase of turn[g] ends each time that the other group has issued a tile.
  Barrier turn[2];
  Barrier landed[RESIDENT ? STEPS : 1];
};

__device__ __forceinline__ short* resident_weights(int k) { return aligned_shared<short>() + k * BLOCK_N * BLOCK_K; }

__device__ __forceinline__ short* stage(unsigned step) {
  return aligned_shared<short>() + (WEIGHT_BYTES + step % STAGES * STAGE_BYTES) / 2;
}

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

// Few copies are under way at a time, so that those of the first inputs need not queue behind all.
__device__ __forceinline__ void fetch_weights(const Io& io, Pipeline& pipeline) {
#pragma unroll 1
  for (int k = 0; k < STEPS; k++) {
    if (k >= 3) pipeline.landed[k - 3].await(0);
    pipeline.landed[k].arrive_expecting(WEIGHT_BYTES / STEPS);
    broadcast_box<1>(resident_weights(k), io.weight_boxes, pipeline.landed[k], k * BLOCK_K, Corner(0).n / 32);
  }
}

__device__ __forceinline__ void feed(const Io& io, Pipeline& pipeline) {
  const int share = blockIdx.x % CLUSTER * (BLOCK_N / CLUSTER);
  int step = 0;
  for (int number = 0; Corner(number).exists; number++) {
    const Corner corner(number);
#pragma unroll 1
    for (int k = 0; k < STEPS * BLOCK_K; k += BLOCK_K, step++) {
      Barrier& full = pipeline.ring.claim(step, STAGE_BYTES);
      copy_box(stage(step), io.x_boxes, full, k, corner.m);
      if (!RESIDENT) broadcast_box<CLUSTER>(stage(step) + (BLOCK_M + share) * BLOCK_K, io.weight_boxes, full, k, (corner.n + share) / 32);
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
    issue_steps<Storage, STEPS>(sum, pipeline.ring, first, [&](unsigned step) {
      if (RESIDENT && number < 2) pipeline.landed[step - first].await(0);
      return Factors{stage(step) + group_m * BLOCK_K, RESIDENT ? resident_weights(step - first) : stage(step) + BLOCK_M * BLOCK_K};
    });
    if (ALTERNATE && lane == 0) pipeline.turn[1 - group].arrive();
    finish_steps(sum, pipeline.ring, first + STEPS - 1);

    const Corner corner(number);
    write_accumulators<K>(io, sum, corner.n, [&](int i, int r) {
      const int m = corner.m + group_m + 64 * i + threadIdx.x / 32 % 4 * 16 + r;
      return is_multiple(ROWS, BLOCK_M * CLUSTER) || m < ROWS ? m : -1;
    });
  }
}

__device__ __forceinline__ void multiply_tiles(const Io& io) {
  __shared__ Pipeline pipeline;
  if (threadIdx.x == 0) {
    pipeline.ring.init(ALTERNATE ? 4 : 8);
    pipeline.turn[0].init(4), pipeline.turn[1].init(4);
    for (int k = 0; RESIDENT && k < STEPS; k++) pipeline.landed[k].init(1);
  }
  if (threadIdx.x == FEEDER) prefetch_map(io.x_boxes), prefetch_map(io.weight_boxes);
  publish_barriers<CLUSTER>();
  const int group = own_warpgroup();
  if (group == 2) {
    shrink_registers<40>();
    if (RESIDENT && threadIdx.x == FEEDER + 32) fetch_weights(io, pipeline);
    await_previous_kernel();
    if (threadIdx.x == FEEDER) feed(io, pipeline);
  } else {
    grow_registers<232>();
    await_previous_kernel();
    multiply(io, pipeline, group);
  }
}
