// The check that an item of a batch is not too small for FP16: a block finds the item's peak, and
// stops as soon as the epilogue lets one pass, which as a rule is after the first values.
//
// @matches reduction
// @runtime ROWS LENGTH
// @require COLUMNS == 1 && COMBINE == MAX
// @let THREADS = fixed(LENGTH) ? min(256, 32 * ceil_div(LENGTH, 32)) : 256
// @grid ROWS
// @threads THREADS

extern "C" __global__ void __launch_bounds__(THREADS) peak(const Io io) {
  await_previous_kernel();
  bool small = false;
  for (int first = 0; first < LENGTH; first += THREADS) {
    const float size = io.input(blockIdx.x * LENGTH + op::min(first + (int)threadIdx.x, LENGTH - 1), 0);
    const bool fails = op::isnan(io.epilogue(size, blockIdx.x, 0));
    if (__syncthreads_or(size != 0 && !fails)) return;
    small |= fails;
  }
  if (small) io.store(__int_as_float(0x7fffffff), blockIdx.x, 0);
}
