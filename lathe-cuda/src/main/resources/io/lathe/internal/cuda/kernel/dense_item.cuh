// The work of the attention kernels where all sequences are as long: an item is BLOCK_QUERIES queries
// of one head. packed_item.cuh has the same members. Items are taken from the last to the first, as
// the latest results of the previous kernel are still in the cache. The header gives their number as
// ITEMS, and those of one head as PER_HEAD.

constexpr bool BIASED = true;

struct Item {
  unsigned number;
  int head, first_query;

  __device__ __forceinline__ Item(const Io&, unsigned which) : number(which) {
    const unsigned from_last = ITEMS - 1 - number;
    head = from_last / PER_HEAD, first_query = from_last % PER_HEAD * BLOCK_QUERIES;
  }

  __device__ __forceinline__ bool exists() const { return number < ITEMS; }

  // The lengths of its sequence, and the hooks' row for a position in that.
  __device__ __forceinline__ int queries() const { return QUERIES; }
  __device__ __forceinline__ int keys() const { return KEYS; }
  __device__ __forceinline__ int query_row(int query) const { return head * QUERIES + query; }
  __device__ __forceinline__ int key_row(int key) const { return head * KEYS + key; }

  // Where its head starts in an operand whose first two axes have these strides.
  __device__ __forceinline__ int origin(int outer_stride, int head_stride) const {
    const unsigned heads = HEADS;
    return (int)(head / heads) * outer_stride + (int)(head % heads) * head_stride;
  }

  template <int V_>
  __device__ __forceinline__ void bias(const Io& io, float (&v)[V_], int query, int key) const { io.bias(v, query_row(query), key); }
};
