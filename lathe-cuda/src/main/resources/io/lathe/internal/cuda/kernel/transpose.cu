// A change of layout, with any chain of element-wise operators: BATCH matrices that are read along
// axis A and written along axis B. Each thread turns a VA x VB tile in its registers, so that both
// its reads and its writes are vectors.
//
// @matches transpose
// @runtime BATCH A B ROWS COLUMNS
// @let VA = fixed(A) && A < 8 ? A : min(8, lowest_bit(A))  // A short axis, such as three colours, is not divided.
// @let VB = fixed(B) && B < 8 ? B : min(8, lowest_bit(B))
// @let THREADS = 128
// @label elementwise
// @grid ceil_div(BATCH * A * B / VA / VB, THREADS)
// @threads THREADS

extern "C" __global__ void __launch_bounds__(THREADS) transpose(const Io io) {
  const unsigned TILES_A = A / VA, TILES_B = B / VB;
  // A warp covers a patch of tiles, which fills whole sectors on both sides. Narrow writes need a
  // whole row of tiles for that.
  const unsigned PATCH = VB < 4 && VA > VB ? TILES_B : TILES_B % 4 == 0 ? 4 : TILES_B % 2 == 0 ? 2 : 1;
  const unsigned index = blockIdx.x * THREADS + threadIdx.x;
  await_previous_kernel();
  if (index >= BATCH * TILES_A * TILES_B) return;
  const unsigned batch = index / (TILES_A * TILES_B), tile = index % (TILES_A * TILES_B);
  const unsigned a = tile / PATCH % TILES_A * VA;
  const unsigned b = (tile / (PATCH * TILES_A) * PATCH + tile % PATCH) * VB;

  Value in[VB][VA];
  UNROLL for (int j = 0; j < VB; j++) io.value(in[j], batch * B + b + j, a);
  UNROLL for (int i = 0; i < VA; i++) {
    Value out[VB];
    UNROLL for (int j = 0; j < VB; j++) out[j] = in[j][i];
    io.store(out, batch * A + a + i, b);
  }
}
