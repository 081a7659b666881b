// Two products through a narrow layer, as in a squeeze-excite gate. Each block computes the whole
// narrow layer of one row, a warp for each UNITS of it, and then its own part of the outputs, LANES
// threads for each. All weights are in registers before the previous kernel has ended.
//
// @matches convolution
// @merges project
// @runtime N ROWS
// @require PROJECT && POINTWISE && ROWS == N && GROUPS == 1 && CONSTANT_FILTER && C % 8 == 0 && K <= 256
// @prefer ROWS <= 256
// @knob UNITS 1 2 3 4 6 8
// @knob LANES 1..16 doubling
// @let WARPS = ceil_div(K, UNITS)
// @let THREADS = 32 * WARPS
// @let RUNS = ceil_div(C, 256)  // of 8 inputs, for each lane
// @let TERMS = ceil_div(K, LANES)
// @let PARTS = ceil_div(PROJECT_K * LANES, THREADS)
// @let REGISTERS = 24 + 4 * UNITS * RUNS + TERMS
// @require WARPS <= 32 && LANES <= K && REGISTERS <= min(200, 512 / ceil_div(WARPS, 4))
// @label gate units={UNITS} lanes={LANES}
// @grid ROWS * PARTS
// @threads THREADS
// @pointer first = filter dense
// @pointer second = project_filter dense order(3, 1, 2, 0)
//
// Clock cycles, roughly: the latencies in turn, and the weights that pass through a multiprocessor.
// @let QUEUED = ceil_div(ROWS * PARTS, MULTIPROCESSORS)
// @estimate 2500 + UNITS * (40 * RUNS + 60) + 12 * TERMS + QUEUED * (K * C / 40.0 + 2 * WARPS * TERMS)

extern "C" __global__ void __launch_bounds__(THREADS) gate(const Io io) {
  __shared__ float narrow[TERMS * LANES > WARPS * UNITS ? TERMS * LANES : WARPS * UNITS];
  const int row = blockIdx.x / PARTS, lane = threadIdx.x % 32, first_unit = threadIdx.x / 32 * UNITS;
  const int wanted = (blockIdx.x % PARTS * THREADS + threadIdx.x) / LANES, output = op::min(wanted, PROJECT_K - 1);
  const int share = threadIdx.x % LANES;

  Packet<unsigned, 4> first[UNITS][RUNS];
  Storage second[TERMS];
  UNROLL for (int i = 0; i < UNITS * RUNS; i++) {
    const int at = op::min(first_unit + i / RUNS, K - 1) * C + op::min(i % RUNS * 256 + 8 * lane, C - 8);
    first[i / RUNS][i % RUNS] = *reinterpret_cast<const Packet<unsigned, 4>*>(io.first + at);
  }
  UNROLL for (int i = 0; i < TERMS; i++) second[i] = io.second[op::min(i * LANES + share, K - 1) * PROJECT_K + output];
  await_previous_kernel();

  // The dry runs bring the biases into L1 while the inputs are on their way.
  const int unit = op::min(first_unit + lane % UNITS, K - 1);
  const float dry = io.epilogue(0.0f, row, unit) + io.project_epilogue(0.0f, row, output);
  float sums[UNITS] = {};
  UNROLL for (int r = 0; r < RUNS; r++) {
    float x[8], w[8];
    io.input(x, row, op::min(256 * r + 8 * lane, C - 8));
    UNROLL for (int u = 0; u < UNITS; u++) {
      unpack<Storage>(w, first[u][r]);
      float sum = sums[u];
      UNROLL for (int e = 0; e < 8; e++) sum = fmaf(x[e], w[e], sum);
      if (256 * r + 8 * lane < C) sums[u] = sum;
    }
  }
  insist_on(dry);
  float own = 0;
  UNROLL for (int u = 0; u < UNITS; u++) {
    const float sum = op::combine_lanes<op::SUM, 32>(sums[u]);
    if (lane == u) own = sum;
  }
  if (lane < UNITS) narrow[first_unit + lane] = io.epilogue(own, row, unit);
  __syncthreads();

  float sum = 0;
  UNROLL for (int i = 0; i < TERMS; i++) {
    if (K % LANES == 0 || i * LANES + share < K) sum = fmaf(narrow[i * LANES + share], to_float(second[i]), sum);
  }
  sum = op::combine_lanes<op::SUM, LANES>(sum);
  if (share == 0 && wanted < PROJECT_K) io.store(io.project_epilogue(sum, row, output), row, output);
}
