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
