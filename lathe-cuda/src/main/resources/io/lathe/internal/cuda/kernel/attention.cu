// The attention of attention.cuh, on tensor cores, over sequences of one length.
//
// @matches attention
// @runtime BATCH QUERIES KEYS ROWS
// @require HALF && D % 8 == 0 && DV % 8 == 0 && max(D, DV) <= 256
// @knob WARPS 1..8 doubling
// @knob BLOCK_KEYS 32 64 128
// @prefer 8 * WARPS < max(QUERIES, 9) && BLOCK_KEYS < 2 * max(KEYS, 17)
// With RESIDENT, that many blocks stay on each multiprocessor and share all the items: a block then
// fetches its next item while it computes this one. Without, each item has a block of its own.
// @let PER_HEAD = ceil_div(QUERIES, 16 * WARPS)
// @let ITEMS = BATCH * HEADS * PER_HEAD
// @knob RESIDENT 0..4
// @let BLOCKS = RESIDENT > 0 ? RESIDENT * MULTIPROCESSORS : ITEMS
// @prefer RESIDENT == 0 || (BLOCKS < ITEMS && WARPS * RESIDENT >= 8 && WARPS * RESIDENT <= 24)
// @let THREADS = 32 * WARPS
// @let BLOCK_QUERIES = 16 * WARPS
// @let FRAGMENTS = 1
// Where the keys are counted at run time, only the steps at their end pay for a mask.
// @let EDGE_KEYS = fixed(KEYS) ? 0 : 32
// @let STEP_KEYS = fixed(KEYS) ? BLOCK_KEYS : min(BLOCK_KEYS, 64)
// @let WHOLE_TURNS = fixed(KEYS) && KEYS % BLOCK_KEYS == 0
// @let BIAS_V = min(2, lowest_bit(KEYS))
// @let SKIPS = BIAS_BY_QUERY && (!fixed(KEYS) || KEYS > BLOCK_KEYS)
// @let ROW = 16 * ceil_div(max(D, DV), 16) + 8  // The extra 16 bytes spread a fragment over all banks.
// @let QUERY_STAGES = RESIDENT > 0 ? 2 : 1
// @let SHARED = 2 * ROW * (QUERY_STAGES * BLOCK_QUERIES + (!fixed(KEYS) || KEYS > BLOCK_KEYS || RESIDENT > 0 ? 4 : 2) * BLOCK_KEYS)
// @require RESIDENT * (SHARED + 1024) <= MAX_SHARED + 1024
// @label attention warps={WARPS} keys={BLOCK_KEYS} resident={RESIDENT}
// @grid BLOCKS
// @threads THREADS
// @shared SHARED
// @pointer q = query strided align(8)
// @pointer k = key strided align(8)
// @pointer v = value strided align(8)
//
// Four warps share their keys well, if that leaves enough blocks for the GPU.
// @let IDEAL_WARPS = BATCH * HEADS * ceil_div(QUERIES, 64) >= MULTIPROCESSORS / 2 ? 4.0 : 2.0
// @let ALONE = abs(log2(WARPS / IDEAL_WARPS)) + 0.6 * abs(log2(BLOCK_KEYS / 70.0))
// @let STAYING = 0.2 * (abs(log2(WARPS / 8.0)) + abs(log2(WARPS * RESIDENT / 16.0)) + 0.3 * log2(128 / BLOCK_KEYS))
// @estimate 2 + (RESIDENT > 0 ? STAYING : ALONE)
#include "softmax.cuh"
#include "dense_item.cuh"

__device__ __forceinline__ Packet<int, 4> position_strides() { return {{Q_STRIDE_2, K_STRIDE_2, V_STRIDE_2}}; }
#include "attention.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT > 0 ? RESIDENT : 1) attention(const Io io) { attend(io); }
