// What every CUDA template can use without including anything.
#pragma once
#define LATHE_INLINE __device__ __forceinline__
#define LATHE_CONSTEXPR __host__ __device__ constexpr
#include "ptx.cuh"
#include "access.h"
#include "ops.h"

namespace op {

// Combines the values of LANES neighbouring threads, and gives each the result.
template <int HOW, int LANES>
OP float combine_lanes(float x) {
#pragma unroll
  for (int step = LANES / 2; step > 0; step /= 2) {
    x = combine<HOW>(x, __shfl_xor_sync(0xffffffff, x, step));
  }
  return x;
}

}  // namespace op
