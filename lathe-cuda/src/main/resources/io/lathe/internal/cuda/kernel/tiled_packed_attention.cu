// The attention of tiled_attention.cuh, in FP32, over packed sequences.
//
// @matches packed_attention
// @runtime TOKENS SEQUENCES ROWS
// @require !HALF && D % 4 == 0 && DV % 4 == 0 && max(D, DV) <= 128
// @knob SHARE 4 2
// @let TILE = 16 * SHARE
// @let BLOCK_QUERIES = TILE
// @let ROW = 8 * ceil_div(max(max(D, DV), TILE), 8) + 4  // An odd number of 16 bytes spreads rows over the banks.
// @let THREADS = 256
// @label packed_attention tiled share={SHARE}
// @grid (TOKENS / TILE + SEQUENCES) * HEADS
// @let MIN_BLOCKS = 1
// @threads THREADS
// @shared 4 * 3 * TILE * ROW
// @estimate 5 - SHARE
#include "softmax.cuh"
#include "packed_item.cuh"
#include "tiled_attention.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) tiled_packed_attention(const Io io) { attend(io); }
