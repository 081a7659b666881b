// y = a * sigmoid(alpha * b) * weight, where a and b are the two halves of each row of x.
//
// @defines com.example.Gate(x, weight)
// @attribute alpha = 1.0
// @output x[..., X_COLUMNS / 2]
// @runtime ROWS
// @require WEIGHT_SIZE == COLUMNS
// @knob THREADS 128 256 512
// @grid ceil_div(ROWS * COLUMNS, THREADS)
// @threads THREADS

extern "C" __global__ void gate(const Io io) {
  const unsigned index = blockIdx.x * THREADS + threadIdx.x;
  if (index >= ROWS * COLUMNS) return;
  const unsigned row = index / COLUMNS, column = index % COLUMNS;
  const float a = io.x(row, column), b = io.x(row, COLUMNS + column);
  io.store(a * op::sigmoid(ALPHA * b) * io.weight(0, column), row, column);
}
