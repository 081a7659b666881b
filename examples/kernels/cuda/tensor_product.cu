// A batched product on tensor cores. A block computes a TILE_M x TILE_N tile of one matrix: it
// stages STEP of the depth at a time in shared memory, as FP16, and sums in FP32 registers.
//
// @matches batched_product
// @require CAPABILITY >= 75
// @knob TILE_M 64 128
// @knob TILE_N 64 128
// @knob STEP 32 64
// @knob WARPS_M 2 4
// @require M % TILE_M == 0 && N % TILE_N == 0 && DEPTH % STEP == 0
// @let THREADS = 32 * WARPS_M * 2
// @let PITCH_A = STEP + 8      // The padding spreads a column over the banks of shared memory.
// @let PITCH_B = TILE_N + 8
// @grid N / TILE_N, M / TILE_M, BATCH
// @threads THREADS
// @shared 2 * (TILE_M * PITCH_A + STEP * PITCH_B)

// Writes 8 values to shared memory as halves, in one access.
LATHE_INLINE void stage(half* to, const float (&v)[8]) {
  *reinterpret_cast<Packet<unsigned, 4>*>(to) = pack<4>(v);
}

extern "C" __global__ void __launch_bounds__(THREADS) tensor_product(const Io io) {
  // Each warp owns WARP_M x WARP_N of the tile, as fragments of 16 x 8.
  constexpr int WARP_M = TILE_M / WARPS_M, WARP_N = TILE_N / 2;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int warp_m = warp / 2 * WARP_M, warp_n = warp % 2 * WARP_N;
  const int batch = blockIdx.z, first_row = batch * M + blockIdx.y * TILE_M;
  const int first_column = blockIdx.x * TILE_N;
  half* a = dynamic_shared();
  half* b = a + TILE_M * PITCH_A;
  await_previous_kernel();

  float sum[WARP_M / 16][WARP_N / 8][4] = {};
  for (int first_k = 0; first_k < DEPTH; first_k += STEP) {
    UNROLL for (int pass = 0; pass < TILE_M * STEP / 8 / THREADS; pass++) {
      const int at = (pass * THREADS + threadIdx.x) * 8, m = at / STEP, k = at % STEP;
      float v[8];
      io.left(v, first_row + m, first_k + k);
      stage(a + m * PITCH_A + k, v);
    }
    UNROLL for (int pass = 0; pass < STEP * TILE_N / 8 / THREADS; pass++) {
      const int at = (pass * THREADS + threadIdx.x) * 8, k = at / TILE_N, n = at % TILE_N;
      float v[8];
      io.right(v, batch * DEPTH + first_k + k, first_column + n);
      stage(b + k * PITCH_B + n, v);
    }
    __syncthreads();
    UNROLL for (int k = 0; k < STEP; k += 16) {
      unsigned left[WARP_M / 16][4], right[4];
      UNROLL for (int i = 0; i < WARP_M / 16; i++) {
        load_fragments(left[i], a + (warp_m + 16 * i + lane % 16) * PITCH_A + k + lane / 16 * 8);
      }
      UNROLL for (int j = 0; j < WARP_N / 8; j += 2) {
        load_transposed_fragments(right, b + (k + lane % 16) * PITCH_B + warp_n + 8 * j + lane / 16 * 8);
        UNROLL for (int i = 0; i < WARP_M / 16; i++) {
          mma(sum[i][j], left[i], right[0], right[1]);
          mma(sum[i][j + 1], left[i], right[2], right[3]);
        }
      }
    }
    __syncthreads();
  }

  // Of each fragment a lane holds two neighbours in one row, and two more 8 rows down.
  UNROLL for (int i = 0; i < WARP_M / 16; i++) {
    UNROLL for (int j = 0; j < WARP_N / 8; j++) {
      UNROLL for (int lower = 0; lower < 2; lower++) {
        const int row = first_row + warp_m + 16 * i + 8 * lower + lane / 4;
        const int column = first_column + warp_n + 8 * j + lane % 4 * 2;
        float v[2] = {sum[i][j][2 * lower], sum[i][j][2 * lower + 1]};
        io.epilogue(v, row, column);
        io.store(v, row, column);
      }
    }
  }
}
