// The 16-bit floats that tensor cores multiply, which the other files call halves.
#pragma once

// One entry for each: its name in C++, its name in PTX, and the bits of its exponent. ptx.cuh and
// warpgroup.cuh make their instructions from this list, and kernels take the type as `Storage`.
#define LATHE_HALVES(EACH, ...) EACH(half, "f16", 5, __VA_ARGS__)

template <typename T> constexpr bool is_half = false;

// Two halves in a word, both minus infinity.
template <typename T> constexpr unsigned lowest_halves = 0;

#define LATHE_DECLARE_HALF(T, PTX, EXPONENT_BITS, ...) \
  struct T {                                           \
    unsigned short bits;                               \
  };                                                   \
  template <> constexpr bool is_half<T> = true;        \
  template <> constexpr unsigned lowest_halves<T> = (0xffffu << (15 - EXPONENT_BITS) & 0xffff) * 0x10001;
LATHE_HALVES(LATHE_DECLARE_HALF)
