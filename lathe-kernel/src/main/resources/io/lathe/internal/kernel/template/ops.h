// The scalar functions from which prologues, epilogues and element-wise kernels are composed.
// A device's lathe.h includes this, after the few functions that each device does in its own way.
#pragma once

#define OP LATHE_INLINE
#define GENERIC template <typename T> OP

namespace op {

GENERIC T same(T x) { return x; }
GENERIC float round_to_half(T x) { return to_float(to_half((float)x)); }

GENERIC T add(T a, T b) { return a + b; }
GENERIC T sub(T a, T b) { return a - b; }
GENERIC T mul(T a, T b) { return a * b; }
GENERIC T div(T a, T b) { return a / b; }
GENERIC T neg(T x) { return -x; }
GENERIC T abs(T x) { return x < 0 ? -x : x; }
GENERIC T max(T a, T b) { return a > b ? a : b; }
GENERIC T min(T a, T b) { return a < b ? a : b; }
GENERIC T sign(T x) { return x > 0 ? T(1) : x < 0 ? T(-1) : x; }
OP float abs(float x) { return fabsf(x); }
OP float max(float a, float b) { return max_or_nan(a, b); }
OP float min(float a, float b) { return min_or_nan(a, b); }
OP float fma(float x, float scale, float shift) { return fmaf(x, scale, shift); }

// Of coordinates, which are not negative.
OP int quotient(int a, int b) { return (unsigned)a / b; }
OP int remainder(int a, int b) { return (unsigned)a % b; }
// The first has the sign of the dividend, and the second that of the divisor.
GENERIC T fmod(T a, T b) { return a % b; }
OP float fmod(float a, float b) { return fmodf(a, b); }
GENERIC T mod(T a, T b) {
  const T rest = fmod(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

GENERIC T bitwiseand(T a, T b) { return a & b; }
GENERIC T bitwiseor(T a, T b) { return a | b; }
GENERIC T bitwisexor(T a, T b) { return a ^ b; }
GENERIC T bitwisenot(T x) { return ~x; }
GENERIC T shift_left(T x, T by) { return by < 8 * sizeof(T) ? x << by : 0; }
GENERIC T shift_right(T x, T by) { return by < 8 * sizeof(T) ? x >> by : 0; }

template <typename T, typename E>
OP T whole_power(T x, E exponent) {
  if (exponent != (E)(long long)exponent) return (T)::pow((double)x, (double)exponent);
  if (exponent < 0 && x != 1 && x != -1) return 0;
  unsigned long long result = 1, square = x;
  for (unsigned long long n = (long long)exponent; n != 0; n /= 2, square *= square) {
    if (n % 2) result *= square;
  }
  return (T)result;
}

GENERIC bool equal(T a, T b) { return a == b; }
GENERIC bool less(T a, T b) { return a < b; }
GENERIC bool lessorequal(T a, T b) { return a <= b; }
GENERIC bool greater(T a, T b) { return a > b; }
GENERIC bool greaterorequal(T a, T b) { return a >= b; }
// Keeps an overflow visible through a function that would make an infinity finite.
OP float nan_if_infinite(float x) { return fmaf(x, 0.0f, x); }
OP bool isnan(float x) { return x != x; }
GENERIC T where(bool condition, T a, T b) { return condition ? a : b; }
OP bool logical_and(bool a, bool b) { return a && b; }
OP bool logical_or(bool a, bool b) { return a || b; }
OP bool logical_xor(bool a, bool b) { return a != b; }
OP bool logical_not(bool x) { return !x; }

OP float ceil(float x) { return ceilf(x); }
OP float floor(float x) { return floorf(x); }
OP float round(float x) { return rintf(x); }
OP float reciprocal(float x) { return 1.0f / x; }
OP float sqrt(float x) { return sqrtf(x); }
OP float exp(float x) { return expf(x); }
OP float log(float x) { return logf(x); }
OP float sin(float x) { return sinf(x); }
OP float cos(float x) { return cosf(x); }
OP float tan(float x) { return tanf(x); }
OP float asin(float x) { return asinf(x); }
OP float acos(float x) { return acosf(x); }
OP float atan(float x) { return atanf(x); }
OP float sinh(float x) { return sinhf(x); }
OP float cosh(float x) { return coshf(x); }
OP float asinh(float x) { return asinhf(x); }
OP float acosh(float x) { return acoshf(x); }
OP float atanh(float x) { return atanhf(x); }
OP float tanh(float x) { return tanhf(x); }
OP float erf(float x) { return erff(x); }
GENERIC float pow(float x, T exponent) { return exponent == 2 ? x * x : powf(x, (float)exponent); }

GENERIC T relu(T x) { return max(x, T(0)); }
GENERIC T prelu(T x, T slope) { return x < 0 ? x * slope : x; }
OP float elu(float x, float alpha) { return x < 0 ? alpha * expm1f(x) : x; }
OP float sigmoid(float x) { return fast_reciprocal(1.0f + fast_exp2(x * -1.442695041f)); }
OP float swish(float x, float alpha) { return x * sigmoid(alpha * x); }
OP float softsign(float x) { return x / (1.0f + fabsf(x)); }
OP float softplus(float x) { return relu(x) + log1pf(expf(-fabsf(x))); }
OP float mish(float x) { return x * tanhf(softplus(x)); }
OP float hardsigmoid(float x, float alpha, float beta) { return min(relu(fmaf(x, alpha, beta)), 1.0f); }
OP float hardswish(float x) { return x * hardsigmoid(x, 1.0f / 6, 0.5f); }
// x P(x) for the normal distribution P, within 2e-7. The polynomial is a fit of log2 P(-t) up to 6.
OP float gelu(float x) {
  const float t = min(fabsf(x), 6.0f);
  const float high = fmaf(fmaf(fmaf(3.16171572e-5f, t, -7.50963052e-4f), t, 8.00297596e-3f), t, -5.32633588e-2f);
  return fmaf(-t, fast_exp2(fmaf(fmaf(fmaf(high, t, -0.458904386f), t, -1.15115058f), t, -0.999998927f)), relu(x));
}
// (1 + tanh(u)) / 2 is sigmoid(2u).
OP float gelu_tanh(float x) { return x * sigmoid(x * fmaf(x * x, 0.0713548163f, 1.595769122f)); }

// How pools and reductions combine values.
enum Combine { SUM, MEAN, MAX, MIN, PRODUCT };

template <int HOW>
OP float neutral() {
  return HOW == MAX ? __int_as_float(0xff800000) : HOW == MIN ? __int_as_float(0x7f800000) : 0.0f;
}

template <int HOW>
OP float combine(float a, float b) { return HOW == MAX ? max(a, b) : HOW == MIN ? min(a, b) : a + b; }

// The same in any type.
template <int HOW, typename T>
OP T fold(T a, T b) { return HOW == MAX ? max(a, b) : HOW == MIN ? min(a, b) : HOW == PRODUCT ? T(a * b) : T(a + b); }

}  // namespace op
