// @knob V 1..64 doubling           // Neighbouring columns that are computed together.
// @knob JOBS 1..256 doubling       // Calls of the function below, which run in parallel.
// @require COLUMNS % V == 0
// @let RUNS = ROWS * COLUMNS / V
// @require JOBS <= min(RUNS, 4 * MULTIPROCESSORS)
// @grid JOBS
// @estimate 1 + abs(log2(1.0 * JOBS / MULTIPROCESSORS)) + abs(log2(V / 16.0))    // Lowest is tried first.
$FUNCTION
extern "C" void $NAME(const Io io, int job) {
  const unsigned first = 1ll * RUNS * job / JOBS, end = 1ll * RUNS * (job + 1) / JOBS;
  for (unsigned run = first; run < end; run++) {
    const int row = run / (COLUMNS / V), column = run % (COLUMNS / V) * V;
    $RUN
  }
}
