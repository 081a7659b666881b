// The attention of attention.cuh, on tensor cores, over each packed sequence's own span. A block with
// more queries reads the keys fewer times, but has more idle warps in a short sequence. Two FRAGMENTS
// share each read of shared memory, which limits wide heads.
//
// @matches packed_attention
// @runtime TOKENS SEQUENCES ROWS
// @require HALF && D % 8 == 0 && DV % 8 == 0 && max(D, DV) <= 256 && SCALE > 0
// @knob WARPS 2 4 8
// @knob FRAGMENTS 1 2
// @knob BLOCK_KEYS 32 64 128
// @knob STEP_KEYS 32 64
// @knob EDGE_KEYS 16 32
// With RESIDENT, as many blocks as fit stay on each multiprocessor and share all the items.
// @knob RESIDENT 0 1
// @let THREADS = 32 * WARPS
// @let BLOCK_QUERIES = 16 * FRAGMENTS * WARPS
// @let REGISTERS = 32 + 8 * RESIDENT + FRAGMENTS * (16 + (STEP_KEYS + DV) / 2)
// @require STEP_KEYS <= BLOCK_KEYS && BLOCK_QUERIES <= 128 && REGISTERS <= 224
// @let WHOLE_TURNS = 0
// @let BIAS_V = 1
// @let SKIPS = 0
// @let ROW = 16 * ceil_div(max(D, DV), 16) + 8  // The extra 16 bytes spread a fragment over all banks.
// @let QUERY_STAGES = 1 + RESIDENT
// @let SHARED = 2 * ROW * (QUERY_STAGES * BLOCK_QUERIES + 4 * BLOCK_KEYS)
// @let MIN_BLOCKS = max(1, min(min((MAX_SHARED + 1024) / (SHARED + 1024), 65536 / (THREADS * REGISTERS)), 32 / WARPS))
// @let ITEMS = (TOKENS / BLOCK_QUERIES + SEQUENCES) * HEADS
// @label packed_attention warps={WARPS}x{FRAGMENTS} keys={BLOCK_KEYS} step={STEP_KEYS} edge={EDGE_KEYS} resident={RESIDENT}
// @grid RESIDENT ? min(ITEMS, MIN_BLOCKS * MULTIPROCESSORS) : ITEMS
// @threads THREADS
// @shared SHARED
// @pointer q = query strided align(8)
// @pointer k = key strided align(8)
// @pointer v = value strided align(8)
//
// A guess for sequences of about a hundred tokens.
// @let TILING = 0.5 * abs(log2(WARPS / 4.0)) + (max(D, DV) == 64 ? 0.1 : 0.3) * (FRAGMENTS - 1)
// @let STEPPING = 0.4 * abs(log2(BLOCK_KEYS / 64.0)) + 0.25 * log2(64 / STEP_KEYS) + 0.1 * log2(32 / EDGE_KEYS)
// @estimate 2 + TILING + STEPPING + 0.35 * RESIDENT
#include "softmax.cuh"
#include "packed_item.cuh"

__device__ __forceinline__ Packet<int, 4> position_strides() { return {{Q_STRIDE_0, K_STRIDE_0, V_STRIDE_0}}; }
#include "attention.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) packed_attention(const Io io) { attend(io); }
