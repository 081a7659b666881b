/* Plain C, with no extern "C". */
// @matches elementwise
// @knob TILE 64 1000
// @let ACROSS = ceil_div(COLUMNS, TILE)
// @grid ROWS * ACROSS
#include <stdlib.h>

static void one(const struct Io io, int at) { io.store(io.value(at / COLUMNS, at % COLUMNS), at / COLUMNS, at % COLUMNS); }

void chain(const struct Io io, int job) {
  int* restrict first = (int*)malloc(sizeof(int));
  *first = job % ACROSS * TILE;
  for (int column = *first; column < *first + TILE && column < COLUMNS; column++) one(io, job / ACROSS * COLUMNS + column);
  free(first);
}
