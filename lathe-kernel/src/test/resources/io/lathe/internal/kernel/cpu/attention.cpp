// @matches attention
// @require !CAUSAL && !ZERO_MASKED_ROWS
// @grid ROWS

extern "C" void attention(const Io io, int row) {
  const int first = row / QUERIES * KEYS;
  float scores[KEYS], largest = -INFINITY, total = 0;
  for (int key = 0; key < KEYS; key++) {
    float sum = 0;
    for (int d = 0; d < D; d++) sum += io.query(row, d) * io.key(first + key, d);
    scores[key] = SCALE * sum + io.bias(row, key);
    largest = op::max(largest, scores[key]);
  }
  for (float& score : scores) total += score = op::exp(score - largest);
  for (int d = 0; d < DV; d++) {
    float sum = 0;
    for (int key = 0; key < KEYS; key++) sum += scores[key] * io.value(first + key, d);
    io.store(io.epilogue(sum / total, row, d), row, d);
  }
}
