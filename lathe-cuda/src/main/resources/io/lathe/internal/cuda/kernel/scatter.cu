// Combines each value with the output's element at its position. A thread takes one value.
//
// @matches scatter
// @runtime UPDATES WIDTH ROWS COLUMNS
// @let THREADS = 128
// @grid ceil_div(UPDATES * WIDTH, THREADS)
// @threads THREADS

template <typename Word>
LATHE_INLINE void exchange(Word* at, Value value) {
  union {
    Word word;
    Value value;
  } now;
  for (Word seen = *at, before = ~seen; seen != before;) {
    before = now.word = seen;
    now.value = op::fold<COMBINE>(now.value, value);
    seen = atomicCAS(at, before, now.word);
  }
}

template <typename T>
LATHE_INLINE void combine_at(T* at, T value) {
  sizeof(T) == 4 ? exchange((unsigned*)at, value) : exchange((unsigned long long*)at, value);
}

LATHE_INLINE void combine_at(float* at, float value) {
  COMBINE == op::SUM ? (void)atomicAdd(at, value) : exchange((unsigned*)at, value);
}

LATHE_INLINE void combine_at(int* at, int value) {
  COMBINE == op::SUM   ? (void)atomicAdd(at, value)
  : COMBINE == op::MAX ? (void)atomicMax(at, value)
                       : exchange((unsigned*)at, value);
}

extern "C" __global__ void __launch_bounds__(THREADS) scatter(const Io io) {
  const unsigned index = blockIdx.x * THREADS + threadIdx.x;
  await_previous_kernel();
  if (index >= UPDATES * WIDTH) return;
  const unsigned row = index / WIDTH, column = index % WIDTH;
  combine_at(io.output + io.position(row, column), io.value(row, column));
}
