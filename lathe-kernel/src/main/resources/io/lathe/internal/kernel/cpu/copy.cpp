// Any chain of element-wise operators over ROWS x COLUMNS values. It makes the copies that other
// templates' pointers need.
//
// @matches elementwise
// @let WIDTH = min(COLUMNS, 16384)
// @let HEIGHT = 16384 / WIDTH
// @let ACROSS = ceil_div(COLUMNS, WIDTH)
// @grid ceil_div(ROWS, HEIGHT) * ACROSS

extern "C" void copy(const Io io, int job) {
  const int top = job / ACROSS * HEIGHT, bottom = op::min(top + HEIGHT, ROWS);
  const int left = job % ACROSS * WIDTH, right = op::min(left + WIDTH, COLUMNS);
  for (int row = top; row < bottom; row++) {
    for (int column = left; column < right; column++) io.store(io.value(row, column), row, column);
  }
}
