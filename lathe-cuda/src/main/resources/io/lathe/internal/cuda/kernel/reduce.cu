// Combines each LENGTH consecutive rows into one. A block takes WIDE vectors of V columns, and
// LANES threads share the rows of each vector.
//
// @matches reduction
// @runtime ROWS COLUMNS LENGTH
// @let V = min(8, lowest_bit(COLUMNS))
// @knob WIDE 1..32 doubling
// @knob LANES 1..1024 doubling
// @prefer WIDE < 2 * COLUMNS / V && LANES < 2 * LENGTH
// @let VECTORS = COLUMNS / V
// @let BLOCKS_PER_ROW = ceil_div(VECTORS, WIDE)
// @let BLOCKS = ROWS * BLOCKS_PER_ROW
// @label reduce lanes={LANES} wide={WIDE}
// @grid BLOCKS
// @threads LANES * WIDE
//
// Clock cycles, roughly: the latency of each wave of blocks, plus the time to move the data.
// @let QUEUED = ceil_div(BLOCKS, MULTIPROCESSORS)
// @let LATENCY = 600 * ceil_div(LENGTH, 8 * LANES) + 60 * log2(LANES)
// @estimate ceil_div(QUEUED, min(32, 2048 / (LANES * WIDE))) * LATENCY + QUEUED * LENGTH * (0.4 * WIDE + 0.8)

extern "C" __global__ void __launch_bounds__(LANES * WIDE) reduce(const Io io) {
  __shared__ float partial[V][LANES * WIDE];
  const unsigned row = blockIdx.x / BLOCKS_PER_ROW, lane = threadIdx.x / WIDE;
  const unsigned vector = blockIdx.x % BLOCKS_PER_ROW * WIDE + threadIdx.x % WIDE;
  const unsigned column = op::min(vector, VECTORS - 1u) * V;
  await_previous_kernel();

  float result[V];
  UNROLL for (int i = 0; i < V; i++) result[i] = op::neutral<COMBINE>();
#pragma unroll 8
  for (unsigned r = lane; r < LENGTH; r += LANES) {
    float v[V];
    io.input(v, row * LENGTH + r, column);
    UNROLL for (int i = 0; i < V; i++) result[i] = op::combine<COMBINE>(result[i], v[i]);
  }

  // In each round the upper half of the remaining lanes hands its values to the lower half.
  UNROLL for (unsigned lower = LANES / 2; lower > 0; lower /= 2) {
    if (lane >= lower && lane < 2 * lower) {
      UNROLL for (int i = 0; i < V; i++) partial[i][threadIdx.x] = result[i];
    }
    __syncthreads();
    if (lane < lower) {
      UNROLL for (int i = 0; i < V; i++) {
        result[i] = op::combine<COMBINE>(result[i], partial[i][threadIdx.x + lower * WIDE]);
      }
    }
  }
  if (lane != 0 || vector >= VECTORS) return;
  if (COMBINE == op::MEAN) {
    UNROLL for (int i = 0; i < V; i++) result[i] *= 1.0f / LENGTH;
  }
  io.epilogue(result, row, column);
  io.store(result, row, column);
}
