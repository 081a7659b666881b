// Attention in FP32, without tensor cores. A block takes TILE queries of one head through all keys,
// TILE at a time. Sixteen neighbouring threads share each SHARE queries: a thread has every 16th of
// their scores, and then every 16th run of four of their results.
// The template defines `Item`, of TILE queries, before it includes this.

// Copies TILE positions from `first` on. What lies past `length` becomes zeros.
template <int WIDTH, typename Read>
__device__ __forceinline__ void stage(float* to, int first, int length, Read read) {
  for (unsigned at = threadIdx.x; at < TILE * WIDTH / 4; at += THREADS) {
    const int row = at / (WIDTH / 4), column = at % (WIDTH / 4) * 4;
    float v[4] = {};
    if (first + row < length) read(v, first + row, column);
    save<1, 4>(v, to + row * ROW + column);
  }
}

__device__ __forceinline__ void attend(const Io& io) {
  constexpr int RUNS = ceil_div(DV, 64);
  // Once the scores are known, their weights take the place of the keys.
  float *const queries = dynamic_shared<float>(), *const keys = queries + TILE * ROW, *const values = keys + TILE * ROW;
  await_previous_kernel();
  const Item item(io, blockIdx.x);
  if (!item.exists()) return;
  const int first_query = item.first_query, lane = threadIdx.x % 16, own = threadIdx.x / 16 * SHARE;
  const int end_key = CAUSAL ? op::min(item.keys(), first_query + TILE) : item.keys();
  stage<D>(queries, first_query, item.queries(), [&](float (&v)[4], int row, int column) { io.query(v, item.query_row(row), column); });

  RunningSoftmax softmax[SHARE];
  float out[SHARE][RUNS][4] = {};
#pragma unroll 1
  for (int first_key = 0; first_key < end_key; first_key += TILE) {
    __syncthreads();
    stage<D>(keys, first_key, item.keys(), [&](float (&v)[4], int row, int column) { io.key(v, item.key_row(row), column); });
    stage<DV>(values, first_key, item.keys(), [&](float (&v)[4], int row, int column) { io.value(v, item.key_row(row), column); });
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
      const int query = op::min(first_query + own + i, item.queries() - 1);
      float largest = op::neutral<op::MAX>();
      UNROLL for (int j = 0; j < SHARE; j++) {
        const int key = first_key + 16 * j + lane;
        const float raw = MAY_OVERFLOW ? op::nan_if_infinite(score[i][j]) : score[i][j];
        float bias[1];
        item.bias(io, bias, query, op::min(key, item.keys() - 1));
        score[i][j] = key >= item.keys() || (CAUSAL && key > query) ? op::neutral<op::MAX>() : fmaf(raw, SCALE, bias[0]);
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
      if (query >= item.queries() || column >= DV) continue;
      UNROLL for (int e = 0; e < 4; e++) out[i][r][e] *= scale;
      io.epilogue(out[i][r], item.query_row(query), column);
      io.store(out[i][r], item.query_row(query), column);
    }
  }
}
