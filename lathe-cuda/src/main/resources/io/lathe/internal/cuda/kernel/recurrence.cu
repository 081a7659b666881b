// All the steps of a recurrent layer. A block takes one item in one direction, and keeps its state in
// shared memory. PARTS threads share each V columns of the product with that state.
//
// @matches recurrence
// @runtime BATCH STEPS ROWS
// @let UNITS = COLUMNS
// @let V = min(4, lowest_bit(UNITS))
// @let VECTORS = GATES * UNITS / V
// @let PARTS = max(1, min(1024 / VECTORS, UNITS / 8))
// @let THREADS = min(1024, ceil_div(VECTORS * PARTS, 32) * 32)
// @grid DIRECTIONS * BATCH
// @threads THREADS

enum Cell { TANH, RELU, GRU, LINEAR_GRU, LSTM, COUPLED_LSTM };

using Sums = float[PARTS][GATES * UNITS];

// Multiplies a state by the weights of some gates.
LATHE_INLINE void multiply(const Io& io, int direction, const float* state, Sums& sums, int first_gate, int gates) {
  const int vectors = gates * UNITS / V;
  __syncthreads();
  for (int job = threadIdx.x; job < vectors * PARTS; job += THREADS) {
    const int part = job / vectors, column = first_gate * UNITS + job % vectors * V;
    float sum[V] = {};
#pragma unroll 8
    for (int k = part; k < UNITS; k += PARTS) {
      float weights[V];
      io.filter(weights, direction * UNITS + k, column);
      UNROLL for (int i = 0; i < V; i++) sum[i] = fmaf(weights[i], state[k], sum[i]);
    }
    UNROLL for (int i = 0; i < V; i++) sums[part][column + i] = sum[i];
  }
  __syncthreads();
}

LATHE_INLINE float clip(float x) { return op::min(op::max(x, -CLIP), CLIP); }

extern "C" __global__ void __launch_bounds__(THREADS) recurrence(const Io io) {
  __shared__ float hidden[UNITS], memory[UNITS];
  __shared__ Sums sums;
  const int direction = blockIdx.x / BATCH, first_row = blockIdx.x * (STEPS + 2);
  await_previous_kernel();
  const int length = io.lengths(blockIdx.x % BATCH, 0);
  for (int u = threadIdx.x; u < UNITS; u += THREADS) {
    hidden[u] = length > 0 ? io.hidden(blockIdx.x, u) : 0.0f;
    memory[u] = length > 0 ? io.memory(blockIdx.x, u) : 0.0f;
  }

  for (int step = 0; step < length; step++) {
    const int t = direction + BACKWARDS ? length - 1 - step : step;
    const auto given = [&](int gate, int u) { return io.gates(blockIdx.x * STEPS + t, gate * UNITS + u); };
    const auto extra = [&](int gate, int u) { return io.extra(direction, gate * UNITS + u); };
    const auto product = [&](int gate, int u) {
      float sum = 0;
      UNROLL for (int part = 0; part < PARTS; part++) sum += sums[part][gate * UNITS + u];
      return sum;
    };
    const auto opened = [&](int gate, int u, float more) { return op::sigmoid(clip(given(gate, u) + product(gate, u) + more)); };

    multiply(io, direction, hidden, sums, 0, CELL == GRU ? 2 : GATES);
    if constexpr (CELL == GRU) {
      for (int u = threadIdx.x; u < UNITS; u += THREADS) memory[u] = opened(1, u, 0) * hidden[u];
      multiply(io, direction, memory, sums, 2, 1);
    }
    for (int u = threadIdx.x; u < UNITS; u += THREADS) {
      if constexpr (CELL >= LSTM) {
        const float in = opened(0, u, extra(0, u) * memory[u]);
        const float forget = CELL == COUPLED_LSTM ? 1 - in : opened(2, u, extra(2, u) * memory[u]);
        memory[u] = forget * memory[u] + in * op::tanh(clip(given(3, u) + product(3, u)));
        hidden[u] = opened(1, u, extra(1, u) * memory[u]) * op::tanh(memory[u]);
      } else if constexpr (CELL >= GRU) {
        const float recurrent = (product(2, u) + extra(2, u)) * (CELL == GRU ? 1.0f : opened(1, u, 0));
        const float kept = opened(0, u, 0);
        hidden[u] = (1 - kept) * op::tanh(clip(given(2, u) + recurrent)) + kept * hidden[u];
      } else {
        const float sum = clip(given(0, u) + product(0, u));
        hidden[u] = CELL == RELU ? op::relu(sum) : op::tanh(sum);
      }
      io.store(hidden[u], first_row + t, u);
    }
  }
  for (int u = threadIdx.x; u < UNITS; u += THREADS) {
    for (int t = length; t < STEPS; t++) io.store(0.0f, first_row + t, u);
    io.store(hidden[u], first_row + STEPS, u);
    io.store(memory[u], first_row + STEPS + 1, u);
  }
}
