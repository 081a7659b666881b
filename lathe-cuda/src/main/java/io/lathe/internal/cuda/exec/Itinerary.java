package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Where the bytes of a call from the host travel: between its tensors, a pinned buffer and the
 * arena. A call is one slice, or several that run the same program in turn.
 *
 * @param uploads in order of their slices, as are {@code downloads}
 * @param places for each slice, the offsets in the arena of the inputs and outputs that are not
 *     where the memory plan has them
 */
record Itinerary(
    List<Move> uploads,
    List<Move> downloads,
    List<Map<Buffer, Long>> places,
    long pinnedBytes,
    long arenaBytes) {
  /** Long enough for the bus's full speed, and short enough to overlap with the host's copies. */
  private static final long MOVE_BYTES = 2 << 20;

  /** One transfer, by its offsets in the tensor, the pinned buffer and the arena. */
  record Move(int slice, String tensor, long inTensor, long inPinned, long inArena, long bytes) {}

  /**
   * Lays out {@code slices} runs of a schedule. With several, the inputs and outputs lie behind the
   * planned memory, since they travel while the kernels of another slice use all of that.
   */
  static Itinerary of(Schedule schedule, MemoryPlan memory, int slices) {
    List<Move> uploads = new ArrayList<>();
    List<Move> downloads = new ArrayList<>();
    List<Map<Buffer, Long>> places = new ArrayList<>();
    long pinned = 0;
    for (int slice = 0; slice < slices; slice++) {
      Map<Buffer, Long> own = new HashMap<>();
      for (boolean inputs : new boolean[] {true, false}) {
        for (Map.Entry<String, View> edge :
            (inputs ? schedule.inputs() : schedule.outputs()).entrySet()) {
          Buffer buffer = edge.getValue().buffer();
          Long planned = memory.offsets().get(buffer);
          // An empty tensor, or an input that nothing reads, has no place in the arena.
          if (planned == null) {
            continue;
          }
          long place = slices == 1 ? planned : memory.bytes() + pinned;
          if (slices > 1) {
            own.put(buffer, place);
          }
          long size = buffer.bytes();
          for (long at = 0; at < size; at += MOVE_BYTES) {
            long bytes = Math.min(MOVE_BYTES, size - at);
            (inputs ? uploads : downloads)
                .add(
                    new Move(
                        slice, edge.getKey(), slice * size + at, pinned + at, place + at, bytes));
          }
          pinned += MemoryPlan.aligned(size);
        }
      }
      places.add(own);
    }
    return new Itinerary(
        uploads, downloads, places, pinned, memory.bytes() + (slices == 1 ? 0 : pinned));
  }

  int slices() {
    return places.size();
  }

  /** Returns where a slice's program finds its inputs and outputs in an arena at this address. */
  Map<Buffer, Long> edges(int slice, long arena) {
    if (slices() == 1) {
      return Map.of();
    }
    Map<Buffer, Long> edges = new HashMap<>(places.get(slice));
    edges.replaceAll((_, offset) -> arena + offset);
    return edges;
  }
}
