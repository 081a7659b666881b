// LayerNorm, or without CENTERED RMSNorm, short of its scale and bias, which are in the epilogue.
// LANES threads hold one row in FP32 registers, so the input hook runs once for each value.
//
// @matches normalization
// @runtime ROWS
// @let V = min(8, lowest_bit(COLUMNS))
// @knob LANES 1..512 doubling
// @require COLUMNS <= 64 * LANES
// @let THREADS = LANES > 32 ? LANES : 128
// @label normalize lanes={LANES}
// @grid ceil_div(ROWS * LANES, THREADS)
// @threads THREADS
//
// With few rows only latency counts; with many, a thread should have several loads in flight.
// @estimate 2 + abs(log2(LANES * (ROWS < 8 * MULTIPROCESSORS ? 8.0 : 24.0) / COLUMNS))

// Returns the mean over the row. Several warps share a row only when it is alone in its block.
template <int ROUND>
__device__ __forceinline__ float row_mean(float share) {
  float sum = op::combine_lanes<op::SUM, (LANES < 32 ? LANES : 32)>(share);
  if constexpr (LANES > 32) {
    __shared__ float warps[ceil_div(LANES, 32)];
    if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = sum;
    __syncthreads();
    sum = 0;
    UNROLL for (int i = 0; i < LANES / 32; i++) sum += warps[i];
  }
  return sum / COLUMNS;
}

extern "C" __global__ void __launch_bounds__(THREADS) normalize(const Io io) {
  constexpr int VECTORS = COLUMNS / V, PER_THREAD = ceil_div(VECTORS, LANES);
  const int wanted = blockIdx.x * (THREADS / LANES) + threadIdx.x / LANES, row = op::min(wanted, ROWS - 1);
  const int lane = threadIdx.x % LANES;
  const auto owns = [&](int i) { return VECTORS % LANES == 0 || i * LANES + lane < VECTORS; };
  const auto column = [&](int i) { return (owns(i) ? i * LANES + lane : 0) * V; };
  if (threadIdx.x == 0) io.upcoming.prefetch();
  await_previous_kernel();

  float v[PER_THREAD][V], sum = 0, squares = 0;
  UNROLL for (int i = 0; i < PER_THREAD; i++) {
    io.input(v[i], row, column(i));
    UNROLL for (int e = 0; e < V; e++) sum += owns(i) ? v[i][e] : 0.0f;
  }
  const float mean = CENTERED ? row_mean<0>(sum) : 0.0f;
  UNROLL for (int i = 0; i < PER_THREAD; i++) {
    UNROLL for (int e = 0; e < V; e++) {
      v[i][e] -= mean;
      squares += owns(i) ? v[i][e] * v[i][e] : 0.0f;
    }
  }
  const float scale = 1.0f / sqrtf(row_mean<1>(squares) + EPSILON);
  UNROLL for (int i = 0; i < PER_THREAD; i++) {
    UNROLL for (int e = 0; e < V; e++) v[i][e] *= scale;
    io.epilogue(v[i], row, column(i));
  }
  UNROLL for (int i = 0; i < PER_THREAD; i++) {
    if (owns(i) && wanted < ROWS) io.store(v[i], row, column(i));
  }
}
