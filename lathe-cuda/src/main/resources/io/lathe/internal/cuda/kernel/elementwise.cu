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
  // A warp's stores fill whole sectors only if no lane writes more than 16 bytes side by side.
  constexpr int PARTS = V == 8 && OUTPUT_BYTES == 4 ? 2 : 1, WIDTH = V / PARTS;
  const unsigned first = blockIdx.x * THREADS * PARTS + threadIdx.x, count = ROWS * VECTORS * PARTS;
  await_previous_kernel();
  if (first >= count) return;
  Value v[PARTS][WIDTH];
  UNROLL for (int pass = 0; pass < 2 * PARTS; pass++) {
    const unsigned wanted = first + pass % PARTS * THREADS, index = wanted < count ? wanted : first;
    const unsigned row = index / PARTS / VECTORS, column = (index - row * VECTORS * PARTS) * WIDTH;
    if (pass < PARTS) {
      io.value(v[pass], row, column);
    } else if (wanted < count) {
      io.store(v[pass - PARTS], row, column);
    }
  }
}
