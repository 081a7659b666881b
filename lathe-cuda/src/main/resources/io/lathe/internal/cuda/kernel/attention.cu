// softmax(SCALE * q k' + bias) v on tensor cores, without the scores ever reaching memory. A warp
// takes 16 queries of one head through all keys, BLOCK_KEYS at a time, and keeps a running maximum
// and sum for each. Scores, bias and softmax are FP32, so a mask of -3.4e38 acts as in the model.
//
// @matches attention
// @require HALF && D % 8 == 0 && DV % 8 == 0 && max(D, DV) <= 256
// @knob WARPS 1..8 doubling
// @knob BLOCK_KEYS 32 64 128
// @require 8 * WARPS < max(QUERIES, 9) && BLOCK_KEYS < 2 * max(KEYS, 17)
// A block's copies wait for memory while it has nothing else to do. So it first asks for the
// operands of the block that starts AHEAD waves of multiprocessors later.
// @let BLOCKS = BATCH * HEADS * ceil_div(QUERIES, 16 * WARPS)
// @knob AHEAD 2 1 4 0
// @require AHEAD * MULTIPROCESSORS < BLOCKS
// @let THREADS = 32 * WARPS
// @let BLOCK_QUERIES = 16 * WARPS
// @let BIAS_V = KEYS % 2 == 0 ? 2 : 1
// @let ROW = 16 * ceil_div(max(D, DV), 16) + 8  // The extra 16 bytes spread a fragment over all banks.
// @label attention warps={WARPS} keys={BLOCK_KEYS} ahead={AHEAD}
// @grid BLOCKS
// @threads THREADS
// @shared 2 * ROW * (BLOCK_QUERIES + (KEYS > BLOCK_KEYS ? 4 : 2) * BLOCK_KEYS)
// @pointer q = query strided align(8)
// @pointer k = key strided align(8)
// @pointer v = value strided align(8)
//
// Four warps share their keys well, if that leaves enough blocks for the GPU.
// @let IDEAL_WARPS = BATCH * HEADS * ceil_div(QUERIES, 64) >= MULTIPROCESSORS / 2 ? 4.0 : 2.0
// @estimate 2 + abs(log2(WARPS / IDEAL_WARPS)) + 0.6 * abs(log2(BLOCK_KEYS / 70.0)) + (AHEAD == 0 ? 0.3 : 0)
#include "softmax.cuh"

constexpr int K_STEPS = ceil_div(D, 16), V_STEPS = ceil_div(DV, 16), KEY_TILES = BLOCK_KEYS / 8;
constexpr int PER_HEAD = ceil_div(QUERIES, BLOCK_QUERIES), STAGE = 2 * BLOCK_KEYS * ROW;

// Starts copying ROWS positions from `first` on. What lies past LENGTH or WIDTH becomes zeros.
template <int ROWS, int WIDTH, int LENGTH, int STRIDE>
__device__ __forceinline__ void fetch(half* to, const half* from, int first) {
  constexpr unsigned CHUNKS = ceil_div(WIDTH, 16) * 2;
  UNROLL for (unsigned pass = 0; pass < ROWS * CHUNKS; pass += THREADS) {
    const int row = (pass + threadIdx.x) / CHUNKS, column = (pass + threadIdx.x) % CHUNKS * 8;
    const bool valid = first + row < LENGTH && column < WIDTH;
    if (ROWS * CHUNKS % THREADS == 0 || row < ROWS) {
      copy_async<false>(to + row * ROW + column, from + (valid ? (first + row) * STRIDE + column : 0), valid);
    }
  }
}

// Prefetches `count` positions from `first` on.
template <int WIDTH, int LENGTH, int STRIDE>
__device__ __forceinline__ void prefetch_rows(const half* from, int first, int count) {
  constexpr int LINES = ceil_div(WIDTH, 64);
  for (int i = threadIdx.x; i < count * LINES && first + i / LINES < LENGTH; i += THREADS) {
    prefetch(from + (first + i / LINES) * STRIDE + i % LINES * 64);
  }
}

// A head's blocks share the work of prefetching its keys and values.
__device__ __forceinline__ void prefetch_for(const Io& io, int block) {
  constexpr int SHARE = ceil_div(KEYS, PER_HEAD);
  const int b = block / PER_HEAD / HEADS, h = block / PER_HEAD % HEADS, part = block % PER_HEAD;
  prefetch_rows<D, QUERIES, Q_STRIDE_2>(io.q + (b * Q_STRIDE_0 + h * Q_STRIDE_1), part * BLOCK_QUERIES, BLOCK_QUERIES);
  prefetch_rows<D, KEYS, K_STRIDE_2>(io.k + (b * K_STRIDE_0 + h * K_STRIDE_1), part * SHARE, SHARE);
  prefetch_rows<DV, KEYS, V_STRIDE_2>(io.v + (b * V_STRIDE_0 + h * V_STRIDE_1), part * SHARE, SHARE);
}

extern "C" __global__ void __launch_bounds__(THREADS) attention(const Io io) {
  // From the last to the first, as the latest results of the previous kernel are still in the cache.
  const unsigned block = BLOCKS - 1 - blockIdx.x;
  const int head = block / PER_HEAD, b = head / HEADS, h = head % HEADS;
  const int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  const int block_query = block % PER_HEAD * BLOCK_QUERIES, first_query = block_query + 16 * warp;
  const int end_key = CAUSAL ? op::min(KEYS, block_query + BLOCK_QUERIES) : KEYS;
  half* const own = dynamic_shared() + 16 * warp * ROW;
  half* const stages = dynamic_shared() + BLOCK_QUERIES * ROW;
  const auto fetch_keys = [&](int first) {
    half* stage = stages + first / BLOCK_KEYS % 2 * STAGE;
    fetch<BLOCK_KEYS, D, KEYS, K_STRIDE_2>(stage, io.k + (b * K_STRIDE_0 + h * K_STRIDE_1), first);
    fetch<BLOCK_KEYS, DV, KEYS, V_STRIDE_2>(stage + BLOCK_KEYS * ROW, io.v + (b * V_STRIDE_0 + h * V_STRIDE_1), first);
    commit_copies();
  };
  await_previous_kernel();
  fetch<BLOCK_QUERIES, D, QUERIES, Q_STRIDE_2>(dynamic_shared(), io.q + (b * Q_STRIDE_0 + h * Q_STRIDE_1), block_query);
  fetch_keys(0);
  if (AHEAD > 0 && block >= AHEAD * MULTIPROCESSORS) prefetch_for(io, block - AHEAD * MULTIPROCESSORS);

  // A lane has a share of two queries: rows lane / 4 and lane / 4 + 8 of the warp's 16.
  RunningSoftmax softmax[2];
  float out[2 * V_STEPS][4] = {};
#pragma unroll 1
  for (int first_key = 0; first_key < end_key; first_key += BLOCK_KEYS) {
    await_copies<0>();
    // Past this barrier these keys are complete, and the other stage is free to refill.
    __syncthreads();
    if (first_key + BLOCK_KEYS < end_key) fetch_keys(first_key + BLOCK_KEYS);
    const half* keys = stages + first_key / BLOCK_KEYS % 2 * STAGE;

    float score[KEY_TILES][4] = {};
    UNROLL for (int d = 0; d < 16 * K_STEPS; d += 16) {
      unsigned q[4], k[4];
      load_fragments(q, own + lane % 16 * ROW + d + lane / 16 * 8);
      UNROLL for (int j = 0; j < KEY_TILES; j += 2) {
        load_fragments(k, keys + (8 * j + lane / 16 * 8 + lane % 8) * ROW + d + lane / 8 % 2 * 8);
        mma(score[j], q, k[0], k[1]);
        mma(score[j + 1], q, k[2], k[3]);
      }
    }

    UNROLL for (int r = 0; r < 2; r++) {
      const int query = op::min(first_query + lane / 4 + 8 * r, QUERIES - 1);
      float largest = op::neutral<op::MAX>();
      UNROLL for (int i = 0; i < 2 * KEY_TILES; i += BIAS_V) {
        const int key = first_key + i / 2 * 8 + lane % 4 * 2 + i % 2;
        float bias[BIAS_V];
        io.bias(bias, head * QUERIES + query, KEYS % BLOCK_KEYS == 0 ? key : op::min(key, KEYS - BIAS_V));
        UNROLL for (int e = 0; e < BIAS_V; e++) {
          float& s = score[i / 2][2 * r + i % 2 + e];
          const bool hidden = (KEYS % BLOCK_KEYS != 0 && key + e >= KEYS) || (CAUSAL && key + e > query);
          s = hidden ? op::neutral<op::MAX>() : fmaf(s, SCALE, bias[e]);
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
      UNROLL for (int i = 0; i < 4; i++) weights[i] = pack_halves(score[j + i / 2][i % 2 * 2], score[j + i / 2][i % 2 * 2 + 1]);
      UNROLL for (int d = 0; d < V_STEPS; d++) {
        load_transposed_fragments(v, keys + (BLOCK_KEYS + 8 * j + lane % 16) * ROW + 16 * d + lane / 16 * 8);
        mma(out[2 * d], weights, v[0], v[1]);
        mma(out[2 * d + 1], weights, v[2], v[3]);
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
