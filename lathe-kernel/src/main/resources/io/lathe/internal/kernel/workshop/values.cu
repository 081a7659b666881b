// @knob V 1..8 doubling            // Neighbouring columns that one thread computes.
// @knob THREADS 64..512 doubling
// @require COLUMNS % V == 0
// @let RUNS = ROWS * COLUMNS / V
// @grid ceil_div(RUNS, THREADS)
// @threads THREADS
// @estimate 1 + abs(log2(THREADS / 128.0)) + abs(log2(V / 4.0))    // Lowest is tried first.
$FUNCTION
extern "C" __global__ void __launch_bounds__(THREADS) $NAME(const Io io) {
  const unsigned run = blockIdx.x * THREADS + threadIdx.x;
  // This kernel may start early. Nothing but weights may be touched before this call.
  await_previous_kernel();
  if (run >= RUNS) return;
  const int row = run / (COLUMNS / V), column = run % (COLUMNS / V) * V;
  $RUN
}
