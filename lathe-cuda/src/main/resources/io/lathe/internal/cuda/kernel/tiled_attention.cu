// Attention in FP32, without tensor cores. A block takes TILE queries of one head through all keys,
// TILE at a time. Sixteen neighbouring threads share each SHARE queries: a thread has every 16th of
// their scores, and then every 16th run of four of their results.
//
// @matches attention
// @require !HALF && D % 4 == 0 && DV % 4 == 0 && max(D, DV) <= 128 && QUERIES >= 16
// @knob SHARE 4 2
// @let TILE = 16 * SHARE
// @let ROW = 8 * ceil_div(max(max(D, DV), TILE), 8) + 4  // An odd number of 16 bytes spreads rows over the banks.
// @let THREADS = 256
// @label attention tiled share={SHARE}
// @grid BATCH * HEADS * ceil_div(QUERIES, TILE)
// @threads THREADS
// @shared 4 * 3 * TILE * ROW
// @estimate QUERIES > 32 ? 5 - SHARE : SHARE
#include "softmax.cuh"

// Copies TILE positions from `first` on. What lies past LENGTH becomes zeros.
template <int WIDTH, int LENGTH, typename Read>
__device__ __forceinline__ void stage(float* to, int first, Read read) {
  for (unsigned at = threadIdx.x; at < TILE * WIDTH / 4; at += THREADS) {
    const int row = at / (WIDTH / 4), column = at % (WIDTH / 4) * 4;
    float v[4] = {};
    if (first + row < LENGTH) read(v, first + row, column);
    save<1, 4>(v, to + row * ROW + column);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) tiled_attention(const Io io) {
  constexpr int PER_HEAD = ceil_div(QUERIES, TILE), RUNS = ceil_div(DV, 64);
  // Once the scores are known, their weights take the place of the keys.
  float *const queries = reinterpret_cast<float*>(dynamic_shared()), *const keys = queries + TILE * ROW, *const values = keys + TILE * ROW;
  const int head = blockIdx.x / PER_HEAD, first_query = blockIdx.x % PER_HEAD * TILE;
  const int lane = threadIdx.x % 16, own = threadIdx.x / 16 * SHARE;
  const int end_key = CAUSAL ? op::min(KEYS, first_query + TILE) : KEYS;
  await_previous_kernel();
  stage<D, QUERIES>(queries, first_query, [&](float (&v)[4], int row, int column) { io.query(v, head * QUERIES + row, column); });

  RunningSoftmax softmax[SHARE];
  float out[SHARE][RUNS][4] = {};
#pragma unroll 1
  for (int first_key = 0; first_key < end_key; first_key += TILE) {
    __syncthreads();
    stage<D, KEYS>(keys, first_key, [&](float (&v)[4], int row, int column) { io.key(v, head * KEYS + row, column); });
    stage<DV, KEYS>(values, first_key, [&](float (&v)[4], int row, int column) { io.value(v, head * KEYS + row, column); });
    __syncthreads();

    float score[SHARE][SHARE] = {};
#pragma unroll 4
    for (int d = 0; d < D; d += 4) {
      float q[SHARE][4], k[SHARE][4];
      UNROLL for (int i = 0; i < SHARE; i++) {
        load<1, 4>(q[i], queries + (own + i) * ROW + d);
        load<1, 4>(k[i], keys + (16 * i + lane) * ROW + d);
      }
      UNROLL for (int i = 0; i < SHARE * SHARE * 4; i++) {
        float& s = score[i / 4 / SHARE][i / 4 % SHARE];
        s = fmaf(q[i / 4 / SHARE][i % 4], k[i / 4 % SHARE][i % 4], s);
      }
    }
    __syncthreads();

    UNROLL for (int i = 0; i < SHARE; i++) {
      const int query = op::min(first_query + own + i, QUERIES - 1);
      float largest = op::neutral<op::MAX>();
      UNROLL for (int j = 0; j < SHARE; j++) {
        const int key = first_key + 16 * j + lane;
        const float raw = MAY_OVERFLOW ? op::nan_if_infinite(score[i][j]) : score[i][j];
        const float biased = fmaf(raw, SCALE, io.bias(head * QUERIES + query, op::min(key, KEYS - 1)));
        score[i][j] = key >= KEYS || (CAUSAL && key > query) ? op::neutral<op::MAX>() : biased;
        largest = op::max(largest, score[i][j]);
      }
      const float fade = softmax[i].raise(op::combine_lanes<op::MAX, 16>(largest));
      UNROLL for (int e = 0; e < 4 * RUNS; e++) out[i][e / 4][e % 4] *= fade;
      UNROLL for (int j = 0; j < SHARE; j++) keys[(own + i) * ROW + 16 * j + lane] = softmax[i].weigh(score[i][j]);
    }
    __syncwarp();

#pragma unroll 2
    for (int key = 0; key < TILE; key += 4) {
      float weights[SHARE][4];
      UNROLL for (int i = 0; i < SHARE; i++) load<1, 4>(weights[i], keys + (own + i) * ROW + key);
      UNROLL for (int j = 0; j < 4 * RUNS; j++) {
        float v[4];
        load<1, 4>(v, values + (key + j % 4) * ROW + op::min(j / 4 * 64 + 4 * lane, DV - 4));
        UNROLL for (int e = 0; e < 4 * SHARE; e++) out[e / 4][j / 4][e % 4] = fmaf(weights[e / 4][j % 4], v[e % 4], out[e / 4][j / 4][e % 4]);
      }
    }
  }

  UNROLL for (int i = 0; i < SHARE; i++) {
    const float scale = softmax[i].normalizer<16, ZERO_MASKED_ROWS>();
    UNROLL for (int r = 0; r < RUNS; r++) {
      const int query = first_query + own + i, column = 64 * r + 4 * lane;
      if (query >= QUERIES || column >= DV) continue;
      UNROLL for (int e = 0; e < 4; e++) out[i][r][e] *= scale;
      io.epilogue(out[i][r], head * QUERIES + query, column);
      io.store(out[i][r], head * QUERIES + query, column);
    }
  }
}
