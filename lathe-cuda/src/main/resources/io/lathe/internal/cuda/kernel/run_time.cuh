// Sizes that each call gives. One stands where a template's constant would, and reads like an int.
#pragma once

// Its value is word AT of the kernel's argument, which the two numbers that divide by it follow.
template <typename Argument, int AT>
struct RunTime {
  LATHE_INLINE operator int() const { return (int)Argument::template word<AT>(); }

  // Granlund and Montgomery's division, which is exact for all 32 bits.
  LATHE_INLINE unsigned quotient(unsigned n) const {
    const unsigned long long high = (unsigned long long)n * Argument::template word<AT + 1>() >> 32;
    return (unsigned)((high + n) >> Argument::template word<AT + 2>());
  }
};

template <typename T> constexpr bool is_unsigned_int = false;
template <> constexpr bool is_unsigned_int<unsigned> = true;

#define RUN_TIME_TEMPLATE template <typename T, typename Argument, int AT> LATHE_INLINE

RUN_TIME_TEMPLATE auto operator/(T n, RunTime<Argument, AT> divisor) {
  if constexpr (is_unsigned_int<T>) {
    return divisor.quotient(n);
  } else {
    return n / (int)divisor;
  }
}

RUN_TIME_TEMPLATE auto operator%(T n, RunTime<Argument, AT> divisor) { return n - n / divisor * (int)divisor; }

// Whether a size is known, when the kernel is compiled, to be a multiple of a number.
LATHE_CONSTEXPR bool is_multiple(int size, int of) { return size % of == 0; }
template <typename Argument, int AT>
LATHE_CONSTEXPR bool is_multiple(RunTime<Argument, AT>, int) { return false; }

// Without these, the forms for floats would be the best match.
namespace op {
RUN_TIME_TEMPLATE auto min(T a, RunTime<Argument, AT> b) { return a < (int)b ? +a : (int)b; }
RUN_TIME_TEMPLATE auto max(T a, RunTime<Argument, AT> b) { return a > (int)b ? +a : (int)b; }
template <typename Argument, int AT> LATHE_INLINE int min(RunTime<Argument, AT> a, int b) { return min(b, a); }
template <typename Argument, int AT> LATHE_INLINE int max(RunTime<Argument, AT> a, int b) { return max(b, a); }
template <typename Argument, int AT> LATHE_INLINE unsigned min(RunTime<Argument, AT> a, unsigned b) { return min(b, a); }
template <typename Argument, int AT> LATHE_INLINE unsigned max(RunTime<Argument, AT> a, unsigned b) { return max(b, a); }
}  // namespace op
