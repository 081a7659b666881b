// Running sums or products down each column. LANES threads share a column, and take ITEMS rows each
// in every round.
//
// @matches scan
// @runtime BATCH LENGTH ROWS COLUMNS
// @knob LANES 1 32 256 1024
// @let ITEMS = 4
// @prefer LANES == 1 || LANES < LENGTH
// @let THREADS = max(LANES, 256)
// @let WIDE = THREADS / LANES
// @let SERIES = BATCH * COLUMNS
// @let ALONG = fixed(COLUMNS) && COLUMNS == 1  // Whether neighbours in memory belong to one series.
// @grid ceil_div(SERIES, WIDE)
// @threads THREADS
// @let SECTORS = 8.0 / min(8, ALONG ? LANES * ITEMS : WIDE)
// @estimate ceil_div(SERIES * LANES, 2048 * MULTIPROCESSORS) * ceil_div(LENGTH, LANES * ITEMS) * (4 * SECTORS + log2(LANES))

extern "C" __global__ void __launch_bounds__(THREADS) scan(const Io io) {
  __shared__ Value totals[THREADS];
  constexpr unsigned APART = ALONG ? 1 : WIDE;
  constexpr Value NOTHING = COMBINE == op::PRODUCT;
  const unsigned lane = ALONG ? threadIdx.x % LANES : threadIdx.x / WIDE;
  const unsigned series = blockIdx.x * WIDE + (ALONG ? threadIdx.x / LANES : threadIdx.x % WIDE);
  const unsigned top = series / COLUMNS * LENGTH, column = series % COLUMNS;
  await_previous_kernel();

  Value carried = NOTHING;
  for (unsigned start = 0; start < LENGTH; start += LANES * ITEMS) {
    const unsigned first = start + lane * ITEMS;
    Value items[ITEMS], total = NOTHING;
    UNROLL for (int i = 0; i < ITEMS; i++) {
      items[i] = series < SERIES && first + i < LENGTH ? io.value(top + first + i, column) : NOTHING;
      total = op::fold<COMBINE>(total, items[i]);
    }
    Value running = carried;
    if (LANES > 1) {
      // After each round, a lane's total takes in twice as many of the lanes before it.
      for (unsigned back = 1; back <= LANES; back *= 2) {
        __syncthreads();
        totals[threadIdx.x] = total;
        __syncthreads();
        if (lane >= back) total = op::fold<COMBINE>(totals[threadIdx.x - back * APART], total);
      }
      if (lane > 0) running = op::fold<COMBINE>(carried, totals[threadIdx.x - APART]);
      total = totals[threadIdx.x + (LANES - 1 - lane) * APART];
    }
    carried = op::fold<COMBINE>(carried, total);
    UNROLL for (int i = 0; i < ITEMS; i++) {
      const Value next = op::fold<COMBINE>(running, items[i]);
      if (series < SERIES && first + i < LENGTH) io.store(EXCLUSIVE ? running : next, top + first + i, column);
      running = next;
    }
  }
}
