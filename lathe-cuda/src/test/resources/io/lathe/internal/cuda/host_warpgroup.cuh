// Stands in for warpgroup.cuh. Products run as late as they may, so that one whose operands are
// overwritten before the wait for it gives a wrong answer.
#pragma once
#include "lathe.h"

using Tile = const unsigned short*;

namespace host {

struct Product { float* sums; int tiles; Tile a, b; bool add; int group; const float* values; };
static struct { Product queue[64]; int count, group; } products[1024];

inline unsigned short swizzled(Tile tile, int row, int k) {
  const unsigned long address = (unsigned long)(tile + row * 64 + k);
  return *(Tile)(address ^ (address >> 7 & 7) << 4);
}

inline void multiply(const Product& p) {
  for (int i = 0; i < 4 * p.tiles; i++) {
    const int row = running / 32 % 4 * 16 + i % 4 / 2 * 8 + running % 32 / 4, column = i / 4 * 8 + running % 4 * 2 + i % 2;
    if (!p.add) p.sums[i] = 0;
    for (int k = 0; k < 16; k++) p.sums[i] += p.values[swizzled(p.a, row, k)] * p.values[swizzled(p.b, column, k)];
  }
}

}  // namespace host

inline unsigned shared_address(const void* p) { return (unsigned long)p; }
inline Tile advanced(Tile tile, int halves) { return tile + halves; }
inline void publish_to_warpgroups() {}
inline void begin_products() {}
inline void commit_products() { host::products[host::running].group++; }
template <int TILES> inline void settle(float (&)[TILES][4]) {}

inline Tile tile_at(const void* first) {
  if (shared_address(first) % 1024 != 0) host::fail("a tile is not aligned");
  return (Tile)first;
}

template <typename T = half, int TILES>
inline void warpgroup_mma(float (&c)[TILES][4], Tile a, Tile b, bool add) {
  auto& own = host::products[host::running];
  own.queue[own.count++] = {c[0], TILES, a, b, add, own.group, Halves<T>::format.values};
}

template <int PENDING>
inline void await_products() {
  auto& own = host::products[host::running];
  int kept = 0;
  for (int i = 0; i < own.count; i++) {
    if (own.queue[i].group < own.group - PENDING) {
      host::multiply(own.queue[i]);
    } else {
      own.queue[kept++] = own.queue[i];
    }
  }
  own.count = kept;
}
