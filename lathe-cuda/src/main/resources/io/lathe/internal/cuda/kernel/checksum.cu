// Adds a hash of `count` 16-byte words to the result, to tell whether a trial has changed them.
#include "lathe.h"

extern "C" __global__ void checksum(const uint4* data, unsigned long long count, unsigned* result) {
  unsigned sum = 0;
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    const uint4 word = data[i];
    unsigned bits = ((word.x * 0x9e3779b1u + word.y) * 0x85ebca77u + word.z) * 0xc2b2ae3du + word.w + (unsigned)i;
    bits = (bits ^ bits >> 15) * 0x632be5abu;
    sum += bits ^ bits >> 13;
  }
  for (int step = 16; step > 0; step /= 2) sum += __shfl_xor_sync(0xffffffff, sum, step);
  if (threadIdx.x % 32 == 0) atomicAdd(result, sum);
}
