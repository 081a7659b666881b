// Fills `count` elements with repeatable noise, for the tuner's trials: floats within +-amplitude, or
// else bytes.
extern "C" __global__ void noise(Storage* data, unsigned long long count, int floats, unsigned seed, float amplitude) {
  for (unsigned long long i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x) {
    unsigned bits = ((unsigned)i + seed * 0x632be5abu) * 0x9e3779b1u;
    bits = (bits ^ bits >> 15) * 0x85ebca77u;
    bits = (bits ^ bits >> 13) * 0xc2b2ae3du;
    const float value[1] = {floats ? ((float)(bits >> 8) / (1 << 23) - 1) * amplitude : bits >> 24};
    save<1, 1>(value, data + i);
  }
}
