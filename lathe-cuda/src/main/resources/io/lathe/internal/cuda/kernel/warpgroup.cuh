// Hopper's warpgroup products, which only sm_90a has. Four warps issue each one together.
#pragma once
#include "lathe.h"

// Describes rows of 64 halves in shared memory, swizzled in 16-byte chunks over groups of 8 rows.
using Tile = unsigned long long;

// `first` is on a boundary of 1,024 bytes. The fields: address, an unused stride, the distance
// between groups of rows (all in units of 16 bytes), and the kind of swizzle.
template <int ROWS_BETWEEN_GROUPS = 8>
__device__ __forceinline__ Tile tile_at(const void* first) {
  return (shared_address(first) & 0x3ffff) >> 4 | 1ull << 16 | 8ull * ROWS_BETWEEN_GROUPS << 32 | 1ull << 62;
}

// Moves along a row, or down by any number of rows, as the swizzle goes by the address alone.
__device__ __forceinline__ Tile advanced(Tile tile, int halves) { return tile + halves / 8; }

// Lets products see what this thread has put in shared memory.
__device__ __forceinline__ void publish_to_warpgroups() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
__device__ __forceinline__ void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

template <int PENDING>
__device__ __forceinline__ void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" :: "n"(PENDING) : "memory");
}

// Keeps the compiler from reading sums before the wait for them.
template <int TILES>
__device__ __forceinline__ void settle(float (&c)[TILES][4]) {
  UNROLL for (int i = 0; i < 4 * TILES; i++) asm volatile("" : "+f"(c[i / 4][i % 4]) :: "memory");
}

// warpgroup_mma starts c = a (64 rows) * b (N rows) transposed, plus c if `add`, over 32 bytes of
// each row: 16 halves of type T, or 32 if T is e4m3. A warp holds 16 rows of c, in tiles of 8
// columns that are laid out as those of `mma`.
template <typename T = half, int TILES>
__device__ void warpgroup_mma(float (&c)[TILES][4], Tile a, Tile b, bool add);

#define SUMS_4(j) "+f"(c[j][0]), "+f"(c[j][1]), "+f"(c[j][2]), "+f"(c[j][3])
#define SUMS_16(j) SUMS_4(j), SUMS_4(j + 1), SUMS_4(j + 2), SUMS_4(j + 3)
#define PLACES_32 "%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15"
#define PLACES_64 PLACES_32 ", %16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31"
#define PLACES_96 PLACES_64 ", %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46, %47"
#define PLACES_128 PLACES_96 ", %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61, %62, %63"
#define PLACES_192 PLACES_128 ", %64, %65, %66, %67, %68, %69, %70, %71, %72, %73, %74, %75, %76, %77, %78, %79" \
  ", %80, %81, %82, %83, %84, %85, %86, %87, %88, %89, %90, %91, %92, %93, %94, %95"
#define PLACES_256 PLACES_192 ", %96, %97, %98, %99, %100, %101, %102, %103, %104, %105, %106, %107, %108, %109, %110, %111" \
  ", %112, %113, %114, %115, %116, %117, %118, %119, %120, %121, %122, %123, %124, %125, %126, %127"
#define WARPGROUP_MMA_OF(T, DEPTH_AND_TYPES, OPTIONS, N, A, B, ADD, ...)                                    \
  template <>                                                                                               \
  __device__ __forceinline__ void warpgroup_mma<T, N / 8>(float (&c)[N / 8][4], Tile a, Tile b, bool add) { \
    asm volatile("{.reg .pred p; setp.ne.b32 p, %" #ADD ", 0; wgmma.mma_async.sync.aligned.m64n" #N         \
                 DEPTH_AND_TYPES " {" PLACES_##N "}, %" #A ", %" #B ", p, " OPTIONS ";}"                    \
                 : __VA_ARGS__ : "l"(a), "l"(b), "r"((int)add));                                            \
  }
#define WARPGROUP_MMA_OF_HALVES(T, PTX, EXPONENT_BITS, ...) WARPGROUP_MMA_OF(T, "k16.f32." PTX "." PTX, "1, 1, 0, 0", __VA_ARGS__)
#define WARPGROUP_MMA(...) \
  LATHE_HALVES(WARPGROUP_MMA_OF_HALVES, __VA_ARGS__) WARPGROUP_MMA_OF(e4m3, "k32.f32.e4m3.e4m3", "1, 1", __VA_ARGS__)

WARPGROUP_MMA(32, 16, 17, 18, SUMS_16(0))
WARPGROUP_MMA(64, 32, 33, 34, SUMS_16(0), SUMS_16(4))
WARPGROUP_MMA(96, 48, 49, 50, SUMS_16(0), SUMS_16(4), SUMS_16(8))
WARPGROUP_MMA(128, 64, 65, 66, SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12))
WARPGROUP_MMA(192, 96, 97, 98, SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12), SUMS_16(16), SUMS_16(20))
WARPGROUP_MMA(256, 128, 129, 130, SUMS_16(0), SUMS_16(4), SUMS_16(8), SUMS_16(12), SUMS_16(16), SUMS_16(20), SUMS_16(24), SUMS_16(28))
