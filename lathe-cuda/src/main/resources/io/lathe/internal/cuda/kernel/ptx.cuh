// Every instruction that plain C++ cannot say, and the differences between GPU generations.
// No toolkit header is included anywhere: users may have NVRTC alone.
#pragma once
#include "elements.cuh"

// What a header's @tensor gives: the driver's description of a tensor, for bulk.cuh.
struct alignas(64) TensorMap {
  unsigned long long words[16];
};

// Unlike fmaxf and fminf these keep a NaN, so that a fused ReLU cannot hide one.
__device__ __forceinline__ float max_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  float r;
  asm("max.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
  return r;
#else
  return a > b || a != a ? a : b;
#endif
}

__device__ __forceinline__ float min_or_nan(float a, float b) {
#if __CUDA_ARCH__ >= 800
  float r;
  asm("min.NaN.f32 %0, %1, %2;" : "=f"(r) : "f"(a), "f"(b));
  return r;
#else
  return a < b || a != a ? a : b;
#endif
}

// The instructions that depend on the type of the halves. Two halves travel in a word, so a call
// names their type, as in mma<Storage>. Each type also has a `to_float`.
template <typename T = half> __device__ T to_half(float f);
template <typename T = half> __device__ void unpack_halves(unsigned pair, float& low, float& high);
template <typename T = half> __device__ unsigned pack_halves(float low, float high);
// The larger of each two halves, or NaN.
template <typename T = half> __device__ unsigned max_halves(unsigned a, unsigned b);
// c (16x8, FP32) += a (16x8) * b (8x8), across the warp.
template <typename T = half> __device__ void mma_shallow(float (&c)[4], unsigned a0, unsigned a1, unsigned b);
// c (16x8, FP32) += a (16x16) * b (16x8), across the warp.
template <typename T = half> __device__ void mma(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1);

#define LATHE_HALF_INSTRUCTIONS(T, PTX, ...)                                                                \
  __device__ __forceinline__ float to_float(T h) {                                                          \
    float f;                                                                                                \
    asm("cvt.f32." PTX " %0, %1;" : "=f"(f) : "h"(h.bits));                                                 \
    return f;                                                                                               \
  }                                                                                                         \
  template <>                                                                                               \
  __device__ __forceinline__ T to_half<T>(float f) {                                                        \
    T h;                                                                                                    \
    asm("cvt.rn." PTX ".f32 %0, %1;" : "=h"(h.bits) : "f"(f));                                              \
    return h;                                                                                               \
  }                                                                                                         \
  template <>                                                                                               \
  __device__ __forceinline__ void unpack_halves<T>(unsigned pair, float& low, float& high) {                \
    asm("{.reg .b16 l, h; mov.b32 {l, h}, %2; cvt.f32." PTX " %0, l; cvt.f32." PTX " %1, h;}"               \
        : "=f"(low), "=f"(high)                                                                             \
        : "r"(pair));                                                                                       \
  }                                                                                                         \
  template <>                                                                                               \
  __device__ __forceinline__ unsigned pack_halves<T>(float low, float high) {                               \
    if constexpr (__CUDA_ARCH__ >= 800) {                                                                   \
      unsigned pair;                                                                                        \
      asm("cvt.rn." PTX "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));                           \
      return pair;                                                                                          \
    } else {                                                                                                \
      return to_half<T>(low).bits | (unsigned)to_half<T>(high).bits << 16;                                  \
    }                                                                                                       \
  }                                                                                                         \
  template <>                                                                                               \
  __device__ __forceinline__ unsigned max_halves<T>(unsigned a, unsigned b) {                               \
    if constexpr (__CUDA_ARCH__ >= 800) {                                                                   \
      asm("max.NaN." PTX "x2 %0, %0, %1;" : "+r"(a) : "r"(b));                                              \
      return a;                                                                                             \
    } else {                                                                                                \
      float low[2], high[2];                                                                                \
      unpack_halves<T>(a, low[0], high[0]), unpack_halves<T>(b, low[1], high[1]);                           \
      return pack_halves<T>(max_or_nan(low[0], low[1]), max_or_nan(high[0], high[1]));                      \
    }                                                                                                       \
  }                                                                                                         \
  template <>                                                                                               \
  __device__ __forceinline__ void mma_shallow<T>(float (&c)[4], unsigned a0, unsigned a1, unsigned b) {     \
    asm volatile("mma.sync.aligned.m16n8k8.row.col.f32." PTX "." PTX ".f32 "                                \
                 "{%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"                                      \
                 : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                           \
                 : "r"(a0), "r"(a1), "r"(b));                                                               \
  }                                                                                                         \
  template <>                                                                                               \
  __device__ __forceinline__ void mma<T>(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) { \
    if constexpr (__CUDA_ARCH__ >= 800) {                                                                   \
      asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." PTX "." PTX ".f32 "                             \
                   "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                        \
                   : "+f"(c[0]), "+f"(c[1]), "+f"(c[2]), "+f"(c[3])                                         \
                   : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                         \
    } else {                                                                                                \
      mma_shallow<T>(c, a[0], a[1], b0);                                                                    \
      mma_shallow<T>(c, a[2], a[3], b1);                                                                    \
    }                                                                                                       \
  }
LATHE_HALVES(LATHE_HALF_INSTRUCTIONS)

// One instruction each, good to 2 units in the last place; denormal results become zero.
__device__ __forceinline__ float fast_exp2(float x) {
  float r;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  return r;
}

__device__ __forceinline__ float fast_reciprocal(float x) {
  float r;
  asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(r) : "f"(x));
  return r;
}

// Gives each lane of the warp the largest of their values.
__device__ __forceinline__ unsigned max_of_warp(unsigned x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_max_sync(0xffffffff, x);
#else
  for (int step = 16; step > 0; step /= 2) x = max(x, __shfl_xor_sync(0xffffffff, x, step));
  return x;
#endif
}

// From sm_90 on a kernel may start while the one before it still runs. Every kernel calls this
// before it touches anything but weights; it then lets the next kernel start in the same way.
// Activations must never be read through __restrict__ or __ldg, which could move above this.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;" ::: "memory");
#endif
}

template <typename T = half>
__device__ __forceinline__ T* dynamic_shared() {
  extern __shared__ uint4 dynamic_shared_memory[];
  return reinterpret_cast<T*>(dynamic_shared_memory);
}

__device__ __forceinline__ unsigned shared_address(const void* p) {
  return (unsigned)__cvta_generic_to_shared(p);
}

// Starts a copy of 16 bytes to shared memory, or of zeros if `valid` is false. CACHED keeps the
// source in L1, for data that this block reads again.
template <bool CACHED>
__device__ __forceinline__ void copy_async(void* to, const void* from, bool valid) {
#if __CUDA_ARCH__ >= 800
  if (CACHED) {
    asm volatile("cp.async.ca.shared.global [%0], [%1], 16, %2;"
                 :: "r"(shared_address(to)), "l"(from), "r"(valid ? 16 : 0) : "memory");
  } else {
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], 16, %2;"
                 :: "r"(shared_address(to)), "l"(from), "r"(valid ? 16 : 0) : "memory");
  }
#else
  *reinterpret_cast<uint4*>(to) = valid ? *reinterpret_cast<const uint4*>(from) : uint4{0, 0, 0, 0};
#endif
}

// From sm_90 on, asks for a multiple of 16 bytes to be brought into L2.
__device__ __forceinline__ void prefetch_bytes(const char* from, int bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" :: "l"(from), "r"(bytes) : "memory");
#endif
}

// Closes the group of copies started since the last call.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

// Waits until at most PENDING of this thread's groups are unfinished.
template <int PENDING>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" :: "n"(PENDING) : "memory");
#endif
}

// Loads four 8x8 matrices as tensor-core fragments. Lane l names row l % 8 of matrix l / 8.
__device__ __forceinline__ void load_fragments(unsigned (&f)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
               : "r"(shared_address(row))
               : "memory");
}

// The same, with each matrix transposed.
__device__ __forceinline__ void load_transposed_fragments(unsigned (&f)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(f[0]), "=r"(f[1]), "=r"(f[2]), "=r"(f[3])
               : "r"(shared_address(row))
               : "memory");
}

// Makes the compiler compute a value that nothing else needs, for the sake of its loads.
__device__ __forceinline__ void insist_on(float x) {
  if (__float_as_int(x) == 0x7fedcba9) asm volatile("nanosleep.u32 0;");
}

// Two E4M3 floats, from sm_89 on. What is out of range becomes the largest.
__device__ __forceinline__ unsigned short pack_e4m3(float low, float high) {
  unsigned short pair = 0x7f7f;
#if __CUDA_ARCH__ >= 890
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(pair) : "f"(high), "f"(low));
#endif
  return pair;
}

__device__ __forceinline__ void unpack_e4m3(unsigned short pair, float& low, float& high) {
  unsigned halves = 0x7fff7fff;
#if __CUDA_ARCH__ >= 890
  asm("cvt.rn.f16x2.e4m3x2 %0, %1;" : "=r"(halves) : "h"(pair));
#endif
  unpack_halves(halves, low, high);
}

// Declares `Argument::word<AT>()`, which reads the kernel's argument from any function that is
// inlined into the kernel.
#define DECLARE_ARGUMENT(kernel)                                                       \
  struct Argument {                                                                    \
    template <int AT>                                                                  \
    static __device__ __forceinline__ unsigned word() {                                \
      unsigned value;                                                                  \
      asm("ld.param.u32 %0, [" #kernel "_param_0+%1];" : "=r"(value) : "n"(4 * AT));   \
      return value;                                                                    \
    }                                                                                  \
  }
