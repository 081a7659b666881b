// Any chain of element-wise operators over ROWS x COLUMNS values, V neighbours to a thread.
//
// @matches elementwise
// @runtime ROWS COLUMNS
// @require !TRANSPOSES
// @let V = min(8, lowest_bit(COLUMNS))
// @let VECTORS = COLUMNS / V
// @let THREADS = 128
// @grid ceil_div(ROWS * VECTORS, THREADS)
// @threads THREADS

extern "C" __global__ void __launch_bounds__(THREADS) elementwise(const Io io) {
  const unsigned index = blockIdx.x * THREADS + threadIdx.x;
  await_previous_kernel();
  if (index >= ROWS * VECTORS) return;
  const unsigned row = index / VECTORS, column = index % VECTORS * V;
  Value v[V];
  io.value(v, row, column);
  io.store(v, row, column);
}
