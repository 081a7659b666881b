// A convolution of stride 1 on Hopper that fetches each input pixel about once, not once for each
// tap. A fragment is a square of 8 x 8 output pixels. The copy engine brings the patch around it,
// 64 channels at a time, and each tap multiplies that same patch from another corner. With RESIDENT
// a block keeps all the weights of its BLOCK_N channels; without, they stream past, shared by the
// CLUSTER. Blocks, warpgroups and ALTERNATE are as in persistent_gemm.cu.
//
// @matches convolution
// @merges pool
// @runtime N ROWS IN_H IN_W OUT_H OUT_W POOL_ROWS POOL_OUT_H POOL_OUT_W
// @require CAPABILITY == 90 && HALF && GROUPS == 1 && CONSTANT_FILTER && (!POOL || POOL_HALVES)
// @require STRIDE_H * STRIDE_W == 1 && C % 8 == 0 && C >= 32 && K % 32 == 0
// @let TAPS = KERNEL_H * KERNEL_W
// @let SPAN_H = 8 + (KERNEL_H - 1) * DILATION_H
// @let SPAN_W = 8 + (KERNEL_W - 1) * DILATION_W
// @let SQUARES_H = ceil_div(OUT_H, 8)
// @let SQUARES_W = ceil_div(OUT_W, 8)
// @require TAPS > 1 && TAPS <= 25 && SPAN_H * SPAN_W <= 200
// @prefer 2 * OUT_H * OUT_W >= 64 * SQUARES_H * SQUARES_W
// @let CHUNKS = ceil_div(C, 64)
// @let PATCH_BYTES = ceil_div(SPAN_H * SPAN_W, 8) * 1024
//
// @knob BLOCK_N 32..256 doubling
// @knob FRAGMENTS 1 2 4
// @knob ALTERNATE 1 0
// @knob RESIDENT 1 0
// @knob CLUSTER 1 2
// @require FRAGMENTS * BLOCK_N <= 256 && BLOCK_N < 2 * K && (CLUSTER == 1 || (!RESIDENT && BLOCK_N >= 64))
// @let SQUARES = FRAGMENTS * (ALTERNATE ? 1 : 2)  // of a block's tile
// @let X_BYTES = SQUARES * PATCH_BYTES
// @let W_BYTES = BLOCK_N * 128
// @let ROOM = MAX_SHARED - 2048
// @let W_STAGES = RESIDENT ? CHUNKS * TAPS : min(12, (ROOM - 2 * X_BYTES) / W_BYTES)
// @let X_STAGES = min(6, (ROOM - W_STAGES * W_BYTES) / X_BYTES)
// @require X_STAGES >= 2 && (RESIDENT || W_STAGES >= 3)
// @let TILES_N = ceil_div(K, BLOCK_N)
// @let TILES = ceil_div(N * SQUARES_H * SQUARES_W, SQUARES * CLUSTER) * TILES_N  // of a whole cluster
// A multiple of TILES_N keeps each block to the same channels.
// @let CLUSTERS = min(TILES, RESIDENT ? MULTIPROCESSORS / TILES_N * TILES_N : MULTIPROCESSORS / CLUSTER)
//
// @label patch_conv channels={BLOCK_N} fragments={FRAGMENTS} alternate={ALTERNATE} resident={RESIDENT} cluster={CLUSTER}
// @grid CLUSTERS * CLUSTER
// @threads 384
// @shared X_STAGES * X_BYTES + W_STAGES * W_BYTES + 1024
// @pointer x = input dense
// @pointer weights = filter dense
// @let DEPTH = TAPS * C
// @tensor x_boxes = x(C, 1, 64,  IN_W, C, SPAN_W,  IN_H, IN_W * C, SPAN_H,  N, IN_H * IN_W * C, 1)
// The three middle axes put each 32 channels in the order of channel_at.
// @tensor weight_boxes = weights(DEPTH, 1, 64,  2, DEPTH, 2,  4, 8 * DEPTH, 4,  4, 2 * DEPTH, 4,  K / 32, 32 * DEPTH, BLOCK_N / 32 / CLUSTER)
//
// Clock cycles, roughly: a tap takes as long as its products, their reads, or its copies.
// @let MULTIPLY = SQUARES * 4 * max(BLOCK_N / 2.0, 20 + BLOCK_N / 4.0) + 20
// @let STEP = max(MULTIPLY, (X_BYTES / TAPS + (RESIDENT ? 0 : W_BYTES / CLUSTER)) / 32.0)
// @let WRITE = 300 + SQUARES * BLOCK_N * 6.4
// @let TILE = ALTERNATE ? max(CHUNKS * TAPS * STEP, WRITE) : CHUNKS * TAPS * STEP + WRITE
// @estimate 3000 + WRITE + (RESIDENT ? W_STAGES * W_BYTES / 50.0 : 0) + ceil_div(TILES, CLUSTERS) * TILE * (RESIDENT ? 1 : 1.05)
#include "accumulators.cuh"
#include "bulk.cuh"
#include "warpgroup.cuh"

struct Pipeline {
  Ring<X_STAGES, 1> patches;
  // Resident weights are one stage, which is filled once.
  Ring<RESIDENT ? 1 : W_STAGES, CLUSTER> weights;
  Barrier turn[2];
};

__device__ __forceinline__ Storage* patches_at(unsigned step) { return aligned_shared<Storage>() + step % X_STAGES * (X_BYTES / 2); }

__device__ __forceinline__ Storage* weights_at(unsigned step) {
  return aligned_shared<Storage>() + X_STAGES * (X_BYTES / 2) + step % W_STAGES * (W_BYTES / 2);
}

// The block's tile of some number. As in persistent_gemm.cu, the last pixels come first.
struct Corner {
  int square, n;
  bool exists;

  __device__ __forceinline__ explicit Corner(int number) {
    const int tile = TILES - 1 - (int)(blockIdx.x / CLUSTER) - number * CLUSTERS;
    exists = tile >= 0;
    square = ((unsigned)tile / TILES_N * CLUSTER + blockIdx.x % CLUSTER) * SQUARES;
    n = (unsigned)tile % TILES_N * BLOCK_N;
  }
};

// A square's first pixel. One past the last lies in an image that is not there, and reads zeros.
struct Square {
  int image, h, w;

  __device__ __forceinline__ explicit Square(unsigned index)
      : image(index / SQUARES_W / SQUARES_H), h(index / SQUARES_W % SQUARES_H * 8), w(index % SQUARES_W * 8) {}
};

__device__ __forceinline__ void feed_patches(const Io& io, Pipeline& pipeline) {
  await_previous_kernel();
  int step = 0;
  for (int number = 0; Corner(number).exists; number++) {
#pragma unroll 1
    for (int c = 0; c < C; c += 64, step++) {
      Barrier& full = pipeline.patches.claim(step, SQUARES * SPAN_H * SPAN_W * 128);
      UNROLL for (int i = 0; i < SQUARES; i++) {
        const Square at(Corner(number).square + i);
        copy_box(patches_at(step) + i * (PATCH_BYTES / 2), io.x_boxes, full, c, at.w - PAD_W, at.h - PAD_H, at.image);
      }
    }
  }
}

// A box that passes a tap's last channel takes the next tap's weights, which meet inputs of zero.
__device__ __forceinline__ void feed_weights(const Io& io, Pipeline& pipeline) {
  const int share = blockIdx.x % CLUSTER * (BLOCK_N / CLUSTER);
  if (RESIDENT) pipeline.weights.claim(0, W_STAGES * W_BYTES);
  int step = 0;
  for (int number = 0; Corner(number).exists && (number == 0 || !RESIDENT); number++) {
#pragma unroll 1
    for (unsigned i = 0; i < CHUNKS * TAPS; i++, step++) {
      Barrier& full = RESIDENT ? pipeline.weights.full[0] : pipeline.weights.claim(step, W_BYTES);
      broadcast_box<CLUSTER>(weights_at(step) + share * 64, io.weight_boxes, full, i % TAPS * C + i / TAPS * 64,
                             (Corner(number).n + share) / 32);
    }
  }
  io.upcoming.prefetch();
  pipeline.weights.drain(step);
}

// Issues a tile's products. A stage is released once the products after its own have been issued.
__device__ __forceinline__ void issue(Pipeline& pipeline, float (&sum)[FRAGMENTS][BLOCK_N / 8][4], unsigned first, int own) {
#pragma unroll 1
  for (unsigned step = first; step < first + CHUNKS; step++) {
    pipeline.patches.await(step);
    const Tile x = tile_at<SPAN_W>(patches_at(step) + own * (PATCH_BYTES / 2));
    const Tile resident = tile_at(weights_at(0) + (step - first) * TAPS * (W_BYTES / 2));
    UNROLL for (int tap = 0; tap < TAPS; tap++) {
      if (!RESIDENT) pipeline.weights.await(step * TAPS + tap);
      const Tile w = RESIDENT ? advanced(resident, tap * (W_BYTES / 2)) : tile_at(weights_at(step * TAPS + tap));
      const int corner = (tap / KERNEL_W * DILATION_H * SPAN_W + tap % KERNEL_W * DILATION_W) * 64;
      if (!RESIDENT || tap == 0) begin_products();
      UNROLL for (int k = 0; k < 64 && k < C; k += 16) {
        UNROLL for (int i = 0; i < FRAGMENTS; i++) {
          warpgroup_mma<Storage>(sum[i], advanced(x, i * (PATCH_BYTES / 2) + corner + k), advanced(w, k), step > first || tap + k > 0);
        }
      }
      if (RESIDENT && tap + 1 < TAPS) continue;
      commit_products();
      await_products<1>();
      if (!RESIDENT && (step > first || tap > 0)) pipeline.weights.release(step * TAPS + tap - 1);
      if ((RESIDENT || tap == 0) && step > first) pipeline.patches.release(step - 1);
    }
  }
}

__device__ __forceinline__ void multiply(const Io& io, Pipeline& pipeline, int group) {
  const int own = ALTERNATE ? 0 : group * FRAGMENTS, warp = threadIdx.x / 32 % 4;
  await_previous_kernel();
  // A dry run brings the bias into L1 while the first patch is on its way.
  insist_on(io.epilogue(0.0f, 0, op::min(Corner(0).n + (int)threadIdx.x % BLOCK_N, K - 1)));
  if (RESIDENT) pipeline.weights.await(0);
  for (int number = ALTERNATE ? group : 0; Corner(number).exists; number += ALTERNATE ? 2 : 1) {
    if (ALTERNATE && number > 0) pipeline.turn[group].await((number - 1) / 2);
    float sum[FRAGMENTS][BLOCK_N / 8][4];
    issue(pipeline, sum, number * CHUNKS, own);
    if (ALTERNATE && threadIdx.x % 32 == 0) pipeline.turn[1 - group].arrive();
    await_products<0>();
    if (!RESIDENT) pipeline.weights.release((number + 1) * CHUNKS * TAPS - 1);
    pipeline.patches.release((number + 1) * CHUNKS - 1);
    UNROLL for (int i = 0; i < FRAGMENTS; i++) settle(sum[i]);

    // A warp has two rows of each square.
    const Corner corner(number);
    const auto row_of = [&](int i, int r) {
      const Square at(corner.square + own + i);
      const int h = at.h + 2 * warp + r / 8, w = at.w + r % 8;
      return at.image < N && h < OUT_H && w < OUT_W ? (at.image * OUT_H + h) * OUT_W + w : -1;
    };
    if constexpr (POOL) {
      write_pooled<K, POOL_COMBINE>(io, sum, corner.n, row_of, [&](int i, int window) {
        const Square at(corner.square + own + i);
        const int h = at.h / 2 + warp, w = at.w / 2 + window;
        return at.image < N && h < POOL_OUT_H && w < POOL_OUT_W ? (at.image * POOL_OUT_H + h) * POOL_OUT_W + w : -1;
      });
    } else {
      write_accumulators<K>(io, sum, corner.n, row_of);
    }
  }
}

extern "C" __global__ void __cluster_dims__(CLUSTER, 1, 1) __launch_bounds__(384, 1)
patch_conv(const __grid_constant__ Io io) {
  __shared__ Pipeline pipeline;
  if (threadIdx.x == 0) {
    pipeline.patches.init(ALTERNATE ? 4 : 8), pipeline.weights.init(ALTERNATE ? 4 : 8);
    pipeline.turn[0].init(4), pipeline.turn[1].init(4);
  }
  publish_barriers<CLUSTER>();
  const int group = __shfl_sync(0xffffffff, threadIdx.x / 128, 0);
  if (group == 2) {
    shrink_registers<40>();
    if (threadIdx.x == 256) feed_patches(io, pipeline);
    if (threadIdx.x == 288) feed_weights(io, pipeline);
  } else {
    grow_registers<232>();
    multiply(io, pipeline, group);
  }
}
