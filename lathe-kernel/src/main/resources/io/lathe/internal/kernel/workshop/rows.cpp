// @knob JOBS 1..256 doubling       // Calls of the function below, which run in parallel.
// @require JOBS <= min(ROWS, 4 * MULTIPROCESSORS)
// @grid JOBS
// @estimate 1 + abs(log2(1.0 * JOBS / MULTIPROCESSORS))    // Lowest is tried first.
$FUNCTION
extern "C" void $NAME(const Io io, int job) {
  const int first = 1ll * ROWS * job / JOBS, end = 1ll * ROWS * (job + 1) / JOBS;
  for (int row = first; row < end; row++) compute(io, row);
}
