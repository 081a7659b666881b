// Finds the real tokens of a mask, as TokenIndex does on the host, in one block with a warp for
// each row. `tokens` gets their number, or 0 if packing cannot express the mask, as early as it can. The text before
// this gives the type Mask, the mark REAL, and has_real_tokens(row, length).

// A warp reads so many runs of 32 marks at once, as one read after the other would take most of the time.
constexpr int RUNS = 16;

LATHE_INLINE void read_marks(float (&marks)[RUNS], const Mask* row, int first, int length) {
  UNROLL for (int run = 0; run < RUNS; run++) marks[run] = mark_at(row, op::min(first + 32 * run, length - 1));
  UNROLL for (int run = 0; run < RUNS; run++) marks[run] = first + 32 * run < length ? marks[run] : 1 - REAL;
}

extern "C" __global__ void __launch_bounds__(1024)
token_index(const Mask* mask, long long batch_, long long length_, int* rows, int* offsets, int* places, volatile int* tokens) {
  const int batch = (int)batch_, length = (int)length_, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  bool refused = false;
  for (int b = warp; b < batch; b += 32) {
    int count = 0;
    for (int first = 0; first < length; first += 32 * RUNS) {
      float marks[RUNS];
      read_marks(marks, mask + b * length, first + lane, length);
      UNROLL for (int run = 0; run < RUNS; run++) count += marks[run] == REAL, refused |= marks[run] != 0 && marks[run] != 1;
    }
    UNROLL for (int step = 16; step > 0; step /= 2) count += __shfl_xor_sync(0xffffffff, count, step);
    refused |= count == 0 || !has_real_tokens(mask + b * length, length);
    if (lane == 0) offsets[b + 1] = count;
  }
  refused = __syncthreads_or(refused);

  if (warp == 0) {
    int before = 0;
    for (int first = 0; first < batch; first += 32) {
      int sum = first + lane < batch ? offsets[first + lane + 1] : 0;
      UNROLL for (int step = 1; step < 32; step *= 2) {
        const int lower = __shfl_up_sync(0xffffffff, sum, step);
        if (lane >= step) sum += lower;
      }
      if (first + lane < batch) offsets[first + lane + 1] = before + sum;
      before += __shfl_sync(0xffffffff, sum, 31);
    }
    if (lane == 0) offsets[0] = 0, *tokens = refused ? 0 : before;
  }
  __syncthreads();

  for (int b = warp; b < batch; b += 32) {
    int next = offsets[b];
    for (int first = 0; first < length; first += 32 * RUNS) {
      float marks[RUNS];
      read_marks(marks, mask + b * length, first + lane, length);
      UNROLL for (int run = 0; run < RUNS; run++) {
        const int i = first + 32 * run + lane;
        const bool real = marks[run] == REAL;
        const unsigned reals = __ballot_sync(0xffffffff, real);
        const int place = next + __popc(reals & ((1u << lane) - 1));
        if (real) rows[place] = b * length + i;
        if (i < length) places[b * length + i] = real ? place : -1;
        next += __popc(reals);
      }
    }
  }
}
