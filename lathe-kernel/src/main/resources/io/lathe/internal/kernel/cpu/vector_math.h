// The C library's functions are calls, and a loop with a call does not vectorize. These have no
// branches or tables, and inside namespace op they hide the library's. All keep NaNs and infinities.
#pragma once

namespace op {

// Without the instruction, the library's fmaf is a slow emulation.
LATHE_INLINE float fmaf(float a, float b, float c) { return a * b + c; }

// Taylor's series of e^r - 1, for |r| up to log(2) / 2.
LATHE_INLINE float expm1_near_zero(float r) {
  return r + r * r * (0.5f + r * (1.0f / 6 + r * (1.0f / 24 + r * (1.0f / 120 + r * (1.0f / 720 + r * (1.0f / 5040))))));
}

// Writes x as n log(2) + r, and returns r. Adding 1.5 * 2^23 leaves the rounded n in the low bits.
LATHE_INLINE float reduce_by_log2(float x, int& n) {
  const float shifted = x * 1.442695041f + 0x1.8p23f, whole = shifted - 0x1.8p23f;
  n = (int)(__float_as_uint(shifted) - 0x4b400000u);
  return x - whole * 0.693359375f + whole * 2.12194440e-4f;
}

LATHE_INLINE float power_of_two(int n) { return __int_as_float((unsigned)(n + 127) << 23); }

LATHE_INLINE float expf(float x) {
  // Underflow is slow on most processors, and masked scores would meet it all the time.
  const bool vanishes = x < -104.0f;
  int n;
  const float r = reduce_by_log2(vanishes ? 0.0f : x > 89.0f ? 89.0f : x, n);
  const float result = (1.0f + expm1_near_zero(r)) * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
  return vanishes ? 0.0f : result;
}

LATHE_INLINE float expm1f(float x) { return fabsf(x) < 0.34f ? expm1_near_zero(x) : expf(x) - 1.0f; }

LATHE_INLINE float tanhf(float x) {
  int n;
  const float series = expm1_near_zero(reduce_by_log2(fabsf(x) > 10.0f ? 20.0f : 2 * fabsf(x), n));
  const float e = power_of_two(n) * series + (power_of_two(n) - 1.0f);
  return copysignf(e / (e + 2.0f), x);
}

// With x = m 2^n and m near 1, log(m) is 2 artanh((m - 1) / (m + 1)).
LATHE_INLINE float logf(float x) {
  const bool tiny = x < 0x1p-126f;
  const unsigned bits = __float_as_uint(tiny ? x * 0x1p24f : x);
  const int n = (int)(bits - 0x3f3504f3u) >> 23;
  const float m = __int_as_float(bits - ((unsigned)n << 23)), s = (m - 1.0f) / (m + 1.0f), q = s * s;
  const float series = 2 * s * (1.0f + q * (1.0f / 3 + q * (1.0f / 5 + q * (1.0f / 7 + q * (1.0f / 9)))));
  const float result = ((float)n - (tiny ? 24.0f : 0.0f)) * 0.693147181f + series;
  return x == 0 ? -INFINITY : x < 0 ? NAN : x < INFINITY ? result : x;
}

// The second factor makes up for what rounding 1 + x lost.
LATHE_INLINE float log1pf(float x) {
  const float u = 1.0f + x;
  return (u == 1.0f) | (u == INFINITY) ? x : logf(u) * (x / (u - 1.0f));
}

// Taylor's series near zero, and elsewhere formula 7.1.26 of Abramowitz and Stegun.
LATHE_INLINE float erff(float x) {
  const float a = fabsf(x) > 4.5f ? 4.5f : fabsf(x), q = a * a, t = 1.0f / (1.0f + 0.3275911f * a);
  const float near = 1.128379167f * a * (1.0f - q * (1.0f / 3 - q * (1.0f / 10 - q * (1.0f / 42 - q * (1.0f / 216 - q * (1.0f / 1320))))));
  const float tail = t * (0.254829592f - t * (0.284496736f - t * (1.421413741f - t * (1.453152027f - t * 1.061405429f))));
  int n;
  const float gaussian = 1.0f + expm1_near_zero(reduce_by_log2(-q, n));
  return copysignf(a < 0.5f ? near : 1.0f - tail * gaussian * power_of_two(n), x);
}

}  // namespace op

LATHE_INLINE float fast_exp2(float x) { return op::expf(x * 0.693147181f); }
LATHE_INLINE float fast_reciprocal(float x) { return 1.0f / x; }
