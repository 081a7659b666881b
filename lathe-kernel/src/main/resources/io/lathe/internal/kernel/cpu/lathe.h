// What every CPU template can use without including anything.
#pragma once
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define LATHE_INLINE inline __attribute__((always_inline))
#define LATHE_CONSTEXPR constexpr
// Templates in plain C are compiled as C++.
#define restrict __restrict

LATHE_INLINE float __int_as_float(unsigned bits) {
  float x;
  memcpy(&x, &bits, 4);
  return x;
}

LATHE_INLINE unsigned __float_as_uint(float x) {
  unsigned bits;
  memcpy(&bits, &x, 4);
  return bits;
}

// A model's own FP16 tensors. Arithmetic is always FP32.
struct half {
  unsigned short bits;
};

template <typename T> constexpr bool is_half = false;
template <> constexpr bool is_half<half> = true;

LATHE_INLINE float to_float(half h) {
  const unsigned magnitude = (h.bits & 0x7fffu) << 13, sign = (h.bits & 0x8000u) << 16;
  const unsigned finite = __float_as_uint(__int_as_float(magnitude) * 0x1p112f);
  return __int_as_float(sign | (magnitude >= 0x0f800000u ? magnitude | 0x70000000u : finite));
}

template <typename T = half>
LATHE_INLINE half to_half(float x) {
  const unsigned bits = __float_as_uint(x), magnitude = bits & 0x7fffffffu;
  const unsigned normal = (magnitude - 0x38000000u + 0xfffu + (magnitude >> 13 & 1)) >> 13;
  // Adding 0.5 rounds to a multiple of 2^-24, the step of the smallest halves.
  const unsigned small = __float_as_uint(fabsf(x) + 0.5f) - 0x3f000000u;
  const unsigned result = magnitude > 0x7f800000u    ? 0x7e00u
                          : magnitude >= 0x47800000u ? 0x7c00u
                          : magnitude >= 0x38800000u ? normal
                                                     : small;
  return {(unsigned short)(result | (bits >> 16 & 0x8000u))};
}

template <typename T = half>
LATHE_INLINE void unpack_halves(unsigned word, float& low, float& high) {
  low = to_float({(unsigned short)word});
  high = to_float({(unsigned short)(word >> 16)});
}

template <typename T = half>
LATHE_INLINE unsigned pack_halves(float low, float high) { return to_half(low).bits | (unsigned)to_half(high).bits << 16; }

LATHE_INLINE float max_or_nan(float a, float b) { return (a > b) | (a != a) ? a : b; }
LATHE_INLINE float min_or_nan(float a, float b) { return (a < b) | (a != a) ? a : b; }

#include "vector_math.h"
#include "access.h"
#include "ops.h"
