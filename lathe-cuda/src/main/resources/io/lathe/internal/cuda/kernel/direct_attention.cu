// The attention of direct_attention.cuh, for any type and head size, over sequences of one length.
//
// @matches attention
// @runtime BATCH QUERIES KEYS ROWS
// @let V = min(8, lowest_bit(D))
// @let THREADS = 128
// @let BLOCK_QUERIES = 1
// @let PER_HEAD = QUERIES
// @let ITEMS = ROWS
// @label attention direct
// @grid ceil_div(32 * ROWS, THREADS)
// @threads THREADS
#include "softmax.cuh"
#include "dense_item.cuh"
#include "direct_attention.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) direct_attention(const Io io) { attend(io); }
