// A convolution or product so small that only latency counts, as at batch 1. Nothing is staged: the
// WARPS_K warps that share a tile's depth load all their weights into registers while the previous
// kernel still runs, then all their inputs at once, and add their sums up in shared memory. The
// weights are the left operand, so a tile is FRAGMENTS x 16 channels by TILES x 8 pixels.
// With NORM a block first normalizes its rows, which it has whole.
//
// @matches convolution
// @merges norm
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @require HALF && GROUPS == 1 && CONSTANT_FILTER && C % 8 == 0 && K % 4 == 0 && (!NORM || POINTWISE)
// @let DEPTH = KERNEL_H * KERNEL_W * C
// @knob FRAGMENTS 1 2 3 4
// @knob TILES 1 2 4 7
// @knob WARPS_N 1 2 4
// @knob WARPS_K 1 2 3 4 6 8 9 12 16
// @let STEPS = ceil_div(DEPTH, 32 * WARPS_K)  // of 32, for each warp
// @let BLOCK_M = 8 * TILES
// @let BLOCK_N = 16 * FRAGMENTS * WARPS_N
// @let THREADS = 32 * WARPS_N * WARPS_K
// @let BLOCKS = ceil_div(ROWS, BLOCK_M) * ceil_div(K, BLOCK_N)
// @let REGISTERS = 32 + STEPS * (8 * FRAGMENTS + (NORM ? 12 : 4) * TILES) + 4 * FRAGMENTS * TILES
// @require THREADS <= 512 && THREADS >= 64 && REGISTERS <= min(224, 65536 / 128 / ceil_div(THREADS, 128))
// @prefer BLOCK_M < ROWS + 8
// @require BLOCK_N < K + 16 && (WARPS_K == 1 || 4 * STEPS * WARPS_K * 32 <= 5 * DEPTH + 64)
// @require !NORM || DEPTH % (32 * WARPS_K) == 0
// @let RESIDENT = min(65536 / (THREADS * REGISTERS), 16)
// @let QUEUED = ceil_div(BLOCKS, MULTIPROCESSORS)
// @prefer QUEUED <= 2 * RESIDENT && QUEUED <= 8
// @let PITCH = BLOCK_N + 4
// @require WARPS_K * BLOCK_M * (4 * PITCH + 8 * NORM) <= MAX_SHARED  // With the static part of the norm.
//
// @label latency_gemm fragments={FRAGMENTS} tiles={TILES} warps={WARPS_N}x{WARPS_K}
// @grid BLOCKS
// @threads THREADS
// @shared 4 * WARPS_K * BLOCK_M * PITCH
// @pointer x = input rows align(8) raw
// @pointer weights = filter dense
//
// Clock cycles, roughly: the latencies in turn, and the bytes that pass through a multiprocessor.
// @let LOADED = 2.0 * DEPTH * (BLOCK_M * WARPS_N * (1 + 2 * PROLOGUE + 3 * NORM) + 0.5 * BLOCK_N) / 50
// @let ADDED = WARPS_K * BLOCK_M * BLOCK_N / 16.0
// @let SERIAL = STEPS * (40 + 16 * FRAGMENTS * TILES + 40 * TILES * (PROLOGUE + 2 * NORM)) + 150 * ceil_div(BLOCK_M * BLOCK_N, 4 * THREADS)
// @estimate 1500 + ceil_div(QUEUED, RESIDENT) * (1200 + SERIAL) + QUEUED * (LOADED + ADDED)

// Eight neighbours along the depth. Both operands hand them to the products in the same order.
using Run = Packet<unsigned, 4>;

// Where a lane's run of a step starts.
__device__ __forceinline__ unsigned depth_at(int step) {
  return (step * WARPS_K + threadIdx.x / 32 % WARPS_K) * 32 + threadIdx.x % 4 * 8;
}

__device__ __forceinline__ bool in_depth(unsigned k) { return 32 * STEPS * WARPS_K == DEPTH || k < DEPTH; }

// Finds the input that output pixel m multiplies at a depth. Returns false where that is padding.
__device__ __forceinline__ bool locate(unsigned m, unsigned k, int& at, int& c) {
  const unsigned tap = DEPTH == C ? 0 : k / C;
  const int h = (int)(m / OUT_W % OUT_H * STRIDE_H + tap / KERNEL_W * DILATION_H) - PAD_H;
  const int w = (int)(m % OUT_W * STRIDE_W + tap % KERNEL_W * DILATION_W) - PAD_W;
  const bool valid = in_depth(k) && (is_multiple(ROWS, BLOCK_M) || m < ROWS) && (POINTWISE || ((unsigned)h < IN_H && (unsigned)w < IN_W));
  at = !valid ? 0 : POINTWISE ? m : ((int)(m / OUT_W / OUT_H) * IN_H + h) * IN_W + w;
  c = in_depth(k) ? k - tap * C : 0;
  return valid;
}

// Each warp finds the mean and the squares around it for its part of a row, so that one barrier
// does, and no large squares are subtracted. Each run is also written out, by one of the blocks.
__device__ __forceinline__ void normalize(const Io& io, Run (&x)[STEPS][TILES], int first_m) {
  __shared__ Packet<float, 2> parts[WARPS_K][BLOCK_M];
  const int row = threadIdx.x % 32 / 4, warp = threadIdx.x / 32;
  float v[TILES][STEPS][8];
  UNROLL for (int t = 0; t < TILES; t++) {
    float sum = 0, squares = 0;
    UNROLL for (int s = 0; s < STEPS; s++) unpack<Storage>(v[t][s], x[s][t]);
    UNROLL for (int i = 0; i < 8 * STEPS; i++) sum += v[t][i / 8][i % 8];
    const float mean = NORM_CENTERED ? op::combine_lanes<op::SUM, 4>(sum) / (32 * STEPS) : 0.0f;
    UNROLL for (int i = 0; i < 8 * STEPS; i++) squares += (v[t][i / 8][i % 8] - mean) * (v[t][i / 8][i % 8] - mean);
    squares = op::combine_lanes<op::SUM, 4>(squares);
    if (warp < WARPS_K && threadIdx.x % 4 == 0) parts[warp][8 * t + row] = {mean, squares};
  }
  __syncthreads();
  UNROLL for (int t = 0; t < TILES; t++) {
    float mean = 0, squares = 0;
    UNROLL for (int i = 0; i < WARPS_K; i++) mean += parts[i][8 * t + row].at[0] * (1.0f / WARPS_K);
    UNROLL for (int i = 0; i < WARPS_K; i++) {
      const Packet<float, 2> part = parts[i][8 * t + row];
      squares += part.at[1] + 32 * STEPS * (part.at[0] - mean) * (part.at[0] - mean);
    }
    const float scale = rsqrtf(op::nan_if_infinite(squares) * (1.0f / DEPTH) + NORM_EPSILON);
    UNROLL for (int s = 0; s < STEPS; s++) {
      UNROLL for (int e = 0; e < 8; e++) v[t][s][e] = (v[t][s][e] - mean) * scale;
      io.norm_epilogue(v[t][s], op::min(first_m + 8 * t + row, ROWS - 1), depth_at(s));
      x[s][t] = pack<4, Storage>(v[t][s]);
    }
  }
  constexpr unsigned BLOCKS_N = ceil_div(K, BLOCK_N);
  UNROLL for (int i = 0; i < STEPS * TILES; i++) {
    const int m = first_m + 8 * (i % TILES) + row;
    if (warp < WARPS_K && i % BLOCKS_N == blockIdx.x % BLOCKS_N && m < ROWS) io.keep(v[i % TILES][i / TILES], m, depth_at(i / TILES));
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) latency_gemm(const Io io) {
  constexpr unsigned BLOCKS_N = ceil_div(K, BLOCK_N), VECTORS = BLOCK_N / 4, PASSES = ceil_div(BLOCK_M * VECTORS, THREADS);
  const int first_m = blockIdx.x / BLOCKS_N * BLOCK_M, first_n = blockIdx.x % BLOCKS_N * BLOCK_N;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32, warp_n = warp / WARPS_K * 16 * FRAGMENTS;

  Run w[STEPS][2 * FRAGMENTS] = {};
  UNROLL for (int s = 0; s < STEPS; s++) {
    UNROLL for (int i = 0; i < 2 * FRAGMENTS; i++) {
      const int n = first_n + warp_n + 8 * i + lane / 4;
      if (in_depth(depth_at(s)) && (K % BLOCK_N == 0 || n < K)) w[s][i] = *reinterpret_cast<const Run*>(io.weights + (n * DEPTH + depth_at(s)));
    }
  }
  if (threadIdx.x == 0) io.upcoming.prefetch();
  await_previous_kernel();

  Run x[STEPS][TILES] = {};
  UNROLL for (int i = 0; i < STEPS * TILES; i++) {
    int at, c;
    if (locate(first_m + 8 * (i % TILES) + lane / 4, depth_at(i / TILES), at, c)) {
      x[i / TILES][i % TILES] = *reinterpret_cast<const Run*>(io.x + (at * X_PITCH + c));
    }
  }
  // A dry run brings what the later hooks read into L1, while the inputs are on their way.
  float dry[4] = {}, dry_norm[STEPS][8] = {}, total = 0;
  io.epilogue(dry, op::min(first_m + (int)(threadIdx.x / VECTORS), ROWS - 1), op::min(first_n + (int)(threadIdx.x % VECTORS * 4), K - 4));
  UNROLL for (int s = 0; NORM && s < STEPS; s++) io.norm_epilogue(dry_norm[s], first_m, depth_at(s)), total += dry_norm[s][0];
  UNROLL for (int i = 0; X_HAS_PROLOGUE && i < STEPS * TILES; i++) {
    int at, c;
    float v[8];
    const bool valid = locate(first_m + 8 * (i % TILES) + lane / 4, depth_at(i / TILES), at, c);
    unpack<Storage>(v, x[i / TILES][i % TILES]);
    io.prologue(v, at, c);
    if (valid) x[i / TILES][i % TILES] = pack<4, Storage>(v);
  }
  insist_on(total + dry[0]);
  if constexpr (NORM) normalize(io, x, first_m);

  float sum[FRAGMENTS][TILES][4] = {};
  UNROLL for (int i = 0; i < 2 * STEPS; i++) {
    const int s = i / 2, e = i % 2 * 2;
    UNROLL for (int f = 0; f < FRAGMENTS; f++) {
      const unsigned a[4] = {w[s][2 * f].at[e], w[s][2 * f + 1].at[e], w[s][2 * f].at[e + 1], w[s][2 * f + 1].at[e + 1]};
      UNROLL for (int t = 0; t < TILES; t++) mma<Storage>(sum[f][t], a, x[s][t].at[e], x[s][t].at[e + 1]);
    }
  }
  float* const partials = dynamic_shared<float>();
  float* const own = partials + (warp % WARPS_K * BLOCK_M + lane % 4 * 2) * PITCH + warp_n + lane / 4;
  UNROLL for (int i = 0; i < 4 * FRAGMENTS * TILES; i++) {
    const int f = i / 4 / TILES, t = i / 4 % TILES;
    own[(8 * t + i % 2) * PITCH + 16 * f + i % 4 / 2 * 8] = sum[f][t][i % 4];
  }
  __syncthreads();

  float v[PASSES][4] = {};
  UNROLL for (unsigned pass = 0; pass < PASSES; pass++) {
    const unsigned at = pass * THREADS + threadIdx.x, m = at / VECTORS, n = at % VECTORS * 4;
    if (m >= BLOCK_M) break;
    UNROLL for (int i = 0; i < WARPS_K; i++) {
      float part[4];
      load<1, 4>(part, partials + (i * BLOCK_M + m) * PITCH + n);
      UNROLL for (int e = 0; e < 4; e++) v[pass][e] += part[e];
    }
    io.epilogue(v[pass], op::min(first_m + (int)m, ROWS - 1), op::min(first_n + (int)n, K - 4));
  }
  UNROLL for (unsigned pass = 0; pass < PASSES; pass++) {
    const unsigned at = pass * THREADS + threadIdx.x, m = at / VECTORS, n = at % VECTORS * 4;
    if (m < BLOCK_M && first_m + m < ROWS && first_n + n < K) io.store(v[pass], first_m + m, first_n + n);
  }
}
