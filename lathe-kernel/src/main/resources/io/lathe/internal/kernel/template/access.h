// Moves runs of elements between memory and registers, in accesses as wide as alignment allows.
#pragma once

#define UNROLL _Pragma("unroll")

LATHE_CONSTEXPR int ceil_div(int a, int b) { return (a + b - 1) / b; }

// N elements that move in one instruction.
template <typename T, int N>
struct alignas(sizeof(T) * N) Packet {
  T at[N];
};

template <typename R, typename T>
LATHE_INLINE void convert(R& to, T from) {
  if constexpr (is_half<R>) {
    to = to_half<R>((float)from);
  } else if constexpr (is_half<T>) {
    to = to_float(from);
  } else {
    to = (R)from;
  }
}

// Pairs of halves, of type T, convert together, so they travel as 32-bit words.
template <typename T = half, int N>
LATHE_INLINE void unpack(float* v, const Packet<unsigned, N>& words) {
  UNROLL for (int i = 0; i < N; i++) unpack_halves<T>(words.at[i], v[2 * i], v[2 * i + 1]);
}

template <int N, typename T = half>
LATHE_INLINE Packet<unsigned, N> pack(const float* v) {
  Packet<unsigned, N> words;
  UNROLL for (int i = 0; i < N; i++) words.at[i] = pack_halves<T>(v[2 * i], v[2 * i + 1]);
  return words;
}

// A run of `count` elements starts at a multiple of `count`, in a row that is aligned as given.
LATHE_CONSTEXPR int access_width(int count, int alignment) {
  return (count & -count) < alignment ? count & -count : alignment;
}

// Reads V elements that lie STRIDE apart, or else `stride`. ALIGNMENT is 1 unless that is.
template <int STRIDE, int ALIGNMENT, typename R, int V, typename T>
LATHE_INLINE void load(R (&v)[V], const T* p, int stride = STRIDE) {
  constexpr int WIDTH = access_width(V, ALIGNMENT);
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    if constexpr (is_half<T> && WIDTH > 1) {
      const auto words = *reinterpret_cast<const Packet<unsigned, WIDTH / 2>*>(p + i);
      unpack<T>(v + i, words);
    } else {
      const auto packet = *reinterpret_cast<const Packet<T, WIDTH>*>(p + i * stride);
      UNROLL for (int j = 0; j < WIDTH; j++) convert(v[i + j], packet.at[j]);
    }
  }
}

template <int STRIDE, int ALIGNMENT, typename R, int V, typename T>
LATHE_INLINE void save(const R (&v)[V], T* p, int stride = STRIDE) {
  constexpr int WIDTH = access_width(V, ALIGNMENT);
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    if constexpr (is_half<T> && WIDTH > 1) {
      float floats[WIDTH];
      UNROLL for (int j = 0; j < WIDTH; j++) floats[j] = (float)v[i + j];
      *reinterpret_cast<Packet<unsigned, WIDTH / 2>*>(p + i) = pack<WIDTH / 2, T>(floats);
    } else {
      Packet<T, WIDTH> packet;
      UNROLL for (int j = 0; j < WIDTH; j++) convert(packet.at[j], v[i + j]);
      *reinterpret_cast<Packet<T, WIDTH>*>(p + i * stride) = packet;
    }
  }
}

// Sets a word of the call's status if a value is NaN.
template <typename R, int V>
LATHE_INLINE void report_nan(const R (&v)[V], long long* word) {
  bool any = false;
  UNROLL for (int i = 0; i < V; i++) any |= v[i] != v[i];
  if (any) *word = 1;
}

// Sets v[i] and the neighbours that one access brings with it, to zero unless `when`.
template <int ALIGNMENT, typename R, int V, typename T>
LATHE_INLINE void fetch(R (&v)[V], int i, const T* table, int position, bool when) {
  constexpr int WIDTH = access_width(V, ALIGNMENT);
  if (i % WIDTH != 0) return;
  R part[WIDTH] = {};
  if (when) load<1, WIDTH>(part, table + position);
  UNROLL for (int j = 0; j < WIDTH; j++) v[i + j] = part[j];
}

// Returns a position along an axis of `size`, or -1 if there is none. A negative index counts from the
// end. One outside the axis goes to `status` with the table's number and size, in one access, so that
// they belong together whichever thread writes last.
LATHE_INLINE int position_of(long long given, int size, long long* status, int number) {
  const long long index = given < 0 ? given + size : given;
  if (index >= 0 && index < size) return (int)index;
  if (number >= 0) *reinterpret_cast<Packet<long long, 2>*>(status) = {{(long long)size << 32 | (number + 1), given}};
  return -1;
}

LATHE_INLINE int check_index(long long given, int size, long long* status = nullptr, int number = -1) {
  const int position = position_of(given, size, status, number);
  return position < 0 ? 0 : position;
}

// Reads V elements of a table, at the positions that `indices` give. One outside the axis gives NaN.
template <int ALIGNMENT, typename R, int V, typename T, typename I>
LATHE_INLINE void look_up(R (&v)[V], const T* table, int stride, int size, int axis_stride, const I* indices,
                          int index_stride, long long* status = nullptr, int number = -1) {
  constexpr int WIDTH = access_width(V, ALIGNMENT);
  UNROLL for (int i = 0; i < V; i += WIDTH) {
    const int index = position_of(indices[i * index_stride], size, status, number);
    R part[WIDTH];
    load<1, WIDTH>(part, table + (index >= 0 ? index * axis_stride : 0) + i * stride, stride);
    UNROLL for (int j = 0; j < WIDTH; j++) v[i + j] = index >= 0 ? part[j] : (R)__int_as_float(0x7fffffff);
  }
}
