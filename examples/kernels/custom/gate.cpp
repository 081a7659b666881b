// y = a * sigmoid(alpha * b) * weight, where a and b are the two halves of each row of x.
//
// @defines com.example.Gate(x, weight)
// @attribute alpha = 1.0
// @output x[..., X_COLUMNS / 2]
// @require WEIGHT_SIZE == COLUMNS
// @knob BLOCK 1 8 64                    // Rows in one job.
// @grid ceil_div(ROWS, BLOCK)

extern "C" void gate(const Io io, int job) {
  for (int row = job * BLOCK; row < op::min(ROWS, (job + 1) * BLOCK); row++) {
    for (int column = 0; column < COLUMNS; column++) {
      const float a = io.x(row, column), b = io.x(row, COLUMNS + column);
      io.store(a * op::sigmoid(ALPHA * b) * io.weight(0, column), row, column);
    }
  }
}
