// A softmax over scores that arrive in batches, for sums that it weights as they go.
#pragma once
#include "lathe.h"

struct RunningSoftmax {
  float largest = op::neutral<op::MAX>();
  // Weights are relative to this: the largest score, or 0 while all have been -infinity.
  float reference = 0;
  // This thread's share of the sum of all weights.
  float sum = 0;

  // Takes in a batch's largest score. Returns the factor by which earlier weights shrink. The
  // softmax is that of the scores times `scale`, which is positive.
  __device__ __forceinline__ float raise(float batch_largest, float scale = 1) {
    const float before = largest;
    largest = op::max(largest, batch_largest);
    reference = largest == op::neutral<op::MAX>() ? 0.0f : largest;
    const float fade = weight(before, scale);
    sum *= fade;
    return fade;
  }

  // Counts one score of the batch, and returns its weight.
  __device__ __forceinline__ float weigh(float score, float scale = 1) {
    const float w = weight(score, scale);
    sum += w;
    return w;
  }

  // Returns 1 / the sum over LANES threads. Where every key is hidden the softmax is NaN, or zero.
  template <int LANES, bool ZERO_IF_EMPTY>
  __device__ __forceinline__ float normalizer() const {
    const float total = op::combine_lanes<op::SUM, LANES>(sum);
    return ZERO_IF_EMPTY && total == 0 ? 0.0f : 1.0f / total;
  }

  // Subtracting comes first: a masked score times log2(e) would overflow.
  __device__ __forceinline__ float weight(float score, float scale) const { return fast_exp2((score - reference) * (scale * 1.442695041f)); }
};
