// @knob LANES 1..32 doubling       // Neighbouring threads that share one row.
// @knob THREADS 64..512 doubling
// @require LANES < 2 * COLUMNS
// @grid ceil_div(ROWS * LANES, THREADS)
// @threads THREADS
// @estimate 1 + abs(log2(THREADS / 128.0)) + abs(log2(LANES / 32.0))    // Lowest is tried first.
$FUNCTION
extern "C" __global__ void __launch_bounds__(THREADS) $NAME(const Io io) {
  const int row = blockIdx.x * (THREADS / LANES) + threadIdx.x / LANES;
  // This kernel may start early. Nothing but weights may be touched before this call.
  await_previous_kernel();
  // combine_lanes needs the whole warp, so threads past the last row compute that row again.
  compute(io, op::min(row, ROWS - 1), threadIdx.x % LANES);
}
