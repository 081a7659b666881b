// Resizes images. For each output row and column, a table holds TAPS pairs of an input position and
// its weight. A thread computes V channels of one output pixel.
//
// @matches resize
// @runtime N ROWS
// @let V = PLANAR ? 1 : min(8, lowest_bit(C))
// @let THREADS = 128
// @grid ceil_div(ROWS * C / V, THREADS)
// @threads THREADS
// @pointer row_taps = rows dense
// @pointer column_taps = columns dense
#include "pixels.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) resize(const Io io) {
  const OutputPixel<C, V, PLANAR> at(blockIdx.x * THREADS + threadIdx.x, OUT_H, OUT_W);
  await_previous_kernel();
  if (at.image >= N) return;
  const float* rows = io.row_taps + 2 * TAPS * at.h;
  const float* columns = io.column_taps + 2 * TAPS * at.w;

  float result[V] = {};
  UNROLL for (int i = 0; i < TAPS * TAPS; i++) {
    const int r = i / TAPS * 2, s = i % TAPS * 2;
    float v[V];
    io.input(v, (at.image * IN_H + (int)rows[r]) * IN_W + (int)columns[s], at.channel);
    UNROLL for (int e = 0; e < V; e++) result[e] = fmaf(rows[r + 1] * columns[s + 1], v[e], result[e]);
  }
  io.epilogue(result, at.row, at.channel);
  io.store(result, at.row, at.channel);
}
