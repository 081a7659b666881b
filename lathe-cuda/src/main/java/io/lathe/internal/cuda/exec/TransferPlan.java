package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Sections;
import io.lathe.internal.kernel.lower.Sections.Section;
import io.lathe.internal.kernel.lower.Sections.Shared;
import io.lathe.internal.kernel.lower.View;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Where the bytes of a call from the host travel: between its tensors, a pinned buffer and the
 * arena. A call is one stage, or several that run in turn.
 *
 * @param uploads in order of their stages, as are {@code downloads}
 * @param window how many uploads, or downloads, have places of their own in the pinned buffer; the
 *     next takes the place of the first
 */
record TransferPlan(
    List<Stage> stages,
    List<Move> uploads,
    List<Move> downloads,
    int window,
    long pinnedBytes,
    long arenaBytes) {
  /** Long enough for the bus's full speed, and short enough to overlap with the host's copies. */
  private static final long MOVE_BYTES = 2 << 20;

  private static final int RING_MOVES = 16;
  private static final long RING_BYTES = RING_MOVES * MOVE_BYTES;

  /**
   * One launch of a section's program.
   *
   * @param places the offsets in the arena of the buffers that are not where the program's memory
   *     plan has them
   */
  record Stage(int section, int slice, Map<Buffer, Long> places) {
    /** Returns where the program finds those buffers in an arena at this address. */
    Map<Buffer, Long> addresses(long arena) {
      if (places.isEmpty()) {
        return Map.of();
      }
      Map<Buffer, Long> addresses = new HashMap<>(places);
      addresses.replaceAll((_, offset) -> arena + offset);
      return addresses;
    }
  }

  /** One transfer, by its offsets in the tensor, the pinned buffer and the arena. */
  record Move(int stage, String tensor, long inTensor, long inPinned, long inArena, long bytes) {}

  /** Lays out one run of a schedule. */
  static TransferPlan whole(Schedule schedule, MemoryPlan memory) {
    Draft draft = new Draft();
    for (View view :
        Stream.concat(schedule.inputs().values().stream(), schedule.outputs().values().stream())
            .toList()) {
      Long planned = memory.offsets().get(view.buffer());
      // An empty tensor, or an input that nothing reads, has no place in the arena.
      if (planned != null) {
        draft.move((Buffer.Edge) view.buffer(), 0, planned);
      }
    }
    draft.stages.add(new Stage(0, 0, Map.of()));
    return draft.finish(memory.bytes());
  }

  /**
   * Lays out a call in sections, whose programs all work in the first {@code workBytes} of the
   * arena. What they share lies behind that, as it travels or waits while other kernels run. An
   * input is uploaded for the first section that reads it, and an output downloaded after the last.
   */
  static TransferPlan of(Sections sections, long workBytes) {
    Draft draft = new Draft();
    long end = workBytes;
    for (int i = 0; i < sections.all().size(); i++) {
      Section section = sections.all().get(i);
      for (int slice = 0; slice < section.runs(); slice++) {
        Map<Buffer, Long> places = new HashMap<>();
        end = workBytes;
        for (Shared shared : sections.shared()) {
          Buffer buffer = shared.in(section);
          long place = end + slice * shared.pitch();
          end += sections.slices() * shared.pitch();
          places.put(buffer, place);
          if (buffer instanceof Buffer.Edge edge
              && i == (edge.isInput() ? shared.first() : shared.last())) {
            draft.move(edge, slice * edge.bytes(), place);
          }
        }
        draft.stages.add(new Stage(i, slice, places));
      }
    }
    return draft.finish(end);
  }

  /**
   * Returns this plan of one stage for a pinned buffer of one size, since pinning more would take
   * longer than the call.
   */
  TransferPlan inRing() {
    return pinnedBytes <= RING_BYTES
        ? new TransferPlan(stages, uploads, downloads, window, RING_BYTES, arenaBytes)
        : new TransferPlan(
            stages, wrapped(uploads), wrapped(downloads), RING_MOVES, RING_BYTES, arenaBytes);
  }

  private static List<Move> wrapped(List<Move> moves) {
    List<Move> wrapped = new ArrayList<>();
    for (Move move : moves) {
      long place = wrapped.size() % RING_MOVES * MOVE_BYTES;
      wrapped.add(new Move(0, move.tensor, move.inTensor, place, move.inArena, move.bytes));
    }
    return wrapped;
  }

  /** Returns this without the transfers of some inputs and outputs. */
  TransferPlan without(Set<String> tensors) {
    return new TransferPlan(
        stages,
        without(uploads, tensors),
        without(downloads, tensors),
        window,
        pinnedBytes,
        arenaBytes);
  }

  private static List<Move> without(List<Move> moves, Set<String> tensors) {
    return moves.stream().filter(move -> !tensors.contains(move.tensor)).toList();
  }

  private static final class Draft {
    final List<Stage> stages = new ArrayList<>();
    final List<Move> uploads = new ArrayList<>();
    final List<Move> downloads = new ArrayList<>();
    long pinned;

    /** Adds the transfers of an input or output, for the stage that is added next. */
    void move(Buffer.Edge edge, long inTensor, long inArena) {
      for (long at = 0; at < edge.bytes(); at += MOVE_BYTES) {
        long bytes = Math.min(MOVE_BYTES, edge.bytes() - at);
        (edge.isInput() ? uploads : downloads)
            .add(
                new Move(
                    stages.size(), edge.name(), inTensor + at, pinned + at, inArena + at, bytes));
      }
      pinned += MemoryPlan.aligned(edge.bytes());
    }

    TransferPlan finish(long arenaBytes) {
      int all = Math.max(uploads.size() + downloads.size(), 1);
      return new TransferPlan(stages, uploads, downloads, all, pinned, arenaBytes);
    }
  }
}
