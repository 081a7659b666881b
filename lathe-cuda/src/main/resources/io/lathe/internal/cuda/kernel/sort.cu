// Sorts the start of each row, which a block takes. It narrows down the COLUMNS entries that come
// first a byte at a time, collects them, and puts them in order with a bitonic network.
//
// @matches sort
// @runtime ROWS COLUMNS LENGTH
// @knob THREADS 32 256 1024
// @grid ROWS
// @threads THREADS
// @scratch kept[4 * ROWS * COLUMNS]
// @estimate ceil_div(ROWS * THREADS, 1024 * MULTIPROCESSORS) * (ceil_div(LENGTH, THREADS) + 8) + THREADS / 1024.0

using Bits = unsigned long long;

// Entries are ordered by their keys, and then by their positions. So no two are equal.
struct alignas(16) Entry {
  Bits key;
  unsigned at;

  LATHE_INLINE bool precedes(const Entry& other) const { return key != other.key ? key < other.key : at < other.at; }
};

template <typename T>
LATHE_INLINE Bits ascending(T x) {
  return ((Bits)x ^ (Bits)(T(-1) < 0) << (8 * sizeof(T) - 1)) << (64 - 8 * sizeof(T));
}

// The two zeros are equal, and NaN is larger than all else.
LATHE_INLINE Bits ascending(float x) {
  const unsigned bits = x != x ? 0x7fffffffu : x == 0 ? 0 : __float_as_uint(x);
  return (Bits)(bits >> 31 ? ~bits : bits | 0x80000000u) << 32;
}

LATHE_INLINE Entry entry(const Io& io, unsigned at) {
  const Bits key = ascending(io.value(blockIdx.x, at));
  return {LARGEST ? key ^ ~0ull << (64 - 8 * sizeof(Value)) : key, at};
}

// Returns an entry's byte, of which the first is the most significant.
LATHE_INLINE unsigned digit(const Entry& e, int place) {
  return (place < sizeof(Value) ? e.key >> (56 - 8 * place) : e.at >> (24 - 8 * (place - sizeof(Value)))) & 255;
}

LATHE_INLINE Entry with_digit(Entry e, int place, unsigned value) {
  const unsigned change = digit(e, place) ^ value;
  if (place < sizeof(Value)) return {e.key ^ (Bits)change << (56 - 8 * place), e.at};
  return {e.key, e.at ^ change << (24 - 8 * (place - sizeof(Value)))};
}

extern "C" __global__ void __launch_bounds__(THREADS) sort(const Io io) {
  __shared__ int counts[256], chosen, missing, taken;
  Entry* kept = reinterpret_cast<Entry*>(io.kept) + blockIdx.x * COLUMNS;
  await_previous_kernel();

  // The last entry to be kept lies between these two, and is the `wanted`-th there.
  Entry low = {0, 0}, high = {~0ull, ~0u};
  int wanted = COLUMNS;
  for (int place = 0; wanted > 0; place++) {
    for (int i = threadIdx.x; i < 256; i += THREADS) counts[i] = 0;
    __syncthreads();
    for (unsigned at = threadIdx.x; at < LENGTH; at += THREADS) {
      const Entry e = entry(io, at);
      if (!e.precedes(low) && !high.precedes(e)) atomicAdd(&counts[digit(e, place)], 1);
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      int value = 0;
      while (counts[value] < wanted) wanted -= counts[value++];
      chosen = value, missing = counts[value] == wanted ? 0 : wanted, taken = 0;
    }
    __syncthreads();
    low = with_digit(low, place, chosen), high = with_digit(high, place, chosen), wanted = missing;
    if (place == sizeof(Value) - 1) high.key = low.key;
  }
  for (unsigned at = threadIdx.x; at < LENGTH; at += THREADS) {
    const Entry e = entry(io, at);
    if (!high.precedes(e)) kept[atomicAdd(&taken, 1)] = e;
  }

  // Each merge starts by comparing mirrored places. So all comparisons point the same way, and those
  // with a place beyond the end can be left out.
  for (unsigned merged = 2; merged / 2 < COLUMNS; merged *= 2) {
    for (unsigned apart = merged / 2; apart > 0; apart /= 2) {
      __syncthreads();
      for (unsigned i = threadIdx.x; i < COLUMNS; i += THREADS) {
        const unsigned j = i ^ (2 * apart == merged ? merged - 1 : apart);
        if (j < i || j >= COLUMNS) continue;
        const Entry a = kept[i], b = kept[j];
        if (b.precedes(a)) kept[i] = b, kept[j] = a;
      }
    }
  }
  __syncthreads();
  for (unsigned i = threadIdx.x; i < COLUMNS; i += THREADS) {
    const unsigned at[1] = {kept[i].at};
    io.store(at, blockIdx.x, i);
  }
}
