// Softmax, or its LOGARITHM, over each of ROWS rows. A warp takes one row.
//
// @matches softmax
// @runtime ROWS COLUMNS
// @let THREADS = 128
// @grid ceil_div(ROWS * 32, THREADS)
// @threads THREADS

extern "C" __global__ void __launch_bounds__(THREADS) softmax(const Io io) {
  const unsigned row = blockIdx.x * (THREADS / 32) + threadIdx.x / 32, lane = threadIdx.x % 32;
  await_previous_kernel();
  if (row >= ROWS) return;

  float v[1], largest = op::neutral<op::MAX>(), sum = 0;
  for (unsigned column = lane; column < COLUMNS; column += 32) {
    io.input(v, row, column);
    largest = op::max(largest, v[0]);
  }
  largest = op::combine_lanes<op::MAX, 32>(largest);
  for (unsigned column = lane; column < COLUMNS; column += 32) {
    io.input(v, row, column);
    sum += expf(v[0] - largest);
  }
  sum = op::combine_lanes<op::SUM, 32>(sum);
  for (unsigned column = lane; column < COLUMNS; column += 32) {
    io.input(v, row, column);
    v[0] = LOGARITHM ? v[0] - largest - logf(sum) : expf(v[0] - largest) / sum;
    io.epilogue(v, row, column);
    io.store(v, row, column);
  }
}
