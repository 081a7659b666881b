// Stands in for ptx.cuh and for the GPU itself, so that kernels run on the CPU under sanitizers.
// Each thread of a block is a fiber. A warp runs as far ahead as barriers allow, and asynchronous
// copies land as late as they may, so that a missing barrier or wait gives a wrong answer.
#pragma once
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "elements.cuh"

#define __host__
#define __device__
#define __global__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

struct alignas(16) uint4 { unsigned x, y, z, w; };
struct alignas(16) float4 { float x, y, z, w; };
struct Index { unsigned x, y, z; };
static Index threadIdx, blockIdx, blockDim, gridDim;

// For the emulator's own hot code, which follows no pointer that a kernel has computed.
#define UNCHECKED __attribute__((optimize("O2", "fp-contract=off"), no_sanitize("address", "alignment")))

namespace host {

enum State { READY, AT_WARP_BARRIER, AT_BLOCK_BARRIER, DONE };
struct Copy { void* to; const void* from; int group; };
struct Place { void* words[5]; };
struct Thread { Place place; bool started; State state; Copy copies[256]; int copy_count, group; char stack[1 << 16]; };

static Thread threads[1024];
static int running;
static Place scheduler;
static void* shared;
static void (*body)();
// What each lane of the running warp shows the others.
static struct { const unsigned short* row; unsigned a[4], b[2]; float value; } lanes[32];

inline void fail(const char* why) { fprintf(stderr, "%s\n", why); exit(1); }

// Unlike swapcontext, these make no system call. The two builtins may not share a function.
UNCHECKED __attribute__((noipa)) static void jump(Place& to) { __builtin_longjmp(to.words, 1); }

UNCHECKED __attribute__((noipa)) static void transfer(Place& from, Place& to) {
  if (!__builtin_setjmp(from.words)) jump(to);
}

UNCHECKED inline void wait(State state) {
  threads[running].state = state;
  transfer(threads[running].place, scheduler);
}

UNCHECKED inline Index position(unsigned i, Index in) { return {i % in.x, i / in.x % in.y, i / in.x / in.y}; }

// A fiber serves its thread in every block of every launch.
inline void serve() {
  for (;;) body(), wait(DONE);
}

UNCHECKED __attribute__((noipa)) static void start(Thread& thread) {
  static ucontext_t context;
  thread.started = true;
  getcontext(&context);
  context.uc_stack = {thread.stack, 0, sizeof thread.stack};
  makecontext(&context, serve, 0);
  if (!__builtin_setjmp(scheduler.words)) setcontext(&context);
}

UNCHECKED inline void run_warp(int first, int end) {
  for (int waiting = 1; waiting > 0;) {
    waiting = 0;
    for (int t = first; t < end; t++) {
      if (threads[t].state == DONE) continue;
      running = t, threadIdx = position(t, blockDim);
      threads[t].started ? transfer(scheduler, threads[t].place) : start(threads[t]);
      waiting += threads[t].state == AT_WARP_BARRIER;
    }
    if (waiting != 0 && waiting != 32) fail("only part of a warp reached a warp-wide instruction");
  }
}

inline void launch(void (*kernel)(), Index grid, Index block_size, int shared_bytes) {
  const int count = block_size.x * block_size.y * block_size.z;
  body = kernel, gridDim = grid, blockDim = block_size;
  shared = malloc(shared_bytes);
  for (unsigned block = 0; block < grid.x * grid.y * grid.z; block++) {
    blockIdx = position(block, grid);
    memset(shared, 0xff, shared_bytes);
    for (int t = 0; t < count; t++) {
      Thread& thread = threads[t];
      thread.state = READY, thread.copy_count = thread.group = 0;
    }
    for (int done = 0; done < count;) {
      for (int t = 0; t < count; t += 32) run_warp(t, t + 32 < count ? t + 32 : count);
      done = 0;
      for (int t = 0; t < count; t++) done += threads[t].state == DONE;
      if (done != 0 && done != count) fail("only part of a block reached a barrier");
    }
  }
  free(shared);
}

// Memory that nothing has written reads as NaN.
inline char* buffer(long bytes, const char* file) {
  char* memory = (char*)memset(malloc(bytes), 0xff, bytes);
  if (FILE* in = fopen(file, "rb")) {
    if (fread(memory, 1, bytes, in) != bytes) fail("a buffer's file is short");
    fclose(in);
  }
  return memory;
}

inline void dump(const char* memory, long bytes, const char* file) {
  FILE* out = fopen(file, "wb");
  fwrite(memory, 1, bytes, out);
  fclose(out);
}

}  // namespace host

inline void __syncthreads() { host::wait(host::AT_BLOCK_BARRIER); }
inline void __threadfence() {}
inline float __int_as_float(unsigned bits) { float f; memcpy(&f, &bits, 4); return f; }
inline unsigned __float_as_uint(float f) { unsigned bits; memcpy(&bits, &f, 4); return bits; }
inline int atomicAdd(int* p, int value) { return (*p += value) - value; }
inline float atomicAdd(float* p, float value) { const float old = *p; *p += value; return old; }
inline int atomicMax(int* p, int value) { const int old = *p; *p = old > value ? old : value; return old; }
template <typename T> inline T atomicCAS(T* p, T expected, T value) { const T old = *p; if (old == expected) *p = value; return old; }
template <typename T> inline T __ldcg(const T* p) { return *p; }
inline float rsqrtf(float x) { return 1 / sqrtf(x); }

inline int __syncthreads_or(int vote) {
  static int any;
  __syncthreads();
  any = 0;
  __syncthreads();
  any |= vote;
  __syncthreads();
  return any;
}
inline void __syncwarp() { host::wait(host::AT_WARP_BARRIER); }

inline float __shfl_sync(unsigned, float value, int lane) {
  host::lanes[host::running % 32].value = value;
  host::wait(host::AT_WARP_BARRIER);
  const float other = host::lanes[lane].value;
  host::wait(host::AT_WARP_BARRIER);
  return other;
}

inline float __shfl_xor_sync(unsigned all, float value, int mask) { return __shfl_sync(all, value, host::running % 32 ^ mask); }

// Folds one word of each lane, in the order of the lanes.
template <typename Fold>
inline unsigned fold_lanes(unsigned own, Fold fold) {
  host::lanes[host::running % 32].b[0] = own;
  host::wait(host::AT_WARP_BARRIER);
  unsigned all = 0;
  for (const auto& lane : host::lanes) all = fold(all, lane.b[0]);
  host::wait(host::AT_WARP_BARRIER);
  return all;
}

inline unsigned __ballot_sync(unsigned, bool vote) { return fold_lanes(vote, [](unsigned all, unsigned x) { return all >> 1 | x << 31; }); }
inline bool __any_sync(unsigned all, bool vote) { return __ballot_sync(all, vote) != 0; }
inline unsigned max_of_warp(unsigned own) { return fold_lanes(own, [](unsigned all, unsigned x) { return x > all ? x : all; }); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }

// A type of halves with so many bits of exponent. Only a table is fast enough for the products.
template <int EXPONENT_BITS>
struct HalfFormat {
  static constexpr int FRACTION = 15 - EXPONENT_BITS, BIAS = (1 << (EXPONENT_BITS - 1)) - 1, INFINITE = 0x7fff >> FRACTION << FRACTION;
  float values[1 << 16];

  UNCHECKED HalfFormat() {
    for (int i = 0; i < 1 << 15; i++) {
      const int exponent = i >> FRACTION, fraction = i & ((1 << FRACTION) - 1);
      const float finite = ldexpf(exponent ? fraction + (1 << FRACTION) : 2 * fraction, exponent - BIAS - FRACTION);
      values[i] = i < INFINITE ? finite : i == INFINITE ? INFINITY : NAN, values[i + 0x8000] = -values[i];
    }
  }

  // Rounds to nearest even. A carry out of the fraction raises the exponent, up to infinity.
  UNCHECKED unsigned short bits_of(float x) const {
    if (x != x) return 0x7fff;
    int exponent = ilogbf(x);
    exponent = exponent < 1 - BIAS ? 1 - BIAS : exponent;
    const int magnitude = exponent > BIAS ? INFINITE : ((exponent + BIAS - 1) << FRACTION) + (int)rintf(ldexpf(fabsf(x), FRACTION - exponent));
    return magnitude | (__builtin_signbit(x) ? 0x8000 : 0);
  }
};

template <typename T> struct Halves;
#define HOST_HALF(T, PTX, EXPONENT_BITS, ...)                                            \
  template <> struct Halves<T> { static inline const HalfFormat<EXPONENT_BITS> format; }; \
  UNCHECKED inline float to_float(T h) { return Halves<T>::format.values[h.bits]; }
LATHE_HALVES(HOST_HALF)

template <typename T = half> inline T to_half(float value) { return {Halves<T>::format.bits_of(value)}; }
template <typename T> UNCHECKED inline float half_of(unsigned pair, int which) { return Halves<T>::format.values[pair >> 16 * which & 0xffff]; }
template <typename T = half> inline void unpack_halves(unsigned pair, float& low, float& high) { low = half_of<T>(pair, 0), high = half_of<T>(pair, 1); }
template <typename T = half> inline unsigned pack_halves(float low, float high) { return to_half<T>(low).bits | (unsigned)to_half<T>(high).bits << 16; }
inline float max_or_nan(float a, float b) { return a > b || a != a ? a : b; }
inline float min_or_nan(float a, float b) { return a < b || a != a ? a : b; }
template <typename T = half>
inline unsigned max_halves(unsigned a, unsigned b) {
  return pack_halves<T>(max_or_nan(half_of<T>(a, 0), half_of<T>(b, 0)), max_or_nan(half_of<T>(a, 1), half_of<T>(b, 1)));
}
inline float fast_exp2(float x) { return exp2f(x); }
inline float fast_reciprocal(float x) { return 1 / x; }
inline void await_previous_kernel() {}
template <typename T = half> inline T* dynamic_shared() { return (T*)host::shared; }

template <bool CACHED>
inline void copy_async(void* to, const void* from, bool valid) {
  static const uint4 zeros = {};
  host::Thread& thread = host::threads[host::running];
  if (thread.copy_count == 256) host::fail("too many copies in flight");
  memset(to, 0xff, 16);
  thread.copies[thread.copy_count++] = {to, valid ? (const void*)from : &zeros, thread.group};
}

inline void commit_copies() { host::threads[host::running].group++; }

template <int PENDING>
inline void await_copies() {
  host::Thread& thread = host::threads[host::running];
  int kept = 0;
  for (int i = 0; i < thread.copy_count; i++) {
    const host::Copy copy = thread.copies[i];
    if (copy.group < thread.group - PENDING) {
      *(uint4*)copy.to = *(const uint4*)copy.from;
    } else {
      thread.copies[kept++] = copy;
    }
  }
  thread.copy_count = kept;
}

inline void load_fragments(unsigned (&f)[4], const void* row) {
  const int lane = host::running % 32;
  if ((size_t)row % 16 != 0) host::fail("a fragment's row is not aligned");
  host::lanes[lane].row = (const unsigned short*)row;
  host::wait(host::AT_WARP_BARRIER);
  for (int i = 0; i < 4; i++) f[i] = ((const unsigned*)host::lanes[8 * i + lane / 4].row)[lane % 4];
  host::wait(host::AT_WARP_BARRIER);
}

inline void load_transposed_fragments(unsigned (&f)[4], const void* row) {
  const int lane = host::running % 32;
  if ((size_t)row % 16 != 0) host::fail("a fragment's row is not aligned");
  host::lanes[lane].row = (const unsigned short*)row;
  host::wait(host::AT_WARP_BARRIER);
  for (int i = 0; i < 4; i++) {
    const auto* pair = host::lanes + 8 * i + lane % 4 * 2;
    f[i] = pair[0].row[lane / 4] | (unsigned)pair[1].row[lane / 4] << 16;
  }
  host::wait(host::AT_WARP_BARRIER);
}

UNCHECKED inline float add_products(const float* values, float sum, int lane, int i) {
  const int column = lane % 4 * 2 + i % 2;
  for (int k = 0; k < 16; k++) {
    sum += values[host::lanes[lane / 4 * 4 + k % 8 / 2].a[i / 2 + k / 8 * 2] >> k % 2 * 16 & 0xffff] *
           values[host::lanes[column * 4 + k % 8 / 2].b[k / 8] >> k % 2 * 16 & 0xffff];
  }
  return sum;
}

template <typename T = half>
inline void mma(float (&c)[4], const unsigned (&a)[4], unsigned b0, unsigned b1) {
  const int lane = host::running % 32;
  memcpy(host::lanes[lane].a, a, sizeof a);
  host::lanes[lane].b[0] = b0, host::lanes[lane].b[1] = b1;
  host::wait(host::AT_WARP_BARRIER);
  for (int i = 0; i < 4; i++) c[i] = add_products(Halves<T>::format.values, c[i], lane, i);
  host::wait(host::AT_WARP_BARRIER);
}

template <typename T = half>
inline void mma_shallow(float (&c)[4], unsigned a0, unsigned a1, unsigned b) { mma<T>(c, {a0, a1, 0, 0}, b, 0); }
inline void insist_on(float) {}

inline void prefetch_bytes(const char*, int) {}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned picked = 0;
  for (int i = 0; i < 4; i++) picked |= (((unsigned long)high << 32 | low) >> 8 * (selector >> 4 * i & 7) & 0xff) << 8 * i;
  return picked;
}

inline float e4m3_value(int code) {
  const int exponent = code >> 3 & 15, fraction = code & 7;
  return (code & 127) == 127 ? NAN : (code & 128 ? -1 : 1) * ((exponent ? 8 + fraction : 2 * fraction) << exponent) / 1024.0f;
}

inline int e4m3_code(float x) {
  int code = 0;
  for (; code < 126; code++) {
    const float middle = (e4m3_value(code) + e4m3_value(code + 1)) / 2;
    if (fabsf(x) < middle || (fabsf(x) == middle && code % 2 == 0)) break;
  }
  return x != x ? 127 : code | (x < 0) << 7;
}

inline unsigned short pack_e4m3(float low, float high) { return e4m3_code(low) | e4m3_code(high) << 8; }
inline void unpack_e4m3(unsigned short pair, float& low, float& high) { low = e4m3_value(pair & 255), high = e4m3_value(pair >> 8); }

namespace host {
static const void* argument;
}

#define DECLARE_ARGUMENT(kernel) \
  struct Argument { template <int AT> static unsigned word() { return ((const unsigned*)host::argument)[AT]; } }
