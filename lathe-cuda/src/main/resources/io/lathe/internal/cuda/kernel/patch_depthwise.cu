// A depthwise convolution on tensor cores, with the layers around it: an inverted residual block in
// which the wide tensors never leave shared memory. A block takes a tile of output pixels through
// the channels, a CHUNK at a time, in three phases:
//   1. `wide` gets the patch that the tile reads: with EXPAND, from a 1 x 1 convolution;
//   2. `mixed` gets its depthwise convolution, as products with diagonal matrices;
//   3. with PROJECT that is multiplied into the output's sums, and without, it is written out.
// With REDUCE it is also summed over each image, by the last block of that image to finish.
// The tile is made of strips, each one pixel wide and RUN high. A warp has 16 strips, and WIDTH of
// the chunk's channels.
//
// @matches convolution
// @merges expand project reduce
// @runtime N ROWS
// @require HALF && GROUPS == C && GROUPS == K && C % 8 == 0 && CONSTANT_FILTER && DILATION_H * DILATION_W == 1
// @require STRIDE_H <= 2 && STRIDE_W <= 2 && KERNEL_H <= 7 && KERNEL_W <= 7 && OUT_H > 1
// @require !EXPAND_PROLOGUE && EXPAND_C % 8 == 0 && PROJECT_K % 8 == 0
// @require !REDUCE || REDUCE_COMBINE == REDUCE_MEAN || REDUCE_COMBINE == REDUCE_SUM
// @let TAPS = KERNEL_H * KERNEL_W
// @let TAP_ROW = ceil_div(TAPS, 8) / 2 * 16 + 8  // An odd number of 16 bytes spreads over all banks.
// @let DEPTH = ceil_div(EXPAND_C, 16) * 16
//
// @knob ACROSS 8 16 32  // strips side by side
// @let TILES_W = ceil_div(OUT_W, ACROSS)
// @let TILE_W = ceil_div(OUT_W, TILES_W)
// @require ACROSS == 8 || 4 * OUT_W >= 3 * TILES_W * ACROSS
// @knob RUN 1 2 4 7
// @knob WARPS_P 1 2 4 7
// @let TILE_H = RUN * WARPS_P * 16 / ACROSS
// @let TILES_H = ceil_div(OUT_H, TILE_H)
// @require WARPS_P * 16 % ACROSS == 0 && (4 * OUT_H >= 3 * TILES_H * TILE_H || TILE_H == 2) && 4 * TILE_H >= TILE_W
// @let SPAN_H = (TILE_H - 1) * STRIDE_H + KERNEL_H
// @let SPAN_W = (TILE_W - 1) * STRIDE_W + KERNEL_W
// With a stride, a row of the patch has its even pixels first, so that strips read neighbours.
// @let EVENS = ceil_div(SPAN_W, STRIDE_W)
// @let PLACES = ceil_div(SPAN_H * SPAN_W, 8) * 8 + 1
// Padding is not expanded: only a window of this size, which lies inside the image.
// @let LIVE_H = min(SPAN_H, IN_H)
// @let LIVE_W = min(SPAN_W, IN_W)
// @let LIVE = EXPAND ? ceil_div(LIVE_H * LIVE_W, 16) : 0  // in fragments
//
// @knob WIDTH 16 32 48
// @knob WARPS_C 1 2 3 4 8
// @let CHUNK = WIDTH * WARPS_C
// @let CHUNKS = ceil_div(C, CHUNK)
// @let WARPS = WARPS_P * WARPS_C
// @let THREADS = 32 * WARPS
// @require WARPS >= 4 && WARPS <= 16 && (8 * CHUNKS * CHUNK <= 9 * C || (WIDTH == 16 && CHUNKS * CHUNK < C + 32))
// @knob PASSES 0 1 3  // chunks of a block; 0 is all
// @require PASSES == 0 || (!PROJECT && PASSES < CHUNKS)
// @let TURNS = PASSES == 0 ? CHUNKS : PASSES
// @let SHARES = ceil_div(CHUNKS, TURNS)
// @let BLOCKS = N * TILES_H * TILES_W * SHARES
// @let OUT_TILES = 4 * max(1, ceil_div(PROJECT_K, 32 * WARPS_C))  // of 8 channels, for each warp
// @let OUT_ROWS = ceil_div(PROJECT_K, 8 * OUT_TILES) * 8 * OUT_TILES
// @let REGISTERS = max(64, 40 + (TAPS <= 9 ? 2 : 1) * (TAPS + 4 * RUN) + PROJECT * 4 * RUN * OUT_TILES)
// @require REGISTERS <= min(200, 512 / ceil_div(WARPS, 4))
//
// Where the parts of shared memory start, in halves.
// @let MIXED_AT = CHUNK * PLACES
// @let TAPS_AT = MIXED_AT + 16 * RUN * WARPS_P * (CHUNK + 8)
// @let X_AT = TAPS_AT + CHUNK * TAP_ROW
// @let EXPAND_AT = X_AT + 16 * LIVE * (DEPTH + 8)
// @let PROJECT_AT = EXPAND_AT + EXPAND * CHUNK * (DEPTH + 8)
// @let PLACES_AT = PROJECT_AT + OUT_ROWS * (CHUNK + 8)
// @let SUMS_AT = PLACES_AT + 16 * LIVE
// @let SHARED = 2 * SUMS_AT + REDUCE * 4 * WARPS_P * CHUNK
// @require SHARED + 1024 <= MAX_SHARED
// @let MIN_BLOCKS = min((MAX_SHARED + 1024) / (SHARED + 1040), 512 / ceil_div(WARPS, 4) / REGISTERS)
//
// @label patch_depthwise across={ACROSS} run={RUN} warps={WARPS_P}x{WARPS_C} width={WIDTH} passes={PASSES}
// @grid BLOCKS
// @threads THREADS
// @shared SHARED
// @pointer x = input rows align(8)
// @pointer expand_weights = expand_filter dense
// @pointer project_weights = project_filter dense
// @pack taps[C * TAP_ROW] = filter(I / TAP_ROW, I % TAP_ROW / KERNEL_W, I % TAP_ROW % KERNEL_W, 0)
// @let JOINS = REDUCE && TILES_H * TILES_W > 1
// @scratch partials[JOINS ? N * TILES_H * TILES_W * C : 0]
// @counters counters[JOINS ? N * SHARES : 0]
//
// Clock cycles, roughly: a warp's work on a chunk as it loads the multiprocessor, and the latencies
// that other warps do not hide.
// @let FIRST = EXPAND ? 10 + ceil_div(LIVE, WARPS_P) * (DEPTH / 4.0 * (1 + WIDTH / 48.0) + 0.9 * WIDTH) : 0.4 * PLACES * WIDTH / WARPS_P / 8
// @let SECOND = WIDTH / 8.0 * (TAPS + 2 * ((RUN - 1) * STRIDE_H + KERNEL_H) * KERNEL_W + RUN * (6 + 0.3 * TAPS))
// @let THIRD = PROJECT ? WIDTH * OUT_ROWS / 64.0 * (1 + 0.8 * RUN) + RUN * WIDTH / 4.0 : RUN * WIDTH * 0.6
// @let FETCHED = CHUNK * (DEPTH + OUT_ROWS + TAP_ROW) / 24.0
// @let WORK = TURNS * (WARPS * (FIRST + SECOND + THIRD) + FETCHED) + LIVE * (DEPTH + 20) + 20 * WARPS
// @let QUEUED = ceil_div(BLOCKS, MULTIPROCESSORS)
// @let BUSY = QUEUED * WORK
// @let ALONE = 2500 + 2000 * JOINS + TURNS * (500 + 500 * !EXPAND + FETCHED + 7 * (FIRST + SECOND + THIRD))
// @let WAITING = ceil_div(QUEUED, MIN_BLOCKS) * ALONE
// @estimate max(BUSY, WAITING) + (0.3 + 0.5 / MIN_BLOCKS) * min(BUSY, WAITING)
#include "accumulators.cuh"

constexpr int X_ROW = DEPTH + 8, MIXED_ROW = CHUNK + 8, TILES = TILES_H * TILES_W;

// `wide` has a plane for each 8 channels, in which each place of the patch has 16 bytes.
__device__ __forceinline__ Storage* wide(int plane, int place) { return dynamic_shared<Storage>() + (plane * PLACES + place) * 8; }

__device__ __forceinline__ int place_of(unsigned down, unsigned right) {
  return down * SPAN_W + right % STRIDE_W * EVENS + right / STRIDE_W;
}

// The inverse along a row of WIDE pixels.
template <int WIDE>
__device__ __forceinline__ int right_of(int order) {
  return STRIDE_W == 1 ? order : order < ceil_div(WIDE, 2) ? 2 * order : 2 * (order - ceil_div(WIDE, 2)) + 1;
}

// Starts to copy a matrix whose rows lie TO_ROW apart. `offset(row, column)` is negative for zeros.
template <int HIGH, int WIDE, int TO_ROW, typename Offset>
__device__ __forceinline__ void fetch(Storage* to, const Storage* from, Offset offset) {
  constexpr unsigned RUNS = WIDE > 0 ? WIDE / 8 : 1;
#pragma unroll 2
  for (int i = threadIdx.x; i < HIGH * WIDE / 8; i += THREADS) {
    const int row = i / RUNS, column = i % RUNS * 8, at = offset(row, column);
    copy_async<false>(to + row * TO_ROW + column, from + op::max(at, 0), at >= 0);
  }
}

struct Block {
  const Io& io;
  int image, tile, first_h, first_w, top, left, lane, warp_p, warp_c;

  __device__ __forceinline__ explicit Block(const Io& hooks) : io(hooks) {
    image = blockIdx.x / SHARES / TILES, tile = blockIdx.x / SHARES % TILES;
    first_h = (unsigned)tile / TILES_W * TILE_H, first_w = (unsigned)tile % TILES_W * TILE_W;
    top = first_h * STRIDE_H - PAD_H, left = first_w * STRIDE_W - PAD_W;
    lane = threadIdx.x % 32, warp_p = threadIdx.x / 32 % WARPS_P, warp_c = threadIdx.x / 32 / WARPS_P;
  }

  // The output pixel at step j of one of the warp's strips, or -1 past an edge.
  __device__ __forceinline__ int output_at(int j, unsigned strip) const {
    const unsigned own = 16 * warp_p + strip;
    const int h = first_h + own / ACROSS * RUN + j, w = first_w + own % ACROSS;
    const bool inside = own % ACROSS < TILE_W && (OUT_H % TILE_H == 0 || h < OUT_H) && (OUT_W % TILE_W == 0 || w < OUT_W);
    return inside ? (image * OUT_H + h) * OUT_W + w : -1;
  }

  __device__ __forceinline__ Storage* mixed(int j, int strip) const {
    return dynamic_shared<Storage>() + MIXED_AT + ((warp_p * RUN + j) * 16 + strip) * MIXED_ROW;
  }

  // Finds a pixel of the live window in the image, and returns its place, or else the spare one.
  __device__ __forceinline__ int live_at(unsigned number, int& pixel) const {
    const int h = op::min(op::max(top, 0), IN_H - LIVE_H) + number / LIVE_W;
    const int w = op::min(op::max(left, 0), IN_W - LIVE_W) + right_of<LIVE_W>(number % LIVE_W);
    pixel = number < LIVE_H * LIVE_W ? (image * IN_H + h) * IN_W + w : -1;
    return pixel >= 0 && (unsigned)(h - top) < SPAN_H && (unsigned)(w - left) < SPAN_W ? place_of(h - top, w - left) : PLACES - 1;
  }

  // Clears the padding, which is never written again, and notes where each lane's results go.
  __device__ __forceinline__ void prepare_to_expand() const {
    if (top < 0 || left < 0 || top + SPAN_H > IN_H || left + SPAN_W > IN_W) {
      for (int i = threadIdx.x; i < CHUNK / 8 * PLACES; i += THREADS) reinterpret_cast<uint4*>(wide(0, 0))[i] = uint4{0, 0, 0, 0};
    }
    for (int i = threadIdx.x, pixel; i < 8 * LIVE; i += THREADS) {
      const int number = i / 8 * 16 + i % 8;
      reinterpret_cast<unsigned*>(dynamic_shared<Storage>() + PLACES_AT)[i] = live_at(number, pixel) | live_at(number + 8, pixel) << 16;
    }
  }

  __device__ __forceinline__ void fetch_narrow_input() const {
    fetch<16 * LIVE, DEPTH, X_ROW>(dynamic_shared<Storage>() + X_AT, io.x, [&](int row, int column) {
      int pixel;
      live_at(row, pixel);
      return pixel >= 0 && column < EXPAND_C ? pixel * X_PITCH + column : -1;
    });
  }

  __device__ __forceinline__ void fetch_wide_input(int c) const {
#pragma unroll 2
    for (unsigned i = threadIdx.x; i < SPAN_H * SPAN_W * (CHUNK / 8); i += THREADS) {
      const unsigned plane = i % (CHUNK / 8), place = i / (CHUNK / 8);
      const int h = top + place / SPAN_W, w = left + right_of<SPAN_W>(place % SPAN_W);
      const bool valid = (unsigned)h < IN_H && (unsigned)w < IN_W && (C % CHUNK == 0 || c + 8 * plane < C);
      copy_async<false>(wide(plane, place), io.x + (valid ? ((image * IN_H + h) * IN_W + w) * X_PITCH + c + 8 * plane : 0), valid);
    }
  }

  __device__ __forceinline__ void fetch_expand_weights(int c) const {
    fetch<CHUNK, DEPTH, X_ROW>(dynamic_shared<Storage>() + EXPAND_AT, io.expand_weights, [&](int row, int column) {
      return (C % CHUNK == 0 || c + row < C) && column < EXPAND_C ? (c + row) * EXPAND_C + column : -1;
    });
  }

  __device__ __forceinline__ void fetch_taps(int c) const {
    fetch<1, CHUNK * TAP_ROW, 0>(dynamic_shared<Storage>() + TAPS_AT, io.taps, [&](int, int at) {
      return C % CHUNK == 0 || c * TAP_ROW + at < C * TAP_ROW ? c * TAP_ROW + at : -1;
    });
  }

  __device__ __forceinline__ void fetch_project_weights(int c) const {
    fetch<OUT_ROWS, CHUNK, MIXED_ROW>(dynamic_shared<Storage>() + PROJECT_AT, io.project_weights, [&](int row, int column) {
      return channel_at(row) < PROJECT_K && (C % CHUNK == 0 || c + column < C) ? channel_at(row) * C + c + column : -1;
    });
  }

  // A dry run brings all chunks' biases into L1 while the input is on its way.
  __device__ __forceinline__ void rehearse(int first, int end) const {
    for (int c = first + 8 * threadIdx.x; c < end; c += 8 * THREADS) {
      const int output = op::min(c - first, PROJECT_K - 1);
      insist_on(io.expand_epilogue(0.0f, 0, c) + io.epilogue(0.0f, 0, c) + io.project_epilogue(0.0f, 0, output));
    }
  }

  // Multiplies HIGH fragments, which `left(i)` points at, by TILES_ x 8 rows of weights.
  template <int DEEP, int HIGH, int TILES_, typename Left>
  __device__ __forceinline__ void multiply(float (&sum)[HIGH][TILES_][4], Left left, const Storage* weights) const {
    const Storage* w = weights + (lane / 16 * 8 + lane % 8) * (DEEP + 8) + lane / 8 % 2 * 8;
#pragma unroll(HIGH * TILES_ * DEEP <= 1024 ? DEEP / 16 + 1 : 2)
    for (int k = 0; k < DEEP; k += 16) {
      unsigned a[HIGH][4], b[4];
      UNROLL for (int i = 0; i < HIGH; i++) load_fragments(a[i], left(i) + lane % 16 * (DEEP + 8) + lane / 16 * 8 + k);
      UNROLL for (int j = 0; j < TILES_; j += 2) {
        load_fragments(b, w + 8 * j * (DEEP + 8) + k);
        UNROLL for (int i = 0; i < HIGH; i++) mma<Storage>(sum[i][j], a[i], b[0], b[1]), mma<Storage>(sum[i][j + 1], a[i], b[2], b[3]);
      }
    }
  }

  // The first phase. A warp that runs out of fragments repeats the last one.
  __device__ __forceinline__ void expand(int c) const {
    constexpr int OWN = ceil_div(LIVE + !EXPAND, WARPS_P), ROUNDS = ceil_div(OWN, 64 / WIDTH + WIDTH / 48), AT_ONCE = ceil_div(OWN, ROUNDS);
#pragma unroll 1
    for (int first = warp_p * AT_ONCE; first < LIVE; first += WARPS_P * AT_ONCE) {
      const auto fragment = [&](int i) { return LIVE % AT_ONCE == 0 ? first + i : op::min(first + i, LIVE - 1); };
      float sum[AT_ONCE][WIDTH / 8][4] = {};
      multiply<DEPTH>(sum, [&](int i) { return dynamic_shared<Storage>() + X_AT + 16 * fragment(i) * X_ROW; },
                      dynamic_shared<Storage>() + EXPAND_AT + warp_c * WIDTH * X_ROW);
      unsigned pairs[2 * AT_ONCE][WIDTH / 8], places[AT_ONCE];
      UNROLL for (int i = 0; i < 2 * AT_ONCE; i++) {
        int pixel;
        live_at(16 * fragment(i / 2) + i % 2 * 8 + lane / 4, pixel);
        places[i / 2] = reinterpret_cast<const unsigned*>(dynamic_shared<Storage>() + PLACES_AT)[8 * fragment(i / 2) + lane / 4];
        UNROLL for (int j = 0; j < WIDTH / 8; j++) {
          float v[2] = {sum[i / 2][j][i % 2 * 2], sum[i / 2][j][i % 2 * 2 + 1]};
          io.expand_epilogue(v, op::max(pixel, 0), channel(c + warp_c * WIDTH + 8 * j));
          pairs[i][j] = pack_halves<Storage>(v[0], v[1]);
        }
      }
      UNROLL for (int i = 0; i < 2 * AT_ONCE; i++) {
        Storage* const to = wide(warp_c * (WIDTH / 8), i % 2 == 0 ? places[i / 2] & 0xffff : places[i / 2] >> 16) + lane % 4 * 2;
        UNROLL for (int j = 0; j < WIDTH / 8; j++) *reinterpret_cast<unsigned*>(to + j * PLACES * 8) = pairs[i][j];
      }
    }
  }

  // The lane's two channels among the 8 from `first` on, kept inside the tensor.
  __device__ __forceinline__ int channel(int first) const { return (C % CHUNK == 0 ? first : op::min(first, C - 8)) + lane % 4 * 2; }

  // The first input that one of the warp's strips reads.
  __device__ __forceinline__ const Storage* corner_of(int plane, unsigned strip) const {
    const unsigned own = 16 * warp_p + strip;
    return wide(plane, own / ACROSS * RUN * STRIDE_H * SPAN_W + op::min((int)(own % ACROSS), TILE_W - 1));
  }

  // Convolves a plane. A product takes two neighbouring taps; the odd taps of two rows share a load.
  __device__ __forceinline__ void convolve(float (&sum)[RUN][4], int plane) const {
    constexpr int ROWS_READ = (RUN - 1) * STRIDE_H + KERNEL_H;
    Packet<unsigned, 4> words[ceil_div(TAPS, 8)];
    UNROLL for (int i = 0; i < ceil_div(TAPS, 8); i++) {
      words[i] = reinterpret_cast<const Packet<unsigned, 4>*>(dynamic_shared<Storage>() + TAPS_AT + (8 * plane + lane / 4) * TAP_ROW)[i];
    }
    // A lane has column lane / 4 of each matrix, and in it two rows, of which one at most is not 0.
    const unsigned even = lane / 8 != lane % 4 ? 0x4444 : lane / 4 % 2 == 0 ? 0x4410 : 0x1044;
    const unsigned odd = lane / 8 != lane % 4 ? 0x4444 : lane / 4 % 2 == 0 ? 0x4432 : 0x3244;
    const auto diagonal = [&](int tap) { return __byte_perm(words[tap / 8].at[tap % 8 / 2], 0, tap % 2 == 0 ? even : odd); };
    const Storage* corner = corner_of(plane, lane % 16);
    const Storage *beside = corner + lane / 16 * place_of(0, 1) * 8, *below = corner + lane / 16 * SPAN_W * 8;
    unsigned pair[4], last[4];
    UNROLL for (int h = 0; h < ROWS_READ; h++) {
      if (KERNEL_W % 2 == 1 && h % 2 == 0) load_fragments(last, (h + 1 < ROWS_READ ? below : corner) + place_of(h, KERNEL_W - 1) * 8);
      UNROLL for (int s = 0; s < KERNEL_W; s += 2) {
        if (s + 1 < KERNEL_W) load_fragments(pair, beside + place_of(h, s) * 8);
        UNROLL for (int j = 0; j < RUN; j++) {
          const int r = h - j * STRIDE_H, tap = r * KERNEL_W + s;
          if (r < 0 || r >= KERNEL_H) continue;
          if (s + 1 < KERNEL_W) {
            mma<Storage>(sum[j], pair, diagonal(tap), diagonal(tap + 1));
          } else {
            mma_shallow<Storage>(sum[j], last[h % 2 * 2], last[h % 2 * 2 + 1], diagonal(tap));
          }
        }
      }
    }
  }

  // The tensor cores multiply each input by the zeros of its seven neighbouring channels, so one that
  // is not finite spoils their sums. This repeats the lane's part of the second phase without them.
  __device__ __forceinline__ void mix_channel_by_channel(int c) const {
#pragma unroll 1
    for (int plane = warp_c * (WIDTH / 8); plane < (warp_c + 1) * (WIDTH / 8); plane++) {
      const Storage* taps = dynamic_shared<Storage>() + TAPS_AT + (8 * plane + lane % 4 * 2) * TAP_ROW;
      float totals[2] = {};
#pragma unroll 1
      for (int i = 0; i < 2 * RUN; i++) {
        const int strip = i % 2 * 8 + lane / 4;
        const Storage* corner = corner_of(plane, strip) + i / 2 * STRIDE_H * SPAN_W * 8 + lane % 4 * 2;
        float v[2] = {};
#pragma unroll 1
        for (int tap = 0; tap < TAPS; tap++) {
          float x[2];
          load<1, 2>(x, corner + place_of(tap / KERNEL_W, tap % KERNEL_W) * 8);
          UNROLL for (int e = 0; e < 2; e++) v[e] = fmaf(x[e], to_float(taps[e * TAP_ROW + tap]), v[e]);
        }
        keep_mixed(finish(v, output_at(i / 2, strip), c + 8 * plane, totals), i, plane);
      }
      if (REDUCE) keep_totals(totals, plane);
    }
  }

  // Takes the lane's two sums among the 8 channels from `first` on through the epilogue, to halves.
  __device__ __forceinline__ unsigned finish(float (&v)[2], int row, int first, float (&totals)[2]) const {
    io.epilogue(v, op::max(row, 0), channel(first));
    if (REDUCE && row >= 0) totals[0] += v[0], totals[1] += v[1];
    return C % CHUNK == 0 || first < C ? pack_halves<Storage>(v[0], v[1]) : 0;
  }

  __device__ __forceinline__ void keep_mixed(unsigned pair, int i, int plane) const {
    *reinterpret_cast<unsigned*>(mixed(i / 2, i % 2 * 8 + lane / 4) + 8 * plane + lane % 4 * 2) = pair;
  }

  __device__ __forceinline__ void keep_totals(const float (&totals)[2], int plane) const {
    const int which = lane / 4 % 2;
    float total = (which ? totals[1] : totals[0]) + __shfl_xor_sync(0xffffffff, which ? totals[0] : totals[1], 4);
    total += __shfl_xor_sync(0xffffffff, total, 8);
    total += __shfl_xor_sync(0xffffffff, total, 16);
    if (lane < 8) sums()[warp_p * CHUNK + 8 * plane + lane % 4 * 2 + which] = total;
  }

  // The second phase.
  __device__ __forceinline__ void mix(int c) const {
    constexpr int AT_ONCE = TAPS <= 9 ? 2 : 1;
    // Stays finite as long as all sums are: those of halves are too small for it to overflow. A spoilt
    // pixel is so in all its channels, so one of the lane's two stands for both.
    float witness = 0;
#pragma unroll 1
    for (int first = warp_c * (WIDTH / 8); first < (warp_c + 1) * (WIDTH / 8); first += AT_ONCE) {
      float sum[AT_ONCE][RUN][4] = {}, totals[AT_ONCE][2] = {};
      unsigned pairs[AT_ONCE][2 * RUN];
      UNROLL for (int p = 0; p < AT_ONCE; p++) convolve(sum[p], first + p);
      UNROLL for (int i = 0; i < 2 * RUN; i++) {
        const int row = output_at(i / 2, i % 2 * 8 + lane / 4);
        UNROLL for (int p = 0; p < AT_ONCE; p++) {
          float v[2] = {sum[p][i / 2][i % 2 * 2], sum[p][i / 2][i % 2 * 2 + 1]};
          if (i % 2 == 0) witness = fmaf(sum[p][i / 2][0], sum[p][i / 2][2], witness);
          pairs[p][i] = finish(v, row, c + 8 * (first + p), totals[p]);
        }
      }
      UNROLL for (int p = 0; p < AT_ONCE; p++) {
        UNROLL for (int i = 0; i < 2 * RUN; i++) keep_mixed(pairs[p][i], i, first + p);
        if (REDUCE) keep_totals(totals[p], first + p);
      }
    }
    if (__any_sync(0xffffffff, !(fabsf(witness) < op::neutral<op::MIN>()))) mix_channel_by_channel(c);
  }

  __device__ __forceinline__ float* sums() const { return reinterpret_cast<float*>(dynamic_shared<Storage>() + SUMS_AT); }

  // The third phase without PROJECT. The warps of the same strips share their 16-byte runs.
  __device__ __forceinline__ void write_mixed(int c) const {
    UNROLL for (int pass = 0; pass < WIDTH / 16; pass++) {
      const unsigned at = (pass * WARPS_C + warp_c) * 32 + lane, strip = at / (CHUNK / 8), column = at % (CHUNK / 8) * 8;
      UNROLL for (int j = 0; j < RUN; j++) {
        const int row = output_at(j, strip);
        float v[8];
        load<1, 8>(v, mixed(j, strip) + column);
        UNROLL for (int e = 0; LEAVES_HALF && e < 8; e++) v[e] = op::nan_if_infinite(v[e]);
        if (row >= 0 && (C % CHUNK == 0 || c + column < C)) REDUCE ? io.keep(v, row, c + column) : io.store(v, row, c + column);
      }
    }
    for (int i = threadIdx.x; REDUCE && i < CHUNK && c + i < C; i += THREADS) {
      float total = 0;
      UNROLL for (int w = 0; w < WARPS_P; w++) total += sums()[w * CHUNK + i];
      JOINS ? (void)(io.partials[(image * TILES + tile) * C + c + i] = total) : write_reduced(total, c + i);
    }
  }

  __device__ __forceinline__ void write_reduced(float total, int c) const {
    io.store(io.reduce_epilogue(REDUCE_COMBINE == REDUCE_MEAN ? total * (1.0f / (OUT_H * OUT_W)) : total, image, c), image, c);
  }

  // Adding in the order of the tiles, whoever comes last, keeps the result the same from call to call.
  __device__ __forceinline__ void join_tiles(int first, int end) const {
    __shared__ bool last;
    __syncthreads();
    if (threadIdx.x == 0) {
      int* const counter = io.counters + image * SHARES + blockIdx.x % SHARES;
      __threadfence();
      last = atomicAdd(counter, 1) == TILES - 1;
      if (last) *counter = 0;
      __threadfence();
    }
    __syncthreads();
    for (int c = first + threadIdx.x; last && c < end; c += THREADS) {
      float total = 0;
#pragma unroll 16
      for (int t = 0; t < TILES; t++) total += __ldcg(io.partials + (image * TILES + t) * C + c);
      write_reduced(total, c);
    }
  }
};

// The hooks of the last layer, under the names that write_accumulators calls.
struct Projected {
  const Io& io;

  __device__ __forceinline__ void epilogue(float (&v)[8], int row, int column) const { io.project_epilogue(v, row, column); }
  __device__ __forceinline__ void store(const float (&v)[8], int row, int column) const { io.store(v, row, column); }
};

// Each buffer of weights is refilled as soon as the barrier after its phase has been passed.
extern "C" __global__ void __launch_bounds__(THREADS, MIN_BLOCKS) patch_depthwise(const Io io) {
  const Block block(io);
  const int first = blockIdx.x % SHARES * TURNS * CHUNK, end = op::min(first + TURNS * CHUNK, C);
  const int first_output = block.warp_c * OUT_TILES * 8;
  block.fetch_taps(first);
  if (EXPAND) block.fetch_expand_weights(first), block.prepare_to_expand();
  await_previous_kernel();
  EXPAND ? block.fetch_narrow_input() : block.fetch_wide_input(first);
  commit_copies();
  block.rehearse(first, end);
  if (EXPAND) await_copies<0>(), __syncthreads();

  float sum[RUN][OUT_TILES][4] = {};
#pragma unroll 1
  for (int c = first; c < end; c += CHUNK) {
    const bool more = c + CHUNK < end;
    if (EXPAND) block.expand(c);
    await_copies<0>();
    __syncthreads();
    if (PROJECT) block.fetch_project_weights(c);
    if (EXPAND && more) block.fetch_expand_weights(c + CHUNK);
    commit_copies();

    block.mix(c);
    await_copies<0>();
    __syncthreads();
    if (more) block.fetch_taps(c + CHUNK);
    if (!EXPAND && more) block.fetch_wide_input(c + CHUNK);
    commit_copies();

    if (!PROJECT) {
      block.write_mixed(c);
    } else if (first_output < PROJECT_K) {
      block.multiply<CHUNK>(sum, [&](int j) { return block.mixed(j, 0); }, dynamic_shared<Storage>() + PROJECT_AT + first_output * MIXED_ROW);
    }
  }

  if (JOINS) block.join_tiles(first, end);
  if (PROJECT && first_output < PROJECT_K) {
    write_accumulators<PROJECT_K>(Projected{io}, sum, first_output, [&](int j, int strip) { return block.output_at(j, strip); });
  }
}
