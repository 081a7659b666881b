// A matrix product on Hopper with the LayerNorm or RMSNorm that follows it. A cluster of blocks has
// whole rows, of which each warpgroup has WIDTH columns in its registers. The groups tell each other
// their parts' means and squared deviations, and then each normalizes its own.
//
// @matches convolution
// @merges post_norm
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @require POST_NORM && CAPABILITY == 90 && HALF && POINTWISE && !PROLOGUE && GROUPS == 1
// @require C % 8 == 0 && C >= 64
// @prefer ROWS >= 512
// @let BLOCK_K = 64
// @let STEPS = ceil_div(C, BLOCK_K)
//
// @knob WIDTH 32 64 96 128 192 256
// @knob GROUPS_N 1 2
// Fewer stages leave room in L1 for what the epilogues read, which is then fetched early.
// @knob KILOBYTES 224 160
// @let BLOCK_M = 128 / GROUPS_N
// @let BLOCK_N = WIDTH * GROUPS_N
// @let CLUSTER = K / BLOCK_N
// @require K % BLOCK_N == 0 && CLUSTER <= 8
// @let STAGE_BYTES = (BLOCK_M + BLOCK_N) * BLOCK_K * 2
// @let STAGES = min(min(STEPS, 8), min(1024 * KILOBYTES, MAX_SHARED - 2048 - 1024 * CLUSTER) / STAGE_BYTES)
// @require STAGES >= min(STEPS, 3)
// @let BLOCKS = ceil_div(ROWS, BLOCK_M) * CLUSTER
//
// @label normed_gemm width={WIDTH} groups={GROUPS_N} kilobytes={KILOBYTES}
// @grid BLOCKS
// @threads 384
// @shared STAGES * STAGE_BYTES + 1024
// @pointer x = input dense
// @pointer weights = filter dense
// @tensor x_boxes = x(C, 1, BLOCK_K,  ROWS, C, BLOCK_M)
// @tensor weight_boxes = weights(C, 1, BLOCK_K,  2, C, 2,  4, 8 * C, 4,  4, 2 * C, 4,  K / 32, 32 * C, BLOCK_N / 32)
//
// Clock cycles, roughly. A cluster lies within one group of multiprocessors, so some stay idle.
// @let STEP = max(BLOCK_M * BLOCK_N / 27.0, (BLOCK_M + BLOCK_N) * 128 / 50.0) * (STAGES < min(STEPS, 4) ? 1.2 : 1)
// @let AT_ONCE = CLUSTER <= 2 ? MULTIPROCESSORS : MULTIPROCESSORS * (CLUSTER <= 4 ? 7 : 5) / 8
// @estimate 1500 + 100 * CLUSTER + ceil_div(BLOCKS, AT_ONCE) * (3000 + STEPS * STEP + BLOCK_M * BLOCK_N / 5.0)
#include "accumulators.cuh"
#include "staged_product.cuh"

constexpr int PARTS = K / WIDTH;

struct alignas(8) Moments {
  float mean, squares;
};

// Hooks that run one of the two epilogues, and write what it gives.
struct BeforeNorm {
  const Io& io;
  __device__ __forceinline__ void epilogue(float (&)[8], int, int) const {}
  __device__ __forceinline__ void store(const float (&v)[8], int row, int column) const { io.keep(v, row, column); }
};

struct AfterNorm {
  const Io& io;
  __device__ __forceinline__ void epilogue(float (&v)[8], int row, int column) const { io.post_norm_epilogue(v, row, column); }
  __device__ __forceinline__ void store(const float (&v)[8], int row, int column) const { io.store(v, row, column); }
};

__device__ __forceinline__ short* stage(unsigned step) { return aligned_shared<short>() + step % STAGES * (STAGE_BYTES / 2); }

// Returns those of the part that the lane's row r of two has in a warpgroup.
__device__ __forceinline__ Moments moments_of(const float (&sum)[WIDTH / 8][4], int r) {
  float total = 0, squares = 0;
  UNROLL for (int j = 0; j < WIDTH / 8; j++) total += sum[j][2 * r] + sum[j][2 * r + 1];
  const float mean = POST_NORM_CENTERED ? op::combine_lanes<op::SUM, 4>(total) * (1.0f / WIDTH) : 0.0f;
  UNROLL for (int j = 0; j < WIDTH / 8; j++) {
    const float a = sum[j][2 * r] - mean, b = sum[j][2 * r + 1] - mean;
    squares += fmaf(a, a, b * b);
  }
  return {mean, op::combine_lanes<op::SUM, 4>(squares)};
}

__device__ __forceinline__ void normalize(float (&sum)[WIDTH / 8][4], int r, const Moments (&parts)[PARTS]) {
  float mean = 0, squares = 0;
  UNROLL for (int p = 0; p < PARTS; p++) mean += parts[p].mean * (1.0f / PARTS);
  UNROLL for (int p = 0; p < PARTS; p++) squares += parts[p].squares + WIDTH * (parts[p].mean - mean) * (parts[p].mean - mean);
  const float scale = rsqrtf(op::nan_if_infinite(squares) * (1.0f / K) + POST_NORM_EPSILON);
  UNROLL for (int i = 0; i < WIDTH / 4; i++) {
    float& value = sum[i / 2][2 * r + i % 2];
    value = (value - mean) * scale;
  }
}

__device__ __forceinline__ void multiply(const Io& io, Ring<STAGES, 1>& ring, int group, int first_m, int first_n) {
  __shared__ Moments shared[BLOCK_M][PARTS];
  const int lane = threadIdx.x % 32, group_m = group / GROUPS_N * 64, group_n = group % GROUPS_N * WIDTH;
  const int warp_m = group_m + threadIdx.x / 32 % 4 * 16, column = first_n + group_n;
  const auto row_of = [&](int, int r) {
    const int m = first_m + warp_m + r;
    return is_multiple(ROWS, BLOCK_M) || m < ROWS ? m : -1;
  };

  float sum[1][WIDTH / 8][4] = {};
  if constexpr (KILOBYTES < 224) {
    const AfterNorm after{io};
    const DryRun<Io> dry{io};
    const DryRun<AfterNorm> dry_after{after};
    write_accumulators<K>(dry, sum, column, row_of);
    write_accumulators<K>(dry_after, sum, column, row_of);
    insist_on(dry.total + dry_after.total);
  }
  issue_steps<Storage, STEPS>(sum, ring, 0, [&](unsigned step) {
    return Factors{stage(step) + group_m * BLOCK_K, stage(step) + (BLOCK_M + group_n) * BLOCK_K};
  });
  finish_steps(sum, ring, STEPS - 1);

  finish_accumulators(io, sum[0], column, [&](int r) { return op::max(row_of(0, r), 0); });
  UNROLL for (int r = 0; r < 2; r++) {
    const Moments own = moments_of(sum[0], r);
    for (int block = lane % 4; block < CLUSTER; block += 4) {
      store_in(block, &shared[warp_m + 8 * r + lane / 4][column / WIDTH], own.mean, own.squares);
    }
  }
  __syncwarp();
  arrive_at_cluster();
  write_accumulators<K>(BeforeNorm{io}, sum, column, row_of);
  __syncwarp();
  await_cluster();
  UNROLL for (int r = 0; r < 2; r++) normalize(sum[0], r, shared[warp_m + 8 * r + lane / 4]);
  write_accumulators<K>(AfterNorm{io}, sum, column, row_of);
}

extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(384, 1)
normed_gemm(const __grid_constant__ Io io) {
  __shared__ Ring<STAGES, 1> ring;
  // As in persistent_tiles.cuh, the last rows come first.
  const int first_m = (BLOCKS - 1u - blockIdx.x) / CLUSTER * BLOCK_M, first_n = blockIdx.x % CLUSTER * BLOCK_N;
  if (threadIdx.x == 0) ring.init(8);
  if (threadIdx.x == FEEDER) prefetch_map(io.x_boxes), prefetch_map(io.weight_boxes);
  publish_barriers<CLUSTER>();
  const int group = own_warpgroup();
  if (group == 2) {
    shrink_registers<40>();
    await_previous_kernel();
    if (threadIdx.x == FEEDER) {
#pragma unroll 1
      for (int step = 0; step < STEPS; step++) {
        Barrier& full = ring.claim(step, STAGE_BYTES);
        copy_box(stage(step), io.x_boxes, full, step * BLOCK_K, first_m);
        broadcast_box<1>(stage(step) + BLOCK_M * BLOCK_K, io.weight_boxes, full, step * BLOCK_K, first_n / 32);
      }
      io.upcoming.prefetch();
    }
    __syncwarp();
    arrive_at_cluster();
    await_cluster();
  } else {
    grow_registers<232>();
    await_previous_kernel();
    multiply(io, ring, group, first_m, first_n);
  }
}
