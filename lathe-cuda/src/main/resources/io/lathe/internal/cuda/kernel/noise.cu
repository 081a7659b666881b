// Fills `count` floats or halves with repeatable noise within +-amplitude, for the tuner's trials.
#include "lathe.h"

extern "C" __global__ void noise(void* data, unsigned count, unsigned is_half, unsigned seed, float amplitude) {
  for (unsigned i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    unsigned bits = (i + seed * 0x632be5abu) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca77u;
    bits = (bits ^ bits >> 13) * 0xc2b2ae3du;
    const float value = ((float)(bits >> 8) / (1 << 23) - 1) * amplitude;
    if (is_half) {
      static_cast<half*>(data)[i] = to_half(value);
    } else {
      static_cast<float*>(data)[i] = value;
    }
  }
}
