// A convolution over at most four input channels, on tensor cores: a network's first layer.
// A block reads its patch of the image in whatever type and layout the caller has it, and keeps it
// in shared memory as four halves a pixel; one mma then covers four taps. Each warp computes
// FRAGMENTS rows of 16 output pixels, for all K channels. With POOL those stay in shared memory,
// and the block writes the maxima of the windows that lie wholly among them.
//
// @matches convolution
// @merges pool
// @runtime N ROWS IN_H IN_W OUT_H OUT_W POOL_ROWS POOL_OUT_H POOL_OUT_W
// @require !POOL || (POOL_COMBINE == POOL_MAX && POOL_DILATION_H * POOL_DILATION_W == 1 && POOL_KERNEL_W <= 4)
// @let TAPS = KERNEL_H * KERNEL_W
// @require HALF && GROUPS == 1 && C <= 4 && K % 8 == 0 && TAPS <= 121
// @prefer OUT_H > 1
// @knob FRAGMENTS 2 4 1
// @knob WARPS 4 8 2
// @let THREADS = 32 * WARPS
// @let TILES = ceil_div(K, 32) * 4  // of 8 channels
// @let TILE_H = WARPS * FRAGMENTS
// @let SPAN_H = (TILE_H - 1) * STRIDE_H + (KERNEL_H - 1) * DILATION_H + 1
// @let SPAN_W = 15 * STRIDE_W + (KERNEL_W - 1) * DILATION_W + 1
// @require 4 * FRAGMENTS * TILES <= 128 && SPAN_H * SPAN_W <= 4096
// @require TILE_H >= POOL_KERNEL_H && POOL_KERNEL_H <= 4
// @let WRITTEN_H = POOL ? (TILE_H - POOL_KERNEL_H) / POOL_STRIDE_H + 1 : TILE_H
// @let WRITTEN_W = POOL ? (16 - POOL_KERNEL_W) / POOL_STRIDE_W + 1 : 16
// @let TILES_H = ceil_div(POOL ? POOL_OUT_H : OUT_H, WRITTEN_H)
// @let TILES_W = ceil_div(POOL ? POOL_OUT_W : OUT_W, WRITTEN_W)
// @let KEPT_ROW = 8 * TILES + 8
// @let SHARED = POOL ? 2 * TILE_H * 16 * KEPT_ROW : 0
// @require SHARED + 8 * (SPAN_H * SPAN_W + THREADS) <= MAX_SHARED
// @label first_conv warps={WARPS} rows={FRAGMENTS}
// @grid N * TILES_H * TILES_W
// @threads THREADS
// @shared SHARED
//
// The weights lie as lanes read them: step, pair of tiles, lane, tile of the pair, input channel.
// @let LANE = I / 8 % 32
// @let TILE = I / 256 % (TILES / 2) * 2 + I / 4 % 2
// @let TAP = I / (128 * TILES) * 4 + LANE % 4
// @let CHANNEL = TILE / 4 * 32 + LANE / 8 * 8 + TILE % 4 * 2 + LANE / 4 % 2  // as in channel_at
// @pack weights[ceil_div(TAPS, 4) * TILES * 128] = filter(CHANNEL, TAP / KERNEL_W, TAP % KERNEL_W, I % 4)
#include "accumulators.cuh"

using Pixel = Packet<unsigned, 2>;

// Pools the block's results, whose corner is that of the window of output (first_h, first_w).
__device__ __forceinline__ void write_maxima(const Io& io, const float (&sum)[FRAGMENTS][TILES][4], int n, int first_h, int first_w) {
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  UNROLL for (int i = 0; i < 2 * FRAGMENTS; i++) {
    const int down = warp * FRAGMENTS + i / 2, right = i % 2 * 8 + lane / 4;
    const int h = first_h * POOL_STRIDE_H - POOL_PAD_H + down, w = first_w * POOL_STRIDE_W - POOL_PAD_W + right;
    const bool inside = (unsigned)h < OUT_H && (unsigned)w < OUT_W;
    UNROLL for (int g = 0; g < TILES / 4; g++) {
      float v[8];
      UNROLL for (int e = 0; e < 8; e++) v[e] = sum[i / 2][4 * g + e / 2][i % 2 * 2 + e % 2];
      io.epilogue(v, inside ? (n * OUT_H + h) * OUT_W + w : 0, op::min(32 * g + lane % 4 * 8, K - 8));
      Packet<unsigned, 4> words = pack<4, Storage>(v);
      UNROLL for (int e = 0; e < 4; e++) words.at[e] = inside ? words.at[e] : lowest_halves<Storage>;
      *reinterpret_cast<Packet<unsigned, 4>*>(dynamic_shared<Storage>() + (16 * down + right) * KEPT_ROW + 32 * g + lane % 4 * 8) = words;
    }
  }
  __syncthreads();
  for (unsigned at = threadIdx.x; at < WRITTEN_H * WRITTEN_W * (K / 8); at += THREADS) {
    const int channel = at % (K / 8) * 8, right = at / (K / 8) % WRITTEN_W, down = at / (K / 8) / WRITTEN_W;
    const Storage* corner = dynamic_shared<Storage>() + (16 * down * POOL_STRIDE_H + right * POOL_STRIDE_W) * KEPT_ROW + channel;
    Packet<unsigned, 4> largest = *reinterpret_cast<const Packet<unsigned, 4>*>(corner);
    UNROLL for (int r = 0; r < POOL_KERNEL_H; r++) {
      UNROLL for (int s = r == 0; s < POOL_KERNEL_W; s++) {
        const auto words = *reinterpret_cast<const Packet<unsigned, 4>*>(corner + (16 * r + s) * KEPT_ROW);
        UNROLL for (int e = 0; e < 4; e++) largest.at[e] = max_halves<Storage>(largest.at[e], words.at[e]);
      }
    }
    if (first_h + down >= POOL_OUT_H || first_w + right >= POOL_OUT_W) continue;
    const int row = (n * POOL_OUT_H + first_h + down) * POOL_OUT_W + first_w + right;
    float v[8];
    unpack<Storage>(v, largest);
    io.pool_epilogue(v, row, channel);
    io.store(v, row, channel);
  }
}

extern "C" __global__ void __launch_bounds__(32 * WARPS) first_conv(const Io io) {
  constexpr int PER_THREAD = ceil_div(SPAN_H * SPAN_W, THREADS);
  __shared__ Pixel patch[PER_THREAD * THREADS];
  const int n = blockIdx.x / TILES_W / TILES_H, lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int written_h = blockIdx.x / TILES_W % TILES_H * WRITTEN_H, written_w = blockIdx.x % TILES_W * WRITTEN_W;
  const int first_h = POOL ? written_h * POOL_STRIDE_H - POOL_PAD_H : written_h;
  const int first_w = POOL ? written_w * POOL_STRIDE_W - POOL_PAD_W : written_w;
  await_previous_kernel();

  UNROLL for (int i = 0; i < PER_THREAD; i++) {
    const unsigned at = i * THREADS + threadIdx.x;
    const int h = first_h * STRIDE_H - PAD_H + (int)(at / SPAN_W), w = first_w * STRIDE_W - PAD_W + (int)(at % SPAN_W);
    const bool inside = at < SPAN_H * SPAN_W && (unsigned)h < IN_H && (unsigned)w < IN_W;
    float v[C], padded[4] = {};
    io.input(v, n * IN_H * IN_W + (inside ? h * IN_W + w : 0), 0);
    UNROLL for (int c = 0; c < C; c++) padded[c] = inside ? v[c] : 0.0f;
    patch[at] = pack<2, Storage>(padded);
  }
  __syncthreads();

  float sum[FRAGMENTS][TILES][4] = {};
  const Pixel* corner = patch + warp * FRAGMENTS * STRIDE_H * SPAN_W + lane / 4 * STRIDE_W;
  const uint4* weights = reinterpret_cast<const uint4*>(io.weights) + lane;
  UNROLL for (int step = 0; step < ceil_div(TAPS, 4); step++) {
    // Taps past the last have weights of zero, and get inputs of zero: an infinity would give NaN.
    const bool real = 4 * step + 4 <= TAPS || 4 * step + lane % 4 < TAPS;
    const unsigned tap = op::min(4 * step + lane % 4, TAPS - 1);
    const Pixel* pixel = corner + tap / KERNEL_W * DILATION_H * SPAN_W + tap % KERNEL_W * DILATION_W;
    unsigned a[FRAGMENTS][4];
    UNROLL for (int i = 0; i < FRAGMENTS; i++) {
      Pixel near = {}, far = {};
      if (real) near = pixel[i * STRIDE_H * SPAN_W], far = pixel[i * STRIDE_H * SPAN_W + 8 * STRIDE_W];
      a[i][0] = near.at[0], a[i][1] = far.at[0], a[i][2] = near.at[1], a[i][3] = far.at[1];
    }
    UNROLL for (int j = 0; j < TILES; j += 2) {
      const uint4 b = weights[(step * TILES + j) / 2 * 32];
      UNROLL for (int i = 0; i < FRAGMENTS; i++) {
        mma<Storage>(sum[i][j], a[i], b.x, b.y);
        mma<Storage>(sum[i][j + 1], a[i], b.z, b.w);
      }
    }
  }

  if (POOL) return write_maxima(io, sum, n, written_h, written_w);
  write_accumulators<K>(io, sum, 0, [&](int i, int r) {
    const int h = first_h + warp * FRAGMENTS + i, w = first_w + r;
    return h < OUT_H && w < OUT_W ? (n * OUT_H + h) * OUT_W + w : -1;
  });
}
