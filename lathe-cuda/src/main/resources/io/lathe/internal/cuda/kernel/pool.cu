// Max or average pooling. A thread computes V channels of one output pixel.
//
// @matches pooling
// @runtime N ROWS IN_H IN_W OUT_H OUT_W
// @let V = PLANAR ? 1 : min(8, lowest_bit(C))
// @let THREADS = 128
// @grid ceil_div(ROWS * C / V, THREADS)
// @threads THREADS
#include "pixels.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) pool(const Io io) {
  const OutputPixel<C, V, PLANAR> at(blockIdx.x * THREADS + threadIdx.x, OUT_H, OUT_W);
  await_previous_kernel();
  if (at.image >= N) return;
  const int top = at.h * STRIDE_H - PAD_H, left = at.w * STRIDE_W - PAD_W;

  float result[V];
  UNROLL for (int i = 0; i < V; i++) result[i] = op::neutral<COMBINE>();
  int count = 0;
#pragma unroll(KERNEL_H * KERNEL_W <= 25 ? KERNEL_H * KERNEL_W : 4)
  for (int tap = 0; tap < KERNEL_H * KERNEL_W; tap++) {
    const int h = top + tap / KERNEL_W * DILATION_H, w = left + tap % KERNEL_W * DILATION_W;
    const bool inside = (unsigned)h < IN_H && (unsigned)w < IN_W;
    // With ceil_mode a window can pass even the padding, and that part never counts.
    count += COUNT_PADDING ? h < IN_H + PAD_END_H && w < IN_W + PAD_END_W : inside;
    // Loading from a clamped position needs no branch, so all the window's loads overlap.
    float v[V];
    io.input(v, (at.image * IN_H + op::min(op::max(h, 0), IN_H - 1)) * IN_W + op::min(op::max(w, 0), IN_W - 1), at.channel);
    UNROLL for (int i = 0; i < V; i++) {
      if (inside) result[i] = op::combine<COMBINE>(result[i], v[i]);
    }
  }
  if (COMBINE == op::MEAN) {
    const float scale = 1.0f / op::max(count, 1);
    UNROLL for (int i = 0; i < V; i++) result[i] *= scale;
  }
  io.epilogue(result, at.row, at.channel);
  io.store(result, at.row, at.channel);
}
