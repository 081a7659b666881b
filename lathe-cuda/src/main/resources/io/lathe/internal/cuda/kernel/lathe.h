// What every CUDA template can use without including anything.
#pragma once
#define LATHE_INLINE __device__ __forceinline__
#define LATHE_CONSTEXPR __host__ __device__ constexpr
#include "ptx.cuh"
#include "access.h"
#include "float8.cuh"
#include "ops.h"
#include "run_time.cuh"

// The weights that the next kernels will read, if the plan has too many for L2 to keep.
struct Upcoming {
  const char* first;
  long long bytes;

  // One thread of each block calls this, and each of the first blocks asks for its part.
  __device__ __forceinline__ void prefetch() const {
    constexpr int PIECE = 8192;
    if (blockIdx.y != 0 || blockIdx.x >= 128) return;
    for (int at = blockIdx.x * PIECE; at < (int)bytes; at += op::min(gridDim.x, 128u) * PIECE) {
      prefetch_bytes(first + at, op::min(PIECE, (int)bytes - at));
    }
  }
};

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
