// Hopper's copy engine for tensors, the barriers that it signals, and clusters of blocks.
#pragma once
#include "lathe.h"

#define BULK __device__ __forceinline__

// A barrier in shared memory. A phase ends when all arrivals, and all expected bytes, have come.
struct Barrier {
  unsigned long long state;

  BULK void init(int arrivals) {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" :: "r"(shared_address(this)), "r"(arrivals) : "memory");
  }

  BULK void arrive() {
    asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" :: "r"(shared_address(this)) : "memory");
  }

  // Arrives at this barrier's twin in a block of the cluster.
  BULK void arrive_in(int block) {
    asm volatile("{.reg .b32 a; mapa.shared::cluster.u32 a, %0, %1; mbarrier.arrive.shared::cluster.b64 _, [a];}"
                 :: "r"(shared_address(this)), "r"(block) : "memory");
  }

  BULK void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
                 :: "r"(shared_address(this)), "r"(bytes) : "memory");
  }

  // Waits for the end of a phase, counted from 0. The one before it must have ended; -1 has.
  BULK void await(int phase) {
    for (int ended = 0; !ended;) {
      asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                   : "=r"(ended) : "r"(shared_address(this)), "r"(phase & 1) : "memory");
    }
  }
};

// The barriers of STAGES buffers that are filled and read in turn, by BLOCKS blocks in step.
// Steps are counted from a kernel's start, and go round the stages.
template <int STAGES, int BLOCKS>
struct Ring {
  Barrier full[STAGES], empty[STAGES];

  // Each warp that reads a stage, in any of the blocks, releases it once.
  BULK void init(int warps) {
    UNROLL for (int i = 0; i < STAGES; i++) full[i].init(1), empty[i].init(warps * BLOCKS);
  }

  // Waits for a step's stage to be free, and returns the barrier for its copies.
  BULK Barrier& claim(int step, int bytes) {
    empty[step % STAGES].await(step / STAGES - 1);
    full[step % STAGES].arrive_expecting(bytes);
    return full[step % STAGES];
  }

  BULK void await(unsigned step) { full[step % STAGES].await(step / STAGES); }

  BULK void release(unsigned step) {
    const int lane = threadIdx.x % 32;
    if (lane < BLOCKS) BLOCKS > 1 ? empty[step % STAGES].arrive_in(lane) : empty[step % STAGES].arrive();
  }

  // A block must outlive the other blocks' last arrivals at its barriers.
  BULK void drain(int steps) {
    for (int step = steps; BLOCKS > 1 && step < steps + STAGES; step++) empty[step % STAGES].await(step / STAGES - 1);
  }
};

// Returns the dynamic shared memory from its first boundary of 1,024 bytes on.
template <typename T = half>
BULK T* aligned_shared() { return dynamic_shared<T>() + (0u - shared_address(dynamic_shared<T>())) % 1024 / (int)sizeof(T); }

// The two halves of a barrier for all threads of the cluster. Whole warps call them.
BULK void arrive_at_cluster() { asm volatile("barrier.cluster.arrive.aligned;" ::: "memory"); }
BULK void await_cluster() { asm volatile("barrier.cluster.wait.aligned;" ::: "memory"); }

// Writes two floats to the twin of a place in shared memory, in a block of the cluster.
BULK void store_in(int block, void* place, float first, float second) {
  asm volatile("{.reg .b32 a; mapa.shared::cluster.u32 a, %0, %1; st.shared::cluster.v2.f32 [a], {%2, %3};}"
               :: "r"(shared_address(place)), "r"(block), "f"(first), "f"(second) : "memory");
}

// All threads of the cluster call this, after one in each block has set its barriers up.
template <int BLOCKS>
BULK void publish_barriers() {
  asm volatile("fence.mbarrier_init.release.cluster; fence.proxy.async.shared::cta;" ::: "memory");
  __syncthreads();
  if (BLOCKS > 1) arrive_at_cluster(), await_cluster();
}

BULK void prefetch_map(const TensorMap& map) { asm volatile("prefetch.tensormap [%0];" :: "l"(&map) : "memory"); }

// Starts to copy the box at a position of a tensor with two axes. What lies outside it becomes 0.
BULK void copy_box(void* to, const TensorMap& from, Barrier& landed, int inner, int outer) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4}], [%2];"
               :: "r"(shared_address(to)), "l"(&from), "r"(shared_address(&landed)), "r"(inner), "r"(outer)
               : "memory");
}

// The same with four axes.
BULK void copy_box(void* to, const TensorMap& from, Barrier& landed, int inner, int second, int third, int outer) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%3, %4, %5, %6}], [%2];"
               :: "r"(shared_address(to)), "l"(&from), "r"(shared_address(&landed)), "r"(inner), "r"(second), "r"(third),
                  "r"(outer)
               : "memory");
}

// The same with five axes, from the start of the middle three, to each of the cluster's BLOCKS.
template <int BLOCKS>
BULK void broadcast_box(void* to, const TensorMap& from, Barrier& landed, int inner, int outer) {
  if (BLOCKS == 1) {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes"
                 " [%0], [%1, {%3, %5, %5, %5, %4}], [%2];"
                 :: "r"(shared_address(to)), "l"(&from), "r"(shared_address(&landed)), "r"(inner), "r"(outer), "r"(0)
                 : "memory");
  } else {
    asm volatile("cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
                 " [%0], [%1, {%3, %5, %5, %5, %4}], [%2], %6;"
                 :: "r"(shared_address(to)), "l"(&from), "r"(shared_address(&landed)), "r"(inner), "r"(outer), "r"(0),
                    "h"((unsigned short)((1 << BLOCKS) - 1))
                 : "memory");
  }
}

// A warpgroup gives registers back to its block, or takes them.
template <int COUNT>
BULK void shrink_registers() { asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(COUNT)); }
template <int COUNT>
BULK void grow_registers() { asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(COUNT)); }
