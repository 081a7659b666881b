// Attention for any type, layout and head size, without tensor cores. A warp takes one query: each
// lane scores one key of 32, then sums its own columns of their values.
// The template defines `Item`, of one query, before it includes this.

__device__ __forceinline__ void attend(const Io& io) {
  constexpr int PER_LANE = ceil_div(DV, 32);
  await_previous_kernel();
  const Item item(io, blockIdx.x * (THREADS / 32) + threadIdx.x / 32);
  if (!item.exists()) return;
  const int lane = threadIdx.x % 32, row = item.query_row(item.first_query);
  const int end_key = CAUSAL ? op::min(item.keys(), item.first_query + 1) : item.keys();

  RunningSoftmax softmax;
  float out[PER_LANE][1] = {};
  for (int first_key = 0; first_key < end_key; first_key += 32) {
    const int key = op::min(first_key + lane, end_key - 1);
    float dot = 0, bias[1];
#pragma unroll 4
    for (int d = 0; d < D; d += V) {
      float q[V], k[V];
      io.query(q, row, d);
      io.key(k, item.key_row(key), d);
      UNROLL for (int i = 0; i < V; i++) dot = fmaf(q[i], k[i], dot);
    }
    item.bias(io, bias, item.first_query, key);
    const float score = first_key + lane < end_key ? fmaf(MAY_OVERFLOW ? op::nan_if_infinite(dot) : dot, SCALE, bias[0]) : op::neutral<op::MAX>();
    const float fade = softmax.raise(op::combine_lanes<op::MAX, 32>(score));
    const float weight = softmax.weigh(score);
    UNROLL for (int c = 0; c < PER_LANE; c++) out[c][0] *= fade;
    for (int j = 0; j < op::min(32, end_key - first_key); j++) {
      const float w = __shfl_sync(0xffffffff, weight, j);
      UNROLL for (int c = 0; c < PER_LANE; c++) {
        float v[1];
        io.value(v, item.key_row(first_key + j), op::min(32 * c + lane, DV - 1));
        out[c][0] = fmaf(w, v[0], out[c][0]);
      }
    }
  }
  const float scale = softmax.normalizer<32, ZERO_MASKED_ROWS>();
  UNROLL for (int c = 0; c < PER_LANE; c++) {
    if (32 * c + lane >= DV) return;
    out[c][0] *= scale;
    io.epilogue(out[c], row, 32 * c + lane);
    io.store(out[c], row, 32 * c + lane);
  }
}
