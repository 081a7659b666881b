// A batched product on tensor cores, of any sizes and layouts. Four warps compute a TILE x TILE tile.
// While they multiply one STEP of the depth from shared memory, the next is on its way to registers.
//
// @matches batched_product
// @runtime BATCH M N DEPTH ROWS COLUMNS
// @require NARROWS && CAPABILITY >= 75
// @knob TILE 64 128
// @prefer TILE == 64 || min(M, N) > 64
// @let V_DEPTH = min(8, lowest_bit(DEPTH))
// @let V_N = min(8, lowest_bit(N))
// @let TILES_M = ceil_div(M, TILE)
// @let TILES_N = ceil_div(N, TILE)
// @grid BATCH * TILES_M * TILES_N
// @threads 128
// @estimate ceil_div(BATCH * TILES_M * TILES_N, 2 * MULTIPROCESSORS) * TILE * (DEPTH + 2 * TILE)

constexpr int STEP = 32, SIDE = TILE / 2, PACKETS = TILE * STEP / 8 / 128;
using Eight = Packet<unsigned, 4>;

// A block of HEIGHT x WIDTH halves. The padding spreads a column over the banks.
template <int HEIGHT, int WIDTH>
struct alignas(16) Staged {
  half at[HEIGHT][WIDTH + 8];

  // Reads this thread's share, V neighbours at a time, with zeros beyond the matrix.
  template <int V, typename Read>
  static LATHE_INLINE void fetch(Eight (&share)[PACKETS], int top, int rows, int left, int columns, Read read) {
    UNROLL for (int p = 0; p < PACKETS; p++) {
      const int index = p * 128 + threadIdx.x, row = top + index / (WIDTH / 8), column = left + index % (WIDTH / 8) * 8;
      float eight[8];
      UNROLL for (int i = 0; i < 8; i += V) {
        float v[V] = {};
        if (row < rows && column + i < columns) read(v, row, column + i);
        UNROLL for (int j = 0; j < V; j++) eight[i + j] = v[j];
      }
      share[p] = pack<4, half>(eight);
    }
  }

  LATHE_INLINE void keep(const Eight (&share)[PACKETS]) {
    UNROLL for (int p = 0; p < PACKETS; p++) {
      const int index = p * 128 + threadIdx.x;
      *reinterpret_cast<Eight*>(&at[index / (WIDTH / 8)][index % (WIDTH / 8) * 8]) = share[p];
    }
  }
};

using Left = Staged<TILE, STEP>;
using Right = Staged<TURNED ? TILE : STEP, TURNED ? STEP : TILE>;

extern "C" __global__ void __launch_bounds__(128) batched_mma(const Io io) {
  __shared__ Left left;
  __shared__ Right right;
  __shared__ float results[4][16][SIDE + 1];
  const int batch = blockIdx.x / TILES_N / TILES_M, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int first_m = blockIdx.x / TILES_N % TILES_M * TILE, first_n = blockIdx.x % TILES_N * TILE;
  const int warp_m = warp / 2 * SIDE, warp_n = warp % 2 * SIDE;
  Eight next_left[PACKETS], next_right[PACKETS];
  const auto fetch_step = [&](int k) {
    Left::fetch<V_DEPTH>(next_left, first_m, M, k, DEPTH, [&](float (&v)[V_DEPTH], int m, int d) { io.left(v, batch * M + m, d); });
    if constexpr (TURNED) {
      Right::fetch<V_DEPTH>(next_right, first_n, N, k, DEPTH, [&](float (&v)[V_DEPTH], int n, int d) { io.turned(v, batch * N + n, d); });
    } else {
      Right::fetch<V_N>(next_right, k, DEPTH, first_n, N, [&](float (&v)[V_N], int d, int n) { io.right(v, batch * DEPTH + d, n); });
    }
  };
  await_previous_kernel();

  float sums[SIDE / 16][SIDE / 8][4] = {};
  fetch_step(0);
  for (int first_k = 0; first_k < DEPTH; first_k += STEP) {
    __syncthreads();
    left.keep(next_left), right.keep(next_right);
    __syncthreads();
    if (first_k + STEP < DEPTH) fetch_step(first_k + STEP);
    UNROLL for (int k = 0; k < STEP; k += 16) {
      unsigned a[SIDE / 16][4], b[4];
      UNROLL for (int i = 0; i < SIDE / 16; i++) load_fragments(a[i], &left.at[warp_m + 16 * i + lane % 16][k + lane / 16 * 8]);
      UNROLL for (int j = 0; j < SIDE / 16; j++) {
        if constexpr (TURNED) {
          load_fragments(b, &right.at[warp_n + 16 * j + lane / 16 * 8 + lane % 8][k + lane / 8 % 2 * 8]);
        } else {
          load_transposed_fragments(b, &right.at[k + lane % 16][warp_n + 16 * j + lane / 16 * 8]);
        }
        UNROLL for (int i = 0; i < SIDE / 16; i++) {
          mma<half>(sums[i][2 * j], a[i], b[0], b[1]);
          mma<half>(sums[i][2 * j + 1], a[i], b[2], b[3]);
        }
      }
    }
  }

  // Sixteen rows at a time pass through shared memory, so that each thread stores neighbours.
  UNROLL for (int i = 0; i < SIDE / 16; i++) {
    __syncwarp();
    UNROLL for (int e = 0; e < SIDE / 2; e++) {
      results[warp][lane / 4 + e / 2 % 2 * 8][e / 4 * 8 + lane % 4 * 2 + e % 2] = sums[i][e / 4][e % 4];
    }
    __syncwarp();
    for (int at = lane * V_N; at < 16 * SIDE; at += 32 * V_N) {
      const int m = first_m + warp_m + 16 * i + at / SIDE, n = first_n + warp_n + at % SIDE;
      if (m >= M || n >= N) continue;
      float v[V_N];
      UNROLL for (int j = 0; j < V_N; j++) v[j] = results[warp][at / SIDE][at % SIDE + j];
      io.epilogue(v, batch * M + m, n);
      io.store(v, batch * M + m, n);
    }
  }
}
