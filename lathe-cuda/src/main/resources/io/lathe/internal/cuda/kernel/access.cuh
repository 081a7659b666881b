// Moves runs of elements between memory and registers, in accesses as wide as alignment allows.
#pragma once
#include "ptx.cuh"

#define UNROLL _Pragma("unroll")

__host__ __device__ constexpr int ceil_div(int a, int b) { return (a + b - 1) / b; }

// N elements that move in one instruction.
template <typename T, int N>
struct alignas(sizeof(T) * N) Packet {
  T at[N];
};

template <typename R, typename T>
__device__ __forceinline__ void convert(R& to, T from) { to = (R)from; }
__device__ __forceinline__ void convert(float& to, half from) { to = to_float(from); }
template <typename T>
__device__ __forceinline__ void convert(half& to, T from) { to = to_half((float)from); }

// Pairs of halves convert together, so they travel as 32-bit words.
template <int N>
__device__ __forceinline__ void unpack(float* v, const Packet<unsigned, N>& words) {
  UNROLL for (int i = 0; i < N; i++) unpack_halves(words.at[i], v[2 * i], v[2 * i + 1]);
}

template <int N>
__device__ __forceinline__ Packet<unsigned, N> pack(const float* v) {
  Packet<unsigned, N> words;
  UNROLL for (int i = 0; i < N; i++) words.at[i] = pack_halves(v[2 * i], v[2 * i + 1]);
  return words;
}

template <typename T> constexpr bool is_half = false;
template <> constexpr bool is_half<half> = true;

// Reads V elements that lie STRIDE apart, WIDTH at a time. WIDTH is 1 unless STRIDE is.
template <int STRIDE, int WIDTH, typename R, int V, typename T>
__device__ __forceinline__ void load(R (&v)[V], const T* p) {
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    if constexpr (is_half<T> && WIDTH > 1) {
      const auto words = *reinterpret_cast<const Packet<unsigned, WIDTH / 2>*>(p + i);
      unpack(v + i, words);
    } else {
      const auto packet = *reinterpret_cast<const Packet<T, WIDTH>*>(p + i * STRIDE);
      UNROLL for (int j = 0; j < WIDTH; j++) convert(v[i + j], packet.at[j]);
    }
  }
}

template <int STRIDE, int WIDTH, typename R, int V, typename T>
__device__ __forceinline__ void save(const R (&v)[V], T* p) {
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    if constexpr (is_half<T> && WIDTH > 1) {
      float floats[WIDTH];
      UNROLL for (int j = 0; j < WIDTH; j++) floats[j] = (float)v[i + j];
      *reinterpret_cast<Packet<unsigned, WIDTH / 2>*>(p + i) = pack<WIDTH / 2>(floats);
    } else {
      Packet<T, WIDTH> packet;
      UNROLL for (int j = 0; j < WIDTH; j++) convert(packet.at[j], v[i + j]);
      *reinterpret_cast<Packet<T, WIDTH>*>(p + i * STRIDE) = packet;
    }
  }
}

// Reads V elements of a table, at positions along an axis of SIZE that `indices` give. A negative
// index counts from the end. A kernel cannot throw, so an index outside the axis gives NaN.
template <int STRIDE, int WIDTH, int INDEX_STRIDE, int SIZE, int AXIS_STRIDE, typename R, int V, typename T, typename I>
__device__ __forceinline__ void look_up(R (&v)[V], const T* table, const I* indices) {
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    const long long given = indices[i * INDEX_STRIDE], index = given < 0 ? given + SIZE : given;
    const bool valid = index >= 0 && index < SIZE;
    R part[WIDTH];
    load<STRIDE, WIDTH>(part, table + (valid ? (int)index * AXIS_STRIDE : 0) + i * STRIDE);
    UNROLL for (int j = 0; j < WIDTH; j++) v[i + j] = valid ? part[j] : (R)__int_as_float(0x7fffffff);
  }
}
