// A chain of element-wise operators in one pass over memory. It is the scaffold with one change:
// V need not divide the row, as the values that are left over are done one at a time.
//
// @matches elementwise
// @knob V 8..64 doubling           // Neighbouring columns that are computed together.
// @knob JOBS 1..256 doubling       // Calls of the function below, which run in parallel.
// @let RUNS_PER_ROW = ceil_div(COLUMNS, V)
// @let RUNS = ROWS * RUNS_PER_ROW
// @require JOBS <= min(RUNS, 4 * MULTIPROCESSORS)
// @grid JOBS
// @estimate 1 + abs(log2(1.0 * JOBS / MULTIPROCESSORS)) + abs(log2(V / 16.0))

extern "C" void chain(const Io io, int job) {
  const unsigned first = 1ll * RUNS * job / JOBS, end = 1ll * RUNS * (job + 1) / JOBS;
  for (unsigned run = first; run < end; run++) {
    const int row = run / RUNS_PER_ROW, column = run % RUNS_PER_ROW * V;
    if (column + V <= COLUMNS) {
      Value v[V];
      io.value(v, row, column);
      io.store(v, row, column);
    } else {
      for (int c = column; c < COLUMNS; c++) io.store(io.value(row, c), row, c);
    }
  }
}
