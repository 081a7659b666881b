// A convolution over at most four input channels, on tensor cores: a network's first layer.
// A block reads its patch of the image in whatever type and layout the caller has it, and keeps it
// in shared memory as four halves a pixel; one mma then covers four taps. Each warp computes
// FRAGMENTS rows of 16 output pixels, for all K channels.
//
// @matches convolution
// @let TAPS = KERNEL_H * KERNEL_W
// @require HALF && GROUPS == 1 && C <= 4 && K % 8 == 0 && TAPS <= 121 && OUT_H > 1
// @knob FRAGMENTS 2 4 1
// @knob WARPS 4 8 2
// @let THREADS = 32 * WARPS
// @let TILES = ceil_div(K, 32) * 4  // of 8 channels
// @let TILE_H = WARPS * FRAGMENTS
// @let SPAN_H = (TILE_H - 1) * STRIDE_H + (KERNEL_H - 1) * DILATION_H + 1
// @let SPAN_W = 15 * STRIDE_W + (KERNEL_W - 1) * DILATION_W + 1
// @require 4 * FRAGMENTS * TILES <= 128 && SPAN_H * SPAN_W <= 4096
// @label first_conv warps={WARPS} rows={FRAGMENTS}
// @grid N * ceil_div(OUT_H, TILE_H) * ceil_div(OUT_W, 16)
// @threads THREADS
//
// The weights lie as lanes read them: step, pair of tiles, lane, tile of the pair, input channel.
// @let LANE = I / 8 % 32
// @let TILE = I / 256 % (TILES / 2) * 2 + I / 4 % 2
// @let TAP = I / (128 * TILES) * 4 + LANE % 4
// @let CHANNEL = TILE / 4 * 32 + LANE / 8 * 8 + TILE % 4 * 2 + LANE / 4 % 2  // as in channel_at
// @pack weights[ceil_div(TAPS, 4) * TILES * 128] = filter(CHANNEL, TAP / KERNEL_W, TAP % KERNEL_W, I % 4)
#include "accumulators.cuh"

using Pixel = Packet<unsigned, 2>;

extern "C" __global__ void __launch_bounds__(32 * WARPS) first_conv(const Io io) {
  constexpr int TILES_H = ceil_div(OUT_H, TILE_H), TILES_W = ceil_div(OUT_W, 16);
  constexpr int PER_THREAD = ceil_div(SPAN_H * SPAN_W, THREADS);
  __shared__ Pixel patch[PER_THREAD * THREADS];
  const int n = blockIdx.x / (TILES_H * TILES_W), lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int first_h = blockIdx.x / TILES_W % TILES_H * TILE_H, first_w = blockIdx.x % TILES_W * 16;
  await_previous_kernel();

  UNROLL for (int i = 0; i < PER_THREAD; i++) {
    const unsigned at = i * THREADS + threadIdx.x;
    const int h = first_h * STRIDE_H - PAD_H + (int)(at / SPAN_W), w = first_w * STRIDE_W - PAD_W + (int)(at % SPAN_W);
    const bool inside = at < SPAN_H * SPAN_W && (unsigned)h < IN_H && (unsigned)w < IN_W;
    float v[C], padded[4] = {};
    io.input(v, n * IN_H * IN_W + (inside ? h * IN_W + w : 0), 0);
    UNROLL for (int c = 0; c < C; c++) padded[c] = inside ? v[c] : 0.0f;
    patch[at] = pack<2>(padded);
  }
  __syncthreads();

  float sum[FRAGMENTS][TILES][4] = {};
  const Pixel* corner = patch + warp * FRAGMENTS * STRIDE_H * SPAN_W + lane / 4 * STRIDE_W;
  const uint4* weights = reinterpret_cast<const uint4*>(io.weights) + lane;
  UNROLL for (int step = 0; step < ceil_div(TAPS, 4); step++) {
    // Taps past the last repeat it, against weights of zero.
    const unsigned tap = op::min(4 * step + lane % 4, TAPS - 1);
    const Pixel* pixel = corner + tap / KERNEL_W * DILATION_H * SPAN_W + tap % KERNEL_W * DILATION_W;
    unsigned a[FRAGMENTS][4];
    UNROLL for (int i = 0; i < FRAGMENTS; i++) {
      const Pixel near = pixel[i * STRIDE_H * SPAN_W], far = pixel[i * STRIDE_H * SPAN_W + 8 * STRIDE_W];
      a[i][0] = near.at[0], a[i][1] = far.at[0], a[i][2] = near.at[1], a[i][3] = far.at[1];
    }
    UNROLL for (int j = 0; j < TILES; j += 2) {
      const uint4 b = weights[(step * TILES + j) / 2 * 32];
      UNROLL for (int i = 0; i < FRAGMENTS; i++) {
        mma(sum[i][j], a[i], b.x, b.y);
        mma(sum[i][j + 1], a[i], b.z, b.w);
      }
    }
  }

  write_accumulators<K>(io, sum, 0, [&](int i, int r) {
    const int h = first_h + warp * FRAGMENTS + i, w = first_w + r;
    return h < OUT_H && w < OUT_W ? (n * OUT_H + h) * OUT_W + w : -1;
  });
}
