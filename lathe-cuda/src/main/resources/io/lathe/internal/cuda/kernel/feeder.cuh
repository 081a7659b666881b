// Streams a convolution's operands into shared memory, BLOCK_K deep at each step: BLOCK_M rows of
// pixels, then BLOCK_N rows of weights. The template defines `slot(step, row, column)`, which says
// where an element goes, and ROW, the distance between rows, before it includes this. Rows that
// are a multiple of 8 apart must be laid out alike.

// A thread copies one 16-byte column of every ROWS_AT_ONCE-th row.
constexpr int CHUNKS = BLOCK_K / 8, ROWS_AT_ONCE = THREADS / CHUNKS;
constexpr int X_ROWS = ceil_div(BLOCK_M, ROWS_AT_ONCE), W_ROWS = ceil_div(BLOCK_N, ROWS_AT_ONCE);
constexpr bool EVEN_ROWS = is_multiple(M, BLOCK_M);

// One thread's share of filling the stages.
struct Feeder {
  const Io& io;
  int row, chunk, first_k;
  int pixel[X_ROWS], top[X_ROWS], left[X_ROWS], filter[W_ROWS];

  __device__ __forceinline__ Feeder(const Io& hooks, int first_m, int first_n)
      : Feeder(hooks, first_m, first_n, [](int m) { return m < M ? m : -1; }) {}

  // `pixel_of(m)` gives the output pixel of row m. Rows past an edge get zeros: if they all fetched
  // the last row instead, they would queue for it.
  template <typename PixelOf>
  __device__ __forceinline__ Feeder(const Io& hooks, int first_m, int first_n, PixelOf pixel_of)
      : io(hooks), row(threadIdx.x / CHUNKS), chunk(threadIdx.x % CHUNKS * 8) {
    first_k = (SPLITS > 1 ? blockIdx.y * STEPS * BLOCK_K : 0) + chunk;
    UNROLL for (int i = 0; i < X_ROWS; i++) {
      const int wanted = pixel_of(first_m + row + i * ROWS_AT_ONCE);
      const unsigned m = op::max(wanted, 0);
      top[i] = wanted < 0 ? IN_H : (int)(m / OUT_W % OUT_H) * STRIDE_H - PAD_H;
      left[i] = (int)(m % OUT_W) * STRIDE_W - PAD_W;
      pixel[i] = POINTWISE ? m : ((int)(m / OUT_W / OUT_H) * IN_H + top[i]) * IN_W + left[i];
    }
    UNROLL for (int i = 0; i < W_ROWS; i++) {
      const int channel = first_n + channel_at(row + i * ROWS_AT_ONCE);
      filter[i] = K % BLOCK_N == 0 || channel < K ? channel * DEPTH : -1;
    }
  }

  __device__ __forceinline__ bool owns(int i, int rows) const {
    return rows % ROWS_AT_ONCE == 0 || row + i * ROWS_AT_ONCE < rows;
  }

  __device__ __forceinline__ Storage* own(int step, int i, int first_row = 0) const {
    return slot(step, row, chunk) + (first_row + i * ROWS_AT_ONCE) * ROW;
  }

  __device__ __forceinline__ bool in_depth(unsigned k) const {
    return STEPS * SPLITS * BLOCK_K == DEPTH || k < DEPTH;
  }

  // Finds the input that row i multiplies at a step. Returns false where that is padding.
  __device__ __forceinline__ bool locate(int step, int i, int& at, int& c) const {
    const unsigned k = first_k + step * BLOCK_K, tap = DEPTH == C ? 0 : k / C;
    const int down = tap / KERNEL_W * DILATION_H, right = tap % KERNEL_W * DILATION_W;
    const bool valid =
        in_depth(k) && (POINTWISE ? EVEN_ROWS || top[i] < IN_H : ((unsigned)(top[i] + down) < IN_H && (unsigned)(left[i] + right) < IN_W));
    at = POINTWISE ? pixel[i] : valid ? pixel[i] + down * IN_W + right : 0;
    c = in_depth(k) ? k - tap * C : 0;
    return valid;
  }

  __device__ __forceinline__ void fetch_input(int step) const {
    UNROLL for (int i = 0; i < X_ROWS; i++) {
      int at, c;
      const bool valid = locate(step, i, at, c);
      if (owns(i, BLOCK_M)) copy_async<(DEPTH > C)>(own(step, i), io.x + (at * X_PITCH + c), valid);
    }
  }

  __device__ __forceinline__ void fetch_weights(int step) const {
    const int k = first_k + step * BLOCK_K;
    UNROLL for (int i = 0; i < W_ROWS; i++) {
      const bool valid = in_depth(k) && (K % BLOCK_N == 0 || filter[i] >= 0);
      if (owns(i, BLOCK_N)) copy_async<false>(own(step, i, BLOCK_M), io.weights + (valid ? filter[i] + k : 0), valid);
    }
  }

  // Starts the first AHEAD steps, each as a group of copies. Weights need not wait for anything.
  template <int AHEAD>
  __device__ __forceinline__ void start() const {
    if (!CONSTANT_FILTER) await_previous_kernel();
    UNROLL for (int step = 0; step < AHEAD && step < STEPS; step++) fetch_weights(step);
    if (threadIdx.x == 0) io.upcoming.prefetch();
    if (CONSTANT_FILTER) await_previous_kernel();
    UNROLL for (int step = 0; step < AHEAD; step++) {
      if (step < STEPS) fetch_input(step);
      commit_copies();
    }
    // A dry run brings all steps' scales and shifts into L1 at once, so that no step waits for its own.
    if (!X_HAS_PROLOGUE || !POINTWISE || STEPS < 3) return;
    for (int c = first_k - chunk + 8 * threadIdx.x; c < op::min(first_k - chunk + STEPS * BLOCK_K, C); c += 8 * THREADS) {
      float first[8] = {}, last[8] = {};
      io.prologue(first, pixel[0], c), io.prologue(last, pixel[X_ROWS - 1], c);
      insist_on(first[0] + last[0]);
    }
  }

  // Starts a later step's group, which past the last step is empty.
  __device__ __forceinline__ void fetch(int step) const {
    if (step < STEPS) fetch_input(step), fetch_weights(step);
    commit_copies();
  }

  // Rewrites what this thread itself has fetched, so it needs no barrier first.
  __device__ __forceinline__ void apply_prologue(int step) const {
    float v[X_ROWS][8];
    bool valid[X_ROWS];
    UNROLL for (int i = 0; i < X_ROWS; i++) {
      int at, c;
      valid[i] = locate(step, i, at, c);
      if (!owns(i, BLOCK_M)) continue;
      load<1, 8>(v[i], own(step, i));
      io.prologue(v[i], at, c);
    }
    UNROLL for (int i = 0; i < X_ROWS; i++) {
      if (owns(i, BLOCK_M) && valid[i]) save<1, 8>(v[i], own(step, i));
    }
  }
};
