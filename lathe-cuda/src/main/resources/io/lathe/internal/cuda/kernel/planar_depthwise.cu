// Depthwise convolution on channels-first images, which FP32 plans keep. A thread computes one
// output, and its neighbours the next ones in the row, so that their reads share cache lines.
//
// @matches convolution
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @require PLANAR && GROUPS == C
// @let THREADS = 256
// @grid ceil_div(ROWS * K, THREADS)
// @threads THREADS
#include "pixels.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) planar_depthwise(const Io io) {
  constexpr int TAPS = KERNEL_H * KERNEL_W;
  const OutputPixel<K, 1, true> at(blockIdx.x * THREADS + threadIdx.x, OUT_H, OUT_W);
  await_previous_kernel();
  if (at.image >= N) return;

  float sum = 0;
#pragma unroll(TAPS <= 49 ? TAPS : 4)
  for (int tap = 0; tap < TAPS; tap++) {
    const int h = at.h * STRIDE_H - PAD_H + tap / KERNEL_W * DILATION_H;
    const int w = at.w * STRIDE_W - PAD_W + tap % KERNEL_W * DILATION_W;
    if ((unsigned)h < IN_H && (unsigned)w < IN_W) {
      const float x = io.input((at.image * IN_H + h) * IN_W + w, at.channel / (K / C));
      sum = fmaf(x, io.filter(at.channel * TAPS + tap, 0), sum);
    }
  }
  io.store(io.epilogue(sum, at.row, at.channel), at.row, at.channel);
}
