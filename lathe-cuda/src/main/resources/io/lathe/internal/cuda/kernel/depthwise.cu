// Depthwise convolution. A thread computes V channels of a TILE_H x TILE_W patch of outputs, and
// reads each input pixel that the patch needs once.
//
// @matches convolution
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @require (HALF || !PLANAR) && GROUPS == C && GROUPS == K
// @knob V 8 4 2
// @let WIDEST = min(HALF ? 8 : 4, lowest_bit(C))
// @require V <= WIDEST && 2 * V >= WIDEST
// @knob TILE_H 1 2 4 7
// @knob TILE_W 1 2 4 7
// @let SPAN_H = (TILE_H - 1) * STRIDE_H + (KERNEL_H - 1) * DILATION_H + 1
// @let SPAN_W = (TILE_W - 1) * STRIDE_W + (KERNEL_W - 1) * DILATION_W + 1
// @let TAPS = KERNEL_H * KERNEL_W
// Registers hold the sums, one row of inputs, and the rows of weights that are in use at once.
// @let REGISTERS = 24 + V * (TILE_H * TILE_W + SPAN_W + min(TILE_H, KERNEL_H) * KERNEL_W)
// @prefer TILE_H <= OUT_H && TILE_W <= OUT_W
// @require REGISTERS <= 200
// @require TAPS * TILE_H * TILE_W * V <= 2400  // All is unrolled, so compiling takes as long.
//
// @let THREADS = 128
// @let TILES_H = ceil_div(OUT_H, TILE_H)
// @let TILES_W = ceil_div(OUT_W, TILE_W)
// @let BLOCKS = ceil_div(N * TILES_H * TILES_W * (C / V), THREADS)
// @label depthwise tile={TILE_H}x{TILE_W} vector={V}
// @grid BLOCKS
// @threads THREADS
// @pointer x = input rows align(V)
// @pointer weights = filter dense order(1, 2, 3, 0)
//
// Clock cycles, roughly: instructions issued, and memory latency that few warps cannot hide.
// @let INSTRUCTIONS = 60 + (TAPS + 6) * TILE_H * TILE_W * V + (SPAN_H * SPAN_W + TAPS) * (8 + V)
// @let QUEUED = ceil_div(BLOCKS, MULTIPROCESSORS)
// @estimate QUEUED * INSTRUCTIONS + ceil_div(QUEUED, 512 / REGISTERS) * (1000 + INSTRUCTIONS)

using Pixel = Packet<unsigned, V * sizeof(Storage) / 4>;

extern "C" __global__ void __launch_bounds__(THREADS) depthwise(const Io io) {
  constexpr unsigned VECTORS = C / V;
  const unsigned index = blockIdx.x * THREADS + threadIdx.x, tile = index / VECTORS;
  const int c = index % VECTORS * V, n = tile / TILES_W / TILES_H;
  const int first_w = tile % TILES_W * TILE_W, first_h = tile / TILES_W % TILES_H * TILE_H;
  const int top = first_h * STRIDE_H - PAD_H, left = first_w * STRIDE_W - PAD_W;
  await_previous_kernel();
  if (n >= N) return;
  const Storage* corner = io.x + (long long)((n * IN_H + top) * IN_W + left) * X_PITCH + c;

  float sum[TILE_H][TILE_W][V] = {};
  UNROLL for (int h = 0; h < SPAN_H; h++) {
    float x[SPAN_W][V];
    UNROLL for (int w = 0; w < SPAN_W; w++) {
      Pixel raw = {};
      if ((unsigned)(top + h) < IN_H && (unsigned)(left + w) < IN_W) {
        raw = *reinterpret_cast<const Pixel*>(corner + (h * IN_W + w) * X_PITCH);
      }
      if constexpr (HALF) {
        unpack<Storage>(x[w], raw);
      } else {
        UNROLL for (int e = 0; e < V; e++) x[w][e] = __int_as_float(raw.at[e]);
      }
    }
    UNROLL for (int i = 0; i < TILE_H; i++) {
      const int below = h - i * STRIDE_H, r = below / DILATION_H;
      if (below < 0 || below % DILATION_H != 0 || r >= KERNEL_H) continue;
      UNROLL for (int s = 0; s < KERNEL_W; s++) {
        float weight[V];
        load<1, V>(weight, io.weights + (r * KERNEL_W + s) * C + c);
        UNROLL for (int j = 0; j < TILE_W; j++) {
          UNROLL for (int e = 0; e < V; e++) {
            sum[i][j][e] = fmaf(x[j * STRIDE_W + s * DILATION_W][e], weight[e], sum[i][j][e]);
          }
        }
      }
    }
  }

  // All epilogues come before any store, so that their loads overlap and the bias is read once.
  UNROLL for (int i = 0; i < TILE_H; i++) {
    UNROLL for (int j = 0; j < TILE_W; j++) {
      const int h = op::min(first_h + i, OUT_H - 1), w = op::min(first_w + j, OUT_W - 1);
      io.epilogue(sum[i][j], (n * OUT_H + h) * OUT_W + w, c);
    }
  }
  UNROLL for (int i = 0; i < TILE_H; i++) {
    UNROLL for (int j = 0; j < TILE_W; j++) {
      const int h = first_h + i, w = first_w + j;
      if ((is_multiple(OUT_H, TILE_H) || h < OUT_H) && (is_multiple(OUT_W, TILE_W) || w < OUT_W)) {
        io.store(sum[i][j], (n * OUT_H + h) * OUT_W + w, c);
      }
    }
  }
}
