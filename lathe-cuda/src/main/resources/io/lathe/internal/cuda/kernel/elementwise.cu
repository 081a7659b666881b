// Any chain of element-wise operators over ROWS x COLUMNS values, V neighbours to a thread.
//
// @matches elementwise
// @require !TRANSPOSES
// @let V = min(8, lowest_bit(COLUMNS))
// @let THREADS = 128
// @grid ceil_div(ROWS * COLUMNS / V, THREADS)
// @threads THREADS

extern "C" __global__ void __launch_bounds__(THREADS) elementwise(const Io io) {
  constexpr unsigned VECTORS = COLUMNS / V;
  const unsigned index = blockIdx.x * THREADS + threadIdx.x;
  await_previous_kernel();
  if (index >= ROWS * VECTORS) return;
  const unsigned row = index / VECTORS, column = index % VECTORS * V;
  Value v[V];
  io.value(v, row, column);
  io.store(v, row, column);
}
