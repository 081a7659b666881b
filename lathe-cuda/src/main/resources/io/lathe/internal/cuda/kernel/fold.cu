// Combines each LENGTH consecutive rows into one, in any type, or finds the POSITION of their extreme.
// LANES threads share each result.
//
// @matches fold
// @runtime ROWS COLUMNS LENGTH
// @knob LANES 1 8 32 256 1024
// @prefer LANES < 4 * LENGTH
// @let THREADS = max(LANES, 256)
// @let WIDE = THREADS / LANES
// @let RESULTS = ROWS * COLUMNS
// @let ALONG = fixed(COLUMNS) && COLUMNS == 1  // Whether neighbours in memory belong to one result.
// @grid ceil_div(RESULTS, WIDE)
// @threads THREADS
// @let SECTORS = 8.0 / min(8, ALONG ? LANES : WIDE)
// @estimate ceil_div(RESULTS * LANES, 2048 * MULTIPROCESSORS) * (ceil_div(LENGTH, LANES) + 2 * log2(LANES)) * SECTORS

// What a thread has found. Its position is -1 if it has seen nothing.
struct Found {
  Value value;
  int at;
};

// As in a loop that compares each value with the best so far, a NaN wins only in the first place.
LATHE_INLINE bool beats(Found a, Found b) {
  if (a.value != a.value || b.value != b.value) return a.value != a.value ? a.at == 0 : b.at != 0;
  if (a.value == b.value) return LAST ? a.at > b.at : a.at < b.at;
  return COMBINE == op::MAX ? a.value > b.value : a.value < b.value;
}

LATHE_INLINE Found join(Found a, Found b) {
  if (a.at < 0 || b.at < 0) return a.at < 0 ? b : a;
  if (POSITION) return beats(a, b) ? a : b;
  return {op::fold<COMBINE>(a.value, b.value), 0};
}

extern "C" __global__ void __launch_bounds__(THREADS) fold(const Io io) {
  __shared__ Found partial[THREADS];
  const unsigned lane = ALONG ? threadIdx.x % LANES : threadIdx.x / WIDE;
  const unsigned index = blockIdx.x * WIDE + (ALONG ? threadIdx.x / LANES : threadIdx.x % WIDE);
  const unsigned row = index / COLUMNS, column = index % COLUMNS;
  await_previous_kernel();

  Found found = {0, -1};
  if (index < RESULTS) {
#pragma unroll 8
    for (unsigned r = lane; r < LENGTH; r += LANES) found = join(found, {io.value(row * LENGTH + r, column), (int)r});
  }
  for (unsigned lower = LANES / 2; lower > 0; lower /= 2) {
    if (lane >= lower && lane < 2 * lower) partial[threadIdx.x] = found;
    __syncthreads();
    if (lane < lower) found = join(found, partial[threadIdx.x + lower * (ALONG ? 1 : WIDE)]);
  }
  if (lane != 0 || index >= RESULTS) return;
  const int at[1] = {found.at};
  POSITION ? io.store(at, row, column) : io.store(found.value, row, column);
}
