// Finds the largest difference between two arrays of floats or halves (result[0]) and the largest
// finite magnitude in the first (result[1]). A NaN or infinity in only one is infinitely different.
#include "lathe.h"

__device__ __forceinline__ float element(const void* data, unsigned i, unsigned is_half) {
  return is_half ? to_float(static_cast<const half*>(data)[i]) : static_cast<const float*>(data)[i];
}

extern "C" __global__ void difference(
    const void* expected, const void* actual, unsigned count, unsigned is_half, int* result) {
  const float infinity = op::neutral<op::MIN>();
  float worst = 0, largest = 0;
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const float a = element(expected, i, is_half), b = element(actual, i, is_half);
    const bool finite_a = fabsf(a) < infinity, finite_b = fabsf(b) < infinity;
    if (finite_a) largest = fmaxf(largest, fabsf(a));
    if (finite_a || finite_b) worst = fmaxf(worst, finite_a && finite_b ? fabsf(a - b) : infinity);
  }
  worst = op::combine_lanes<op::MAX, 32>(worst);
  largest = op::combine_lanes<op::MAX, 32>(largest);
  if (threadIdx.x % 32 == 0) {
    // Floats that are not negative are ordered as their bits are.
    atomicMax(result, __float_as_int(worst));
    atomicMax(result + 1, __float_as_int(largest));
  }
}
