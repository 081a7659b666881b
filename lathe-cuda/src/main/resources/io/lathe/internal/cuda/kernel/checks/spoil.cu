// Fills an output with NaN if its call has failed. The value is the same everywhere: NaN if so.
//
// @matches elementwise
// @runtime ROWS COLUMNS
// @let THREADS = 128
// @grid 4
// @threads THREADS

extern "C" __global__ void __launch_bounds__(THREADS) spoil(const Io io) {
  await_previous_kernel();
  const float value = io.value(0, 0);
  if (!op::isnan(value)) return;
  for (unsigned i = blockIdx.x * THREADS + threadIdx.x; i < ROWS * COLUMNS; i += 4 * THREADS) {
    io.store(value, i / COLUMNS, i % COLUMNS);
  }
}
