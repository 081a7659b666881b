// softmax(SCALE * q k' + bias) v on tensor cores, without the scores ever reaching memory. A warp
// takes 16 queries of one head through all keys, BLOCK_KEYS at a time, and keeps a running maximum
// and sum for each. Scores, bias and softmax are FP32, so a mask of -3.4e38 acts as in the model.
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
// @let BIAS_V = min(2, lowest_bit(KEYS))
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

constexpr int K_STEPS = ceil_div(D, 16), V_STEPS = ceil_div(DV, 16), KEY_TILES = BLOCK_KEYS / 8;
constexpr int STAGE = 2 * BLOCK_KEYS * ROW;

// Starts copying ROWS positions from `first` on. What lies past `length` or WIDTH becomes zeros.
template <int ROWS, int WIDTH>
__device__ __forceinline__ void fetch(Storage* to, const Storage* from, int first, int length, int stride) {
  constexpr unsigned CHUNKS = ceil_div(WIDTH, 16) * 2;
  UNROLL for (unsigned pass = 0; pass < ROWS * CHUNKS; pass += THREADS) {
    const int row = (pass + threadIdx.x) / CHUNKS, column = (pass + threadIdx.x) % CHUNKS * 8;
    const bool valid = first + row < length && column < WIDTH;
    if (ROWS * CHUNKS % THREADS == 0 || row < ROWS) {
      copy_async<false>(to + row * ROW + column, from + (valid ? (first + row) * stride + column : 0), valid);
    }
  }
}

// A block's queries of one head. Items are taken from the last to the first, as the latest results
// of the previous kernel are still in the cache.
struct Item {
  int head, first_query, end_key;

  __device__ __forceinline__ explicit Item(unsigned number) {
    head = (ITEMS - 1 - number) / PER_HEAD, first_query = (ITEMS - 1 - number) % PER_HEAD * BLOCK_QUERIES;
    end_key = CAUSAL ? op::min(KEYS, first_query + BLOCK_QUERIES) : KEYS;
  }
};

__device__ __forceinline__ Storage* queries_of(unsigned number) {
  return dynamic_shared<Storage>() + number / BLOCKS % QUERY_STAGES * BLOCK_QUERIES * ROW;
}

// Turns are counted through all of a block's items, and alternate between two stages.
__device__ __forceinline__ Storage* keys_at(unsigned turn) {
  return dynamic_shared<Storage>() + QUERY_STAGES * BLOCK_QUERIES * ROW + turn % 2 * STAGE;
}

// Starts copying an item's keys and values from `first_key` on, and with the first its queries.
__device__ __forceinline__ void fetch_turn(const Io& io, unsigned number, int first_key, unsigned turn) {
  const Item item(number);
  const int b = (unsigned)item.head / HEADS, h = (unsigned)item.head % HEADS;
  if (first_key == 0) {
    fetch<BLOCK_QUERIES, D>(queries_of(number), io.q + (b * Q_STRIDE_0 + h * Q_STRIDE_1), item.first_query, QUERIES, Q_STRIDE_2);
  }
  fetch<BLOCK_KEYS, D>(keys_at(turn), io.k + (b * K_STRIDE_0 + h * K_STRIDE_1), first_key, KEYS, K_STRIDE_2);
  fetch<BLOCK_KEYS, DV>(keys_at(turn) + BLOCK_KEYS * ROW, io.v + (b * V_STRIDE_0 + h * V_STRIDE_1), first_key, KEYS, V_STRIDE_2);
  commit_copies();
}

__device__ __forceinline__ void attend(const Io& io, unsigned number, unsigned& turn) {
  const Item item(number);
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int head = item.head, first_query = item.first_query + 16 * warp;
  Storage* const own = queries_of(number) + 16 * warp * ROW;

  // A lane has a share of two queries: rows lane / 4 and lane / 4 + 8 of the warp's 16.
  RunningSoftmax softmax[2];
  float out[2 * V_STEPS][4] = {};
#pragma unroll 1
  for (int first_key = 0; first_key < item.end_key; first_key += BLOCK_KEYS, turn++) {
    await_copies<0>();
    // Past this barrier these keys are complete, and the other stage is free to refill.
    __syncthreads();
    if (first_key + BLOCK_KEYS < item.end_key) {
      fetch_turn(io, number, first_key + BLOCK_KEYS, turn + 1);
    } else if (RESIDENT > 0 && number + BLOCKS < ITEMS) {
      fetch_turn(io, number + BLOCKS, 0, turn + 1);
    }
    const Storage* keys = keys_at(turn);

    float score[KEY_TILES][4] = {};
    UNROLL for (int d = 0; d < 16 * K_STEPS; d += 16) {
      unsigned q[4], k[4];
      load_fragments(q, own + lane % 16 * ROW + d + lane / 16 * 8);
      UNROLL for (int j = 0; j < KEY_TILES; j += 2) {
        load_fragments(k, keys + (8 * j + lane / 16 * 8 + lane % 8) * ROW + d + lane / 8 % 2 * 8);
        mma<Storage>(score[j], q, k[0], k[1]);
        mma<Storage>(score[j + 1], q, k[2], k[3]);
      }
    }

    UNROLL for (int r = 0; r < 2; r++) {
      const int query = op::min(first_query + lane / 4 + 8 * r, QUERIES - 1);
      float largest = op::neutral<op::MAX>();
      UNROLL for (int i = 0; i < 2 * KEY_TILES; i += BIAS_V) {
        const int key = first_key + i / 2 * 8 + lane % 4 * 2 + i % 2;
        float bias[BIAS_V];
        io.bias(bias, head * QUERIES + query, is_multiple(KEYS, BLOCK_KEYS) ? key : op::min(key, KEYS - BIAS_V));
        UNROLL for (int e = 0; e < BIAS_V; e++) {
          float& s = score[i / 2][2 * r + i % 2 + e];
          const bool hidden = (!is_multiple(KEYS, BLOCK_KEYS) && key + e >= KEYS) || (CAUSAL && key + e > query);
          s = hidden ? op::neutral<op::MAX>() : fmaf(MAY_OVERFLOW ? op::nan_if_infinite(s) : s, SCALE, bias[e]);
          largest = op::max(largest, s);
        }
      }
      const float fade = softmax[r].raise(op::combine_lanes<op::MAX, 4>(largest));
      UNROLL for (int j = 0; j < 2 * V_STEPS; j++) out[j][2 * r] *= fade, out[j][2 * r + 1] *= fade;
      UNROLL for (int i = 0; i < 2 * KEY_TILES; i++) {
        float& s = score[i / 2][2 * r + i % 2];
        s = softmax[r].weigh(s);
      }
    }

    // Two tiles of accumulators have the layout of one left operand.
    UNROLL for (int j = 0; j < KEY_TILES; j += 2) {
      unsigned weights[4], v[4];
      UNROLL for (int i = 0; i < 4; i++) weights[i] = pack_halves<Storage>(score[j + i / 2][i % 2 * 2], score[j + i / 2][i % 2 * 2 + 1]);
      UNROLL for (int d = 0; d < V_STEPS; d++) {
        load_transposed_fragments(v, keys + (BLOCK_KEYS + 8 * j + lane % 16) * ROW + 16 * d + lane / 16 * 8);
        mma<Storage>(out[2 * d], weights, v[0], v[1]);
        mma<Storage>(out[2 * d + 1], weights, v[2], v[3]);
      }
    }
  }

  // The warp is done with its queries, so their space turns the results into 16-byte rows.
  UNROLL for (int r = 0; r < 2; r++) {
    const float scale = softmax[r].normalizer<4, ZERO_MASKED_ROWS>();
    UNROLL for (int j = 0; j < 2 * V_STEPS; j++) {
      const float pair[2] = {out[j][2 * r] * scale, out[j][2 * r + 1] * scale};
      save<1, 2>(pair, own + (lane / 4 + 8 * r) * ROW + 8 * j + lane % 4 * 2);
    }
  }
  __syncwarp();
  UNROLL for (int pass = 0; pass < 2 * DV; pass += 32) {
    const int row = (pass + lane) / (DV / 8), column = (pass + lane) % (DV / 8) * 8;
    if (row < 16 && first_query + row < QUERIES) {
      float v[8];
      load<1, 8>(v, own + row * ROW + column);
      io.epilogue(v, head * QUERIES + first_query + row, column);
      io.store(v, head * QUERIES + first_query + row, column);
    }
  }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT > 0 ? RESIDENT : 1) attention(const Io io) {
  if (threadIdx.x == 0) io.upcoming.prefetch();
  await_previous_kernel();
  unsigned number = blockIdx.x, turn = 0;
  if (RESIDENT > 0 && number >= ITEMS) return;
  fetch_turn(io, number, 0, turn);
#pragma unroll 1
  do {
    attend(io, number, turn);
  } while (RESIDENT > 0 && (number += BLOCKS) < ITEMS);
}
