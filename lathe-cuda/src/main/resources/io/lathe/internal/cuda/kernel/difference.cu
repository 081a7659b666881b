// Compares two arrays of floats, or else of bytes. The results are the largest difference,
// the largest finite magnitude in the first, and the sums of the squares of both.
// A NaN or infinity in only one array is infinitely different, and so are bytes that differ at all.
// Neighbours in E4M3 count as equal, since the last bit of a sum can decide between them.

__device__ __forceinline__ float element(const Storage* at) {
  float v[1];
  load<1, 1>(v, at);
  return v[0];
}

extern "C" __global__ void difference(const Storage* expected, const Storage* actual, unsigned long long count, int floats, float* result) {
  const float infinity = op::neutral<op::MIN>();
  float worst = 0, largest = 0, errors = 0, squares = 0;
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const float a = element(expected + i), b = element(actual + i);
    const bool finite_a = fabsf(a) < infinity, finite_b = fabsf(b) < infinity;
    if (finite_a) largest = fmaxf(largest, fabsf(a)), squares += a * a;
    if (finite_a && finite_b && floats) {
      if (sizeof(Storage) == 1 && fabsf(a - b) <= fmaxf(fminf(fabsf(a), fabsf(b)) / 8, 1.0f / 512)) continue;
      worst = fmaxf(worst, fabsf(a - b)), errors += (a - b) * (a - b);
    } else if ((finite_a || finite_b) && a != b) {
      worst = infinity;
    }
  }
  worst = op::combine_lanes<op::MAX, 32>(worst), largest = op::combine_lanes<op::MAX, 32>(largest);
  errors = op::combine_lanes<op::SUM, 32>(errors), squares = op::combine_lanes<op::SUM, 32>(squares);
  if (threadIdx.x % 32 == 0) {
    // Floats that are not negative are ordered as their bits are.
    atomicMax(reinterpret_cast<int*>(result), __float_as_int(worst));
    atomicMax(reinterpret_cast<int*>(result) + 1, __float_as_int(largest));
    atomicAdd(result + 2, errors);
    atomicAdd(result + 3, squares);
  }
}
