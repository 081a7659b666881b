// Writes a warp's tensor-core accumulators out through a kernel's epilogue and store hooks.
//
// An mma leaves each lane with 2 neighbouring columns of 8. Kernels feed it the output channels of
// each group of 32 in the order of `channel_at`; a lane then holds 8 neighbouring channels across
// four fragments, and writes them as one 16-byte vector with no trip through shared memory.
#pragma once
#include "lathe.h"

__device__ __forceinline__ int channel_at(int position) {
  return position / 32 * 32 + position % 8 / 2 * 8 + position % 32 / 8 * 2 + position % 2;
}

// `row_of(i, r)` gives the output row for row r of the warp's i-th fragment, or -1 past the edge.
template <int CHANNELS, int FRAGMENTS, int TILES, typename Hooks, typename RowOf>
__device__ __forceinline__ void write_accumulators(
    const Hooks& io, const float (&sum)[FRAGMENTS][TILES][4], int first_channel, RowOf row_of) {
  const int lane = threadIdx.x % 32;
  // Two fragments at a time: enough loads in flight for a residual, and few enough registers.
  constexpr int BATCH = FRAGMENTS % 2 == 0 && TILES <= 8 ? 2 : 1;
  UNROLL for (int first = 0; first < FRAGMENTS; first += BATCH) {
    float v[2 * BATCH][TILES / 4][8];
    UNROLL for (int i = 0; i < 2 * BATCH; i++) {
      const int row = row_of(first + i / 2, i % 2 * 8 + lane / 4);
      UNROLL for (int g = 0; g < TILES / 4; g++) {
        UNROLL for (int e = 0; e < 8; e++) v[i][g][e] = sum[first + i / 2][4 * g + e / 2][i % 2 * 2 + e % 2];
        io.epilogue(v[i][g], op::max(row, 0), op::min(first_channel + 32 * g + lane % 4 * 8, CHANNELS - 8));
      }
    }
    UNROLL for (int i = 0; i < 2 * BATCH; i++) {
      const int row = row_of(first + i / 2, i % 2 * 8 + lane / 4);
      UNROLL for (int g = 0; g < TILES / 4; g++) {
        const int channel = first_channel + 32 * g + lane % 4 * 8;
        if (row >= 0 && channel < CHANNELS) io.store(v[i][g], row, channel);
      }
    }
  }
}

// Runs the epilogue on one fragment where it lies. `row_of(r)` gives the output row for its row r.
template <int TILES, typename Hooks, typename RowOf>
__device__ __forceinline__ void finish_accumulators(const Hooks& io, float (&sum)[TILES][4], int first_channel, RowOf row_of) {
  const int lane = threadIdx.x % 32;
  UNROLL for (int r = 0; r < 2; r++) {
    UNROLL for (int g = 0; g < TILES / 4; g++) {
      float v[8];
      UNROLL for (int e = 0; e < 8; e++) v[e] = sum[4 * g + e / 2][2 * r + e % 2];
      io.epilogue(v, row_of(8 * r + lane / 4), first_channel + 32 * g + lane % 4 * 8);
      UNROLL for (int e = 0; e < 8; e++) sum[4 * g + e / 2][2 * r + e % 2] = v[e];
    }
  }
}

// Writes them as write_accumulators does, through a pool over 2 x 2 pixels, whose window w is rows 2w, 2w + 1, 2w + 8 and 2w + 9
// of a fragment. `window_of(i, w)` gives its output row, or -1 past the edge.
template <int CHANNELS, int HOW, int FRAGMENTS, int TILES, typename Hooks, typename RowOf, typename WindowOf>
__device__ __forceinline__ void write_pooled(
    const Hooks& io, const float (&sum)[FRAGMENTS][TILES][4], int first_channel, RowOf row_of, WindowOf window_of) {
  const int lane = threadIdx.x % 32;
  const bool right = lane / 4 % 2;
  UNROLL for (int i = 0; i < FRAGMENTS; i++) {
    const int window = window_of(i, lane / 8);
    float pooled[TILES / 4][4];
    UNROLL for (int g = 0; g < TILES / 4; g++) {
      const int channel = op::min(first_channel + 32 * g + lane % 4 * 8, CHANNELS - 8);
      float v[2][8];
      UNROLL for (int r = 0; r < 2; r++) {
        UNROLL for (int e = 0; e < 8; e++) v[r][e] = sum[i][4 * g + e / 2][2 * r + e % 2];
        io.epilogue(v[r], op::max(row_of(i, 8 * r + lane / 4), 0), channel);
      }
      // Of the two lanes that share a window, each finishes four of the eight channels.
      UNROLL for (int e = 0; e < 4; e++) {
        const float low = op::combine<HOW>(v[0][e], v[1][e]), high = op::combine<HOW>(v[0][e + 4], v[1][e + 4]);
        pooled[g][e] = op::combine<HOW>(right ? high : low, __shfl_xor_sync(0xffffffff, right ? low : high, 4));
        if (HOW == op::MEAN) pooled[g][e] *= 0.25f;
      }
      io.pool_epilogue(pooled[g], op::max(window, 0), channel + 4 * right);
    }
    UNROLL for (int g = 0; g < TILES / 4; g++) {
      const int channel = first_channel + 32 * g + lane % 4 * 8 + 4 * right;
      if (window >= 0 && channel < CHANNELS) io.store(pooled[g], window, channel);
    }
  }
}

// Hooks that write nothing. Run while a kernel waits for its first operands, they bring what the
// epilogue will read into L1, so that it need not wait in turn.
template <typename Hooks>
struct DryRun {
  const Hooks& io;
  mutable float total = 0;

  template <int V>
  __device__ __forceinline__ void epilogue(float (&v)[V], int row, int column) const { io.epilogue(v, row, column); }
  template <int V>
  __device__ __forceinline__ void store(const float (&v)[V], int, int) const { total += v[0]; }
};
