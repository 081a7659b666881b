// Fills `count` elements of `size` bytes with repeatable noise, for the tuner's trials: floats of
// that size within +-amplitude, or else single bytes.
#include "lathe.h"

extern "C" __global__ void noise(void* data, unsigned long long count, unsigned size, int floats, unsigned seed,
                                 float amplitude) {
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    unsigned bits = ((unsigned)i + seed * 0x632be5abu) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca77u;
    bits = (bits ^ bits >> 13) * 0xc2b2ae3du;
    const float value = ((float)(bits >> 8) / (1 << 23) - 1) * amplitude;
    if (size == 4) {
      static_cast<float*>(data)[i] = value;
    } else if (size == 2) {
      static_cast<half*>(data)[i] = to_half(value);
    } else {
      static_cast<unsigned char*>(data)[i] = floats ? pack_e4m3(value, 0.0f) : bits >> 24;
    }
  }
}
