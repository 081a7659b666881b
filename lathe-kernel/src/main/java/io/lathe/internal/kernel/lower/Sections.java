package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Predicate;

/**
 * A schedule divided at a {@link Cut}, into sections that run in turn.
 *
 * @param shared the buffers that outlast a section: the model's inputs and outputs, and what one
 *     section leaves for another
 */
public record Sections(int slices, List<Section> all, List<Shared> shared) {
  /** A slice's part of a buffer must start as evenly as a buffer of its own would. */
  private static final long ALIGNMENT = 256;

  /** Steps that run once for each slice, or just once if they take the whole batch. */
  public record Section(Schedule schedule, int runs) {}

  /**
   * A buffer as the whole batch sees it, and as a slice does.
   *
   * @param pitch the bytes from one slice's part to the next
   * @param first the first section that uses it, as {@code last} is the last
   */
  public record Shared(Buffer whole, Buffer part, long pitch, int first, int last) {
    /** Returns the buffer as a section's steps name it. */
    public Buffer in(Section section) {
      return section.runs > 1 ? part : whole;
    }
  }

  private record Range(int from, int to, boolean sliced) {}

  /** Returns nothing unless the slices are provably independent, and well aligned at the cut. */
  public static Optional<Sections> of(Schedule whole, Cut cut) {
    return BatchSlice.divide(whole, cut.count()).flatMap(slice -> of(whole, slice, cut));
  }

  private static Optional<Sections> of(Schedule whole, BatchSlice.Divided slice, Cut cut) {
    List<Range> ranges = ranges(cut, whole.steps().size());
    List<Shared> shared = new ArrayList<>();
    for (Map.Entry<Buffer, List<Integer>> use : users(whole, ranges).entrySet()) {
      Buffer buffer = use.getKey();
      List<Integer> users = use.getValue();
      Buffer part = slice.parts().get(buffer);
      if (part != null && (buffer instanceof Buffer.Edge || users.size() > 1)) {
        long pitch = Math.ceilDiv(part.bytes(), ALIGNMENT) * ALIGNMENT;
        long slicedUsers = users.stream().filter(i -> ranges.get(i).sliced).count();
        if (pitch != part.bytes() && slicedUsers > 0 && slicedUsers < users.size()) {
          return Optional.empty();
        }
        shared.add(new Shared(buffer, part, pitch, users.getFirst(), users.getLast()));
      }
    }
    List<Section> sections = new ArrayList<>();
    for (Range range : ranges) {
      int at = sections.size();
      Schedule schedule =
          new Schedule(
              views(shared, range, each -> each.first < at && at <= each.last),
              views(shared, range, each -> each.first <= at && at < each.last),
              (range.sliced ? slice.schedule() : whole).steps().subList(range.from, range.to),
              List.of());
      sections.add(new Section(schedule, range.sliced ? cut.count() : 1));
    }
    return Optional.of(new Sections(cut.count(), List.copyOf(sections), List.copyOf(shared)));
  }

  private static List<Range> ranges(Cut cut, int steps) {
    List<Range> ranges = new ArrayList<>();
    int from = 0;
    for (int to = 1; to <= steps; to++) {
      boolean sliced = cut.slices(from, steps);
      if (to == steps || cut.slices(to, steps) != sliced) {
        ranges.add(new Range(from, to, sliced));
        from = to;
      }
    }
    return ranges;
  }

  /** Returns for each buffer the positions of the ranges that read or write it, in order. */
  private static Map<Buffer, List<Integer>> users(Schedule whole, List<Range> ranges) {
    Map<Buffer, List<Integer>> users = new LinkedHashMap<>();
    for (int i = 0; i < ranges.size(); i++) {
      int at = i;
      whole.steps().subList(ranges.get(i).from, ranges.get(i).to).stream()
          .flatMap(Step::views)
          .map(View::buffer)
          .distinct()
          .forEach(buffer -> users.computeIfAbsent(buffer, _ -> new ArrayList<>()).add(at));
    }
    return users;
  }

  /** Lists what a section takes over or hands on, so that no merge of its steps leaves that out. */
  private static SequencedMap<String, View> views(
      List<Shared> shared, Range range, Predicate<Shared> wanted) {
    SequencedMap<String, View> views = new LinkedHashMap<>();
    for (int i = 0; i < shared.size(); i++) {
      Shared each = shared.get(i);
      if (wanted.test(each)) {
        Buffer buffer = range.sliced ? each.part : each.whole;
        views.put("shared " + i, new View(buffer, 0, Layout.rowMajor(Shape.of(buffer.count()))));
      }
    }
    return views;
  }
}
