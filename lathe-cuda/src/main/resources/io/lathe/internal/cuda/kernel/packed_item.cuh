// The work of the attention kernels where sequences lie end to end: an item is BLOCK_QUERIES queries
// of one sequence and head. It has the members of dense_item.cuh, but some numbers name no item.
//
// Tiles of queries are numbered by slots. The sequences from b on have the slots from
// offsets[b] / BLOCK_QUERIES + b on, which is room for all their tiles and needs no scan. Each 32
// sequences share their slots: the longest come first, so that the GPU ends on short work, and the
// spare slots come last. So there are (TOKENS / BLOCK_QUERIES + SEQUENCES) * HEADS numbers.

constexpr bool BIASED = false, ZERO_MASKED_ROWS = false;

// The first blocks start together, MIN_BLOCKS on each multiprocessor. One that is free before the
// others takes neighbouring numbers, so those are dealt out from both ends of the order, or it would
// get all the longest items. If all are free they take the numbers in turn, hence the rotation.
__device__ __forceinline__ unsigned dealt(unsigned number) {
  const unsigned hands = op::min(((unsigned)TOKENS / BLOCK_QUERIES + SEQUENCES) * HEADS / MIN_BLOCKS, (unsigned)MULTIPROCESSORS), hand = number / MIN_BLOCKS;
  if (hand >= hands) return number;
  const unsigned round = (number + hand * MIN_BLOCKS / MULTIPROCESSORS) % MIN_BLOCKS;
  return round * hands + (round % 2 ? hands - 1 - hand : hand);
}

struct Item {
  unsigned number;
  int head, first_query = 0, start = 0, length = 0;

  // A whole warp calls this, after await_previous_kernel.
  __device__ __forceinline__ Item(const Io& io, unsigned which) : number(which), head(dealt(which) % HEADS) {
    const unsigned slot = dealt(number) / HEADS, lane = threadIdx.x % 32;
    unsigned group = 0;
    for (unsigned groups = ceil_div(SEQUENCES, 32); groups > 1;) {
      const unsigned lower = groups / 2;
      const bool later = first_slot(io, group + 32 * lower) <= slot;
      group += later ? 32 * lower : 0, groups = later ? groups - lower : lower;
    }

    // Each lane speaks for one sequence, and each round passes over those with the most tiles left.
    const int own_start = offset(io, group + lane), own_length = op::max((int)offset(io, group + lane + 1) - own_start, 0);
    const unsigned tiles = (own_length + BLOCK_QUERIES - 1u) / BLOCK_QUERIES;
    unsigned place = slot - first_slot(io, group);
    for (unsigned most = max_of_warp(tiles); most > 0; most = max_of_warp(tiles < most ? tiles : 0)) {
      const unsigned equals = __ballot_sync(0xffffffff, tiles == most);
      if (place < most * __popc(equals)) {
        const unsigned tile = place - most * __popc(equals & ((1u << lane) - 1));
        const bool owner = tiles == most && tile < most;
        start = max_of_warp(owner ? own_start : 0), length = max_of_warp(owner ? own_length : 0);
        // With CAUSAL the last tile has the most keys.
        first_query = max_of_warp(owner ? (CAUSAL ? most - 1 - tile : tile) : 0) * BLOCK_QUERIES;
        break;
      }
      place -= most * __popc(equals);
    }
  }

  __device__ __forceinline__ bool exists() const { return length > 0; }
  __device__ __forceinline__ int queries() const { return length; }
  __device__ __forceinline__ int keys() const { return length; }
  __device__ __forceinline__ int query_row(int query) const { return (start + query) * HEADS + head; }
  __device__ __forceinline__ int key_row(int key) const { return query_row(key); }
  __device__ __forceinline__ int origin(int outer_stride, int head_stride) const { return start * outer_stride + head * head_stride; }

  template <int V_>
  __device__ __forceinline__ void bias(const Io&, float (&v)[V_], int, int) const {
    UNROLL for (int i = 0; i < V_; i++) v[i] = 0;
  }

 private:
  // Whatever the offsets hold, no item reaches outside the operands.
  static __device__ __forceinline__ unsigned offset(const Io& io, unsigned sequence) {
    const unsigned sequences = SEQUENCES, tokens = TOKENS;
    return op::min((unsigned)io.offsets(op::min(sequence, sequences), 0), tokens);
  }

  static __device__ __forceinline__ unsigned first_slot(const Io& io, unsigned sequence) {
    return offset(io, sequence) / BLOCK_QUERIES + sequence;
  }
};
