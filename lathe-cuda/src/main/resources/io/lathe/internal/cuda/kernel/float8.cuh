// The accesses of access.h for E4M3, in which cuda-fp8 keeps the operands of large products.
#pragma once

struct e4m3 {
  unsigned char bits;
};

// The hardware would clip what is out of range, which no check could notice. Beyond 464 the product
// here is infinite, and the result NaN.
LATHE_INLINE float e4m3_or_nan(float x) { return fmaf(x * 7.3336e35f, 0.0f, x); }

template <int STRIDE, int ALIGNMENT, typename R, int V>
LATHE_INLINE void load(R (&v)[V], const e4m3* p) {
  UNROLL for (int i = 0; i < V; i++) {
    float value, unused;
    unpack_e4m3(p[i * STRIDE].bits, value, unused);
    v[i] = (R)value;
  }
}

template <int STRIDE, int ALIGNMENT, typename R, int V>
LATHE_INLINE void save(const R (&v)[V], e4m3* p) {
  constexpr int WIDTH = access_width(V, ALIGNMENT);
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    if constexpr (WIDTH >= 4) {
      Packet<unsigned, WIDTH / 4> words = {};
      UNROLL for (int j = 0; j < WIDTH; j += 2) {
        words.at[j / 4] |= (unsigned)pack_e4m3(e4m3_or_nan(v[i + j]), e4m3_or_nan(v[i + j + 1])) << j % 4 * 8;
      }
      *reinterpret_cast<Packet<unsigned, WIDTH / 4>*>(p + i) = words;
    } else {
      UNROLL for (int j = i; j < i + WIDTH; j++) p[j * STRIDE].bits = (unsigned char)pack_e4m3(e4m3_or_nan(v[j]), 0.0f);
    }
  }
}
