// Which output pixel each of a product's M rows is, for a template that merges a 2 x 2 pool. With
// POOL, each 16 rows are four windows, as write_pooled wants them.

// Returns -1 past the edge.
__device__ __forceinline__ int pixel_at(unsigned m) {
  if (!POOL) return is_multiple(M, BLOCK_M) || m < M ? m : -1;
  const unsigned WIDE = POOL ? POOL_OUT_W : 1, HIGH = POOL ? POOL_OUT_H : 1;
  const unsigned window = m / 16 * 4 + m % 8 / 2, row = window / WIDE;
  return (int)window < POOL_ROWS ? (row / HIGH * OUT_H + row % HIGH * 2 + m / 8 % 2) * OUT_W + window % WIDE * 2 + m % 2 : -1;
}

// Writes a warp's fragments, of which the first starts at row `first_m`, and each next APART later.
template <int APART, int TILES_, typename Hooks>
__device__ __forceinline__ void write_rows(const Hooks& io, const float (&sum)[FRAGMENTS][TILES_][4], int first_m, int first_n) {
  const auto row_of = [&](int i, int r) { return pixel_at(first_m + APART * i + r); };
  if constexpr (POOL) {
    write_pooled<K, POOL_COMBINE>(io, sum, first_n, row_of, [&](int i, int w) {
      const int window = (first_m + APART * i) / 4 + w;
      return window < POOL_ROWS ? window : -1;
    });
  } else {
    write_accumulators<K>(io, sum, first_n, row_of);
  }
}

// With many blocks, others run while one waits, and a dry run would only add to their work.
template <int APART, int TILES_>
__device__ __forceinline__ void rehearse_rows(const Io& io, int first_m, int first_n) {
  if constexpr (!POOL && FRAGMENTS * TILES_ <= 8) {
    if (BLOCKS * SPLITS > 2 * MULTIPROCESSORS) return;
    const float zeros[FRAGMENTS][TILES_][4] = {};
    const DryRun<Io> dry{io};
    write_rows<APART>(dry, zeros, first_m, first_n);
    insist_on(dry.total);
  }
}
