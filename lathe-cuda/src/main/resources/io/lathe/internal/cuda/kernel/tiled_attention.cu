// The attention of tiled_attention.cuh, in FP32, over sequences of one length.
//
// @matches attention
// @runtime BATCH QUERIES KEYS ROWS
// @require !HALF && D % 4 == 0 && DV % 4 == 0 && max(D, DV) <= 128
// @prefer QUERIES >= 16
// @knob SHARE 4 2
// @let TILE = 16 * SHARE
// @let BLOCK_QUERIES = TILE
// @let ROW = 8 * ceil_div(max(max(D, DV), TILE), 8) + 4  // An odd number of 16 bytes spreads rows over the banks.
// @let THREADS = 256
// @let PER_HEAD = ceil_div(QUERIES, TILE)
// @let ITEMS = BATCH * HEADS * PER_HEAD
// @label attention tiled share={SHARE}
// @grid ITEMS
// @threads THREADS
// @shared 4 * 3 * TILE * ROW
// @estimate QUERIES > 32 ? 5 - SHARE : SHARE
#include "softmax.cuh"
#include "dense_item.cuh"
#include "tiled_attention.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) tiled_attention(const Io io) { attend(io); }
