// softmax(SCALE * q k' + bias) v on tensor cores, without the scores ever reaching memory. A warp
// takes FRAGMENTS x 16 queries of one head through all keys, and keeps a running maximum and sum for
// each. Scores, bias and softmax are FP32, so a mask of -3.4e38 acts as in the model.
//
// Keys reach shared memory BLOCK_KEYS at a time. Without EDGE_KEYS, each such turn is one step. With
// it, a warp takes steps of STEP_KEYS that need no mask, then masked steps of EDGE_KEYS up to the last
// key that it sees. Before it includes this, the template defines `Item`, and as `position_strides`
// the distances between the positions of q, k and v.
//
// With SKIPS, a warp passes over the turns that the bias hides from all of its queries, as a causal
// mask or a sliding window does for most. A query that sees no key at all weighs the hidden ones
// alike, so each must be known to see one: its own position, or one that it has met already.

constexpr int K_STEPS = ceil_div(D, 16), V_STEPS = ceil_div(DV, 16), STAGE = 2 * BLOCK_KEYS * ROW;
constexpr int WARP_QUERIES = 16 * FRAGMENTS;
// No score bridges the gap between these two, so beside a key above the second, one at the first has no weight.
constexpr float HIDDEN = -1e20f, SEEN = -1e19f;

// Starts copying HIGH positions from `first` on. What lies past `length` or WIDTH becomes zeros.
template <int HIGH, int WIDTH>
__device__ __forceinline__ void fetch(Storage* to, const Storage* from, int stride, int first, int length) {
  constexpr int CHUNKS = ceil_div(WIDTH, 16) * 2, AT_ONCE = THREADS / CHUNKS;
  const int row = threadIdx.x / CHUNKS, column = threadIdx.x % CHUNKS * 8, left = length - first - row;
  to += row * ROW + column, from += (first + row) * stride + column;
  UNROLL for (int down = 0; down < HIGH; down += AT_ONCE) {
    if ((THREADS % CHUNKS == 0 || row < AT_ONCE) && (down + AT_ONCE <= HIGH || down + row < HIGH)) {
      copy_async<false>(to + down * ROW, from + down * stride, down < left && (WIDTH % 16 == 0 || column < WIDTH));
    }
  }
}

// Rounds count a block's items, and turns its stages of keys. Both alternate between two places.
__device__ __forceinline__ Storage* queries_at(unsigned round) {
  return dynamic_shared<Storage>() + round % QUERY_STAGES * BLOCK_QUERIES * ROW;
}

__device__ __forceinline__ Storage* keys_at(unsigned turn) {
  return dynamic_shared<Storage>() + QUERY_STAGES * BLOCK_QUERIES * ROW + turn % 2 * STAGE;
}

// Starts copying an item's keys and values from `first_key` on, and with the first its queries.
__device__ __forceinline__ void fetch_turn(const Io& io, const Item& item, int first_key, unsigned round, unsigned turn) {
  const auto strides = position_strides();
  if (first_key == 0) {
    fetch<BLOCK_QUERIES, D>(queries_at(round), io.q + item.origin(Q_STRIDE_0, Q_STRIDE_1), strides.at[0], item.first_query, item.queries());
  }
  fetch<BLOCK_KEYS, D>(keys_at(turn), io.k + item.origin(K_STRIDE_0, K_STRIDE_1), strides.at[1], first_key, item.keys());
  fetch<BLOCK_KEYS, DV>(keys_at(turn) + BLOCK_KEYS * ROW, io.v + item.origin(V_STRIDE_0, V_STRIDE_1), strides.at[2], first_key, item.keys());
  commit_copies();
}

// Starts copying the block's first item from a number on. Returns its number, or one past all items.
__device__ __forceinline__ unsigned fetch_item(const Io& io, unsigned number, unsigned round, unsigned turn) {
  for (; number < ITEMS; number += gridDim.x) {
    const Item item(io, number);
    if (item.exists()) return fetch_turn(io, item, 0, round, turn), number;
  }
  return number;
}

// A warp's queries, which are at `own`. Of each fragment's 16, a lane has a share of two: rows
// lane / 4 and lane / 4 + 8.
struct Queries {
  const Io& io;
  const Item& item;
  Storage* const own;
  const int first;
  RunningSoftmax softmax[FRAGMENTS][2];
  float out[FRAGMENTS][2 * V_STEPS][4] = {};
  // Whether the lane's queries see their own positions, and a sample of the next turn's bias.
  const bool see_themselves = SKIPS && own_positions_are_seen();
  float sample = SKIPS ? corner(0) : 0.0f;

  // The lane's row r of fragment f. Those past the end repeat the last.
  __device__ __forceinline__ int query_at(int f, int r) const {
    return op::min(first + 16 * f + (int)(threadIdx.x % 32 / 4) + 8 * r, item.queries() - 1);
  }

  __device__ __forceinline__ float bias_at(int query, int key) const {
    float bias[1];
    item.bias(io, bias, op::min(query, item.queries() - 1), op::min(key, item.keys() - 1));
    return bias[0];
  }

  // Keys beyond the number of queries come first, as those of a cache do.
  __device__ __forceinline__ bool own_positions_are_seen() const {
    const int earlier = CAUSAL ? 0 : op::max(item.keys() - item.queries(), 0);
    bool all = true;
    UNROLL for (int i = 0; i < 2 * FRAGMENTS; i++) all &= bias_at(query_at(i / 2, i % 2), query_at(i / 2, i % 2) + earlier) > SEEN;
    return all;
  }

  // Alternate lanes read the two corners of a turn that a band along the diagonal reaches first.
  __device__ __forceinline__ float corner(int first_key) const {
    const bool upper = threadIdx.x % 2;
    return bias_at(upper ? first : first + WARP_QUERIES - 1, upper ? first_key + BLOCK_KEYS - 1 : first_key);
  }

  // Whether no key of a turn has any weight. The sample was read a turn ago, so most turns wait for nothing.
  __device__ __forceinline__ bool is_hidden(int first_key) {
    bool met = true;
    UNROLL for (int i = 0; i < 2 * FRAGMENTS; i++) met &= softmax[i / 2][i % 2].largest > SEEN;
    bool hidden = sample <= HIDDEN && (see_themselves || met);
    sample = corner(first_key + BLOCK_KEYS);
    if (__any_sync(0xffffffff, !hidden)) return false;
    UNROLL for (int row = 0; row < 2 * FRAGMENTS; row++) {
      UNROLL for (int i = 0; i < BLOCK_KEYS / 4; i += BIAS_V) {
        const int key = first_key + (int)(threadIdx.x % 4) * 2 + i / 2 * 8 + i % 2;
        float bias[BIAS_V];
        item.bias(io, bias, query_at(row / 2, row % 2), WHOLE_TURNS ? key : op::min(key, item.keys() - BIAS_V));
        UNROLL for (int e = 0; e < BIAS_V; e++) hidden &= bias[e] <= HIDDEN;
      }
    }
    return !__any_sync(0xffffffff, !hidden);
  }

  // Takes in COUNT keys from `first_key` on, which are at `keys`.
  template <int COUNT, bool MASKED>
  __device__ __forceinline__ void step(const Storage* keys, int first_key) {
    const int lane = threadIdx.x % 32;
    // Each fragment lies at a constant distance from one of these, which costs no instruction.
    const Storage* const q_row = own + (lane % 16 * ROW + lane / 16 * 8);
    const Storage* const k_row = keys + ((lane / 16 * 8 + lane % 8) * ROW + lane / 8 % 2 * 8);
    const Storage* const v_row = keys + ((BLOCK_KEYS + lane % 16) * ROW + lane / 16 * 8);
    float score[FRAGMENTS][COUNT / 8][4] = {};
    UNROLL for (int d = 0; d < 16 * K_STEPS; d += 16) {
      unsigned q[FRAGMENTS][4], k[4];
      UNROLL for (int f = 0; f < FRAGMENTS; f++) load_fragments(q[f], q_row + (16 * f * ROW + d));
      UNROLL for (int j = 0; j < COUNT / 8; j += 2) {
        load_fragments(k, k_row + (8 * j * ROW + d));
        UNROLL for (int f = 0; f < FRAGMENTS; f++) mma<Storage>(score[f][j], q[f], k[0], k[1]), mma<Storage>(score[f][j + 1], q[f], k[2], k[3]);
      }
    }

    UNROLL for (int i = 0; i < 2 * FRAGMENTS; i++) weigh<MASKED>(score[i / 2], i / 2, i % 2, first_key + lane % 4 * 2);

    // Two tiles of accumulators have the layout of one left operand.
    UNROLL for (int j = 0; j < COUNT / 8; j += 2) {
      unsigned weights[FRAGMENTS][4], v[4];
      UNROLL for (int i = 0; i < 4 * FRAGMENTS; i++) {
        const float* pair = score[i / 4][j + i % 4 / 2] + i % 2 * 2;
        weights[i / 4][i % 4] = pack_halves<Storage>(pair[0], pair[1]);
      }
      UNROLL for (int d = 0; d < V_STEPS; d++) {
        load_transposed_fragments(v, v_row + (8 * j * ROW + 16 * d));
        UNROLL for (int f = 0; f < FRAGMENTS; f++) {
          mma<Storage>(out[f][2 * d], weights[f], v[0], v[1]), mma<Storage>(out[f][2 * d + 1], weights[f], v[2], v[3]);
        }
      }
    }
  }

  // Turns the scores of the lane's row r of fragment f into weights. Its first key is `own_key`.
  template <bool MASKED, int TILES>
  __device__ __forceinline__ void weigh(float (&score)[TILES][4], int f, int r, int own_key) {
    constexpr bool OVERHANGS = MASKED && !WHOLE_TURNS;
    const int query = query_at(f, r);
    float largest = op::neutral<op::MAX>();
    UNROLL for (int i = 0; i < 2 * TILES; i += BIAS_V) {
      const int key = own_key + i / 2 * 8 + i % 2;
      float bias[BIAS_V];
      item.bias(io, bias, query, OVERHANGS ? op::min(key, item.keys() - BIAS_V) : key);
      UNROLL for (int e = 0; e < BIAS_V; e++) {
        float& s = score[i / 2][2 * r + i % 2 + e];
        const float raw = MAY_OVERFLOW ? op::nan_if_infinite(s) : s;
        const bool hidden = (OVERHANGS && key + e >= item.keys()) || (MASKED && CAUSAL && key + e > query);
        s = hidden ? op::neutral<op::MAX>() : BIASED ? fmaf(raw, SCALE, bias[e]) : raw;
        largest = op::max(largest, s);
      }
    }
    // Without a bias, the scale joins the factor that the exponential needs anyway.
    const float scale = BIASED ? 1.0f : SCALE;
    const float fade = softmax[f][r].raise(op::combine_lanes<op::MAX, 4>(largest), scale);
    UNROLL for (int j = 0; j < 2 * V_STEPS; j++) out[f][j][2 * r] *= fade, out[f][j][2 * r + 1] *= fade;
    UNROLL for (int i = 0; i < 2 * TILES; i++) {
      float& s = score[i / 2][2 * r + i % 2];
      s = softmax[f][r].weigh(s, scale);
    }
  }

  // Takes in the keys of a turn that any of the queries sees.
  __device__ __forceinline__ void take(const Storage* keys, int first_key) {
    if (SKIPS && is_hidden(first_key)) return;
    if constexpr (EDGE_KEYS == 0) {
      step<BLOCK_KEYS, true>(keys, first_key);
    } else if (first < item.queries()) {
      const int end = op::min(item.keys() - first_key, BLOCK_KEYS);
      const int seen_by_all = CAUSAL ? op::min(end, first + 1 - first_key) : end;
      const int seen_by_any = CAUSAL ? op::min(end, first + WARP_QUERIES - first_key) : end;
      int at = 0;
#pragma unroll 1
      for (; at + STEP_KEYS <= seen_by_all; at += STEP_KEYS) step<STEP_KEYS, false>(keys + at * ROW, first_key + at);
#pragma unroll 1
      for (; at < seen_by_any; at += EDGE_KEYS) step<EDGE_KEYS ? EDGE_KEYS : BLOCK_KEYS, true>(keys + at * ROW, first_key + at);
    }
  }

  // The warp is done with its queries, so their space turns the results into 16-byte rows.
  __device__ __forceinline__ void write() const {
    const int lane = threadIdx.x % 32;
    if (EDGE_KEYS > 0 && first >= item.queries()) return;
    UNROLL for (int i = 0; i < 2 * FRAGMENTS; i++) {
      const float scale = softmax[i / 2][i % 2].normalizer<4, ZERO_MASKED_ROWS>();
      UNROLL for (int j = 0; j < 2 * V_STEPS; j++) {
        const float pair[2] = {out[i / 2][j][i % 2 * 2] * scale, out[i / 2][j][i % 2 * 2 + 1] * scale};
        save<1, 2>(pair, own + (lane / 4 + 8 * i) * ROW + 8 * j + lane % 4 * 2);
      }
    }
    __syncwarp();
    UNROLL for (int pass = 0; pass < WARP_QUERIES * DV / 8; pass += 32) {
      const int row = (pass + lane) / (DV / 8), column = (pass + lane) % (DV / 8) * 8;
      if (row < WARP_QUERIES && first + row < item.queries()) {
        float v[8];
        load<1, 8>(v, own + row * ROW + column);
        io.epilogue(v, item.query_row(first + row), column);
        io.store(v, item.query_row(first + row), column);
      }
    }
  }
};

// With RESIDENT a block has many items, and fetches the next during the last turn of each.
__device__ __forceinline__ void attend(const Io& io) {
  if (threadIdx.x == 0) io.upcoming.prefetch();
  await_previous_kernel();
  unsigned round = 0, turn = 0;
  unsigned number = RESIDENT > 0 ? fetch_item(io, blockIdx.x, round, turn) : blockIdx.x;
#pragma unroll 1
  do {
    const Item item(io, number);
    if (!item.exists()) return;
    if (RESIDENT == 0) fetch_turn(io, item, 0, round, turn);
    const int end_key = CAUSAL ? op::min(item.keys(), item.first_query + BLOCK_QUERIES) : item.keys();
    // Where warps go their own ways, this tells the compiler that their lanes do not.
    const int in_block = (EDGE_KEYS > 0 ? max_of_warp(threadIdx.x / 32) : threadIdx.x / 32) * WARP_QUERIES;
    Queries queries{io, item, queries_at(round) + in_block * ROW, item.first_query + in_block};
#pragma unroll 1
    for (int first_key = 0; first_key < end_key; first_key += BLOCK_KEYS, turn++) {
      await_copies<0>();
      // Past this barrier these keys are complete, and the other stage is free to refill.
      __syncthreads();
      if (first_key + BLOCK_KEYS < end_key) {
        fetch_turn(io, item, first_key + BLOCK_KEYS, round, turn + 1);
      } else if (RESIDENT > 0) {
        number = fetch_item(io, item.number + gridDim.x, round + 1, turn + 1);
      }
      queries.take(keys_at(turn), first_key);
    }
    queries.write();
    round++;
  } while (RESIDENT > 0);
}
