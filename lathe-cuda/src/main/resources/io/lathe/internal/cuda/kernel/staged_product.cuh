// The products of one tile, whose factors the copy engine brings through a ring of stages, 64 halves
// of their depth in each step. Of a block's three warpgroups, the last only has the stages filled.
#pragma once
#include "bulk.cuh"
#include "warpgroup.cuh"

constexpr int FEEDER = 256;

// The shuffle tells the compiler that a warp's lanes agree, so that descriptors stay uniform.
__device__ __forceinline__ int own_warpgroup() { return __shfl_sync(0xffffffff, threadIdx.x / 128, 0); }

struct Factors {
  const short *x, *weights;
};

// Starts the products of COUNT steps from `first` on. `factors_of` says where a step's lie.
template <typename T, int COUNT, int FRAGMENTS_, int TILES_, typename Stages, typename FactorsOf>
__device__ __forceinline__ void issue_steps(float (&sum)[FRAGMENTS_][TILES_][4], Stages& ring, unsigned first, FactorsOf factors_of) {
#pragma unroll 1
  for (unsigned step = first; step < first + COUNT; step++) {
    ring.await(step);
    const Factors factors = factors_of(step);
    const Tile x = tile_at(factors.x), w = tile_at(factors.weights);
    begin_products();
    UNROLL for (int k = 0; k < 64; k += 16) {
      UNROLL for (int i = 0; i < FRAGMENTS_; i++) {
        warpgroup_mma<T>(sum[i], advanced(x, i * 64 * 64 + k), advanced(w, k), step > first || k > 0);
      }
    }
    commit_products();
    await_products<1>();
    if (step > first) ring.release(step - 1);
  }
}

template <int FRAGMENTS_, int TILES_, typename Stages>
__device__ __forceinline__ void finish_steps(float (&sum)[FRAGMENTS_][TILES_][4], Stages& ring, unsigned last) {
  await_products<0>();
  ring.release(last);
  UNROLL for (int i = 0; i < FRAGMENTS_; i++) settle(sum[i]);
}
