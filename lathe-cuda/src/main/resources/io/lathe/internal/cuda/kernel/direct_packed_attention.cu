// The attention of direct_attention.cuh, for any type and head size, over packed sequences.
//
// @matches packed_attention
// @runtime TOKENS SEQUENCES ROWS
// @let V = min(8, lowest_bit(D))
// @let THREADS = 128
// @let BLOCK_QUERIES = 1
// @label packed_attention direct
// @grid ceil_div((TOKENS + SEQUENCES) * HEADS, THREADS / 32)
// @let MIN_BLOCKS = 1
// @threads THREADS
#include "softmax.cuh"
#include "packed_item.cuh"
#include "direct_attention.cuh"

extern "C" __global__ void __launch_bounds__(THREADS) direct_packed_attention(const Io io) { attend(io); }
