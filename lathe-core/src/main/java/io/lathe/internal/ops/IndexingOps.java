package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.stream.Stream;

/** Operators that select or replace some of a tensor's elements. */
final class IndexingOps {
  private IndexingOps() {}

  /** The elements that a Slice takes along one axis. */
  private record Span(Size first, Size step, Size count) {
    static Span unknown() {
      return new Span(Unknowns.any(), Unknowns.any(), Unknowns.any());
    }

    static Span whole(Size size) {
      return new Span(Size.of(0), Size.ONE, size);
    }
  }

  static List<Operator> all() {
    return Stream.of(
            List.of(
                Operator.of("Slice", call -> spans(call).stream().map(Span::count).toList())
                    .keepingRank()
                    .computing((call, _, position) -> sliced(call, position)),
                Operator.of("Gather", IndexingOps::gather)
                    .computing((call, _, position) -> gathered(call, position)),
                Operator.of("GatherElements", IndexingOps::gatherElements),
                Operator.of("GatherND", IndexingOps::gatherNd),
                Operator.of("TopK", IndexingOps::topK).keepingRank().withIndices(),
                Operator.of("Compress", IndexingOps::compress),
                Operator.of("NonZero", IndexingOps::nonZero).typed(DataType.INT64)),
            Operator.family(
                "Scatter ScatterElements ScatterND TensorScatter", ElementwiseShapes::unary))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Span> spans(Call call) {
    List<Size> dims = call.dims(0);
    List<Size> starts = call.list("starts", 1).orElseThrow(Undecided::new);
    List<Size> ends = call.list("ends", 2).orElseThrow(Undecided::new);
    int count = starts.size();
    List<Integer> axes = Call.axes(call.list("axes", 3), count, dims.size());
    List<Size> steps = call.has(4) ? call.values(4) : Collections.nCopies(count, Size.ONE);
    Undecided.unless(ends.size() == count && axes.size() == count && steps.size() == count);
    List<Span> spans = new ArrayList<>(dims.stream().map(Span::whole).toList());
    for (int i = 0; i < count; i++) {
      int axis = axes.get(i);
      int at = i;
      spans.set(
          axis,
          Undecided.attempt(
                  () -> span(call, dims.get(axis), starts.get(at), ends.get(at), steps.get(at)))
              .orElseGet(Span::unknown));
    }
    return spans;
  }

  private static Span span(Call call, Size size, Size start, Size end, Size step) {
    // Exporters write "to the end" as the largest int32 or int64.
    boolean open = end.is(Integer.MAX_VALUE) || end.is(Long.MAX_VALUE);
    if (start.is(0) && step.is(1) && (open || end.equals(size))) {
      return Span.whole(size);
    }
    // Going backwards, ONNX Runtime reads such an end as "to the start", and the specification not.
    Undecided.unless(step.value() > 0 || (step.value() < 0 && !open));
    if (size.is(0)) {
      return Span.whole(size);
    }
    boolean backwards = step.value() < 0;
    Size last = backwards ? size.minus(1) : size;
    Size from = place(call, start, size, Size.ZERO, last);
    Size to =
        open && !size.isFixed() ? last : place(call, end, size, Size.of(backwards ? -1 : 0), last);
    Size count = to.minus(from).ceilDiv(step.value());
    Undecided.unless(count.isFixed() || call.assumesAtLeast(count, Size.ZERO));
    return new Span(from, step, count.isFixed() ? count.max(Size.ZERO) : count);
  }

  /** Counts a bound of a Slice from the start of its axis, and clamps it. */
  private static Size place(Call call, Size bound, Size size, Size lowest, Size highest) {
    if (bound.isFixed() && bound.value() <= -Integer.MAX_VALUE && !size.isFixed()) {
      return lowest;
    }
    Size place = isBelow(call, bound, Size.ZERO, Size.of(-1)) ? bound.plus(size) : bound;
    if (isBelow(call, place, lowest, lowest)) {
      return lowest;
    }
    return isBelow(call, highest, place, place) ? highest : place;
  }

  /** Decides between a size being at least one limit, which is preferred, and at most another. */
  private static boolean isBelow(Call call, Size size, Size atLeast, Size atMost) {
    int way = call.choose(Guard.atLeast(size, atLeast), Guard.atLeast(atMost, size));
    Undecided.unless(way >= 0);
    return way == 1;
  }

  private static Size sliced(Call call, long[] position) {
    List<Span> spans = spans(call);
    long[] source = new long[position.length];
    Arrays.setAll(
        source, i -> spans.get(i).first().value() + position[i] * spans.get(i).step().value());
    return call.element(0, source);
  }

  private static List<Size> gather(Call call) {
    List<Size> dims = call.dims(0);
    int axis = call.axis(0);
    requireIndices(call, dims.remove(axis));
    dims.addAll(axis, call.dims(1));
    return dims;
  }

  /** An open axis must be long enough for the indices that are known. */
  private static void requireIndices(Call call, Size length) {
    Fact indices = call.input(1);
    List<Size> known = indices.elements().stream().filter(GuardedCall::isKnown).toList();
    if (!length.isFixed() && indices.isIntegral() && indices.constant().isPresent()) {
      LongSummaryStatistics all = Arrays.stream(call.constant(1).toLongs()).summaryStatistics();
      known = all.getCount() == 0 ? List.of() : Size.listOf(all.getMin(), all.getMax());
    }
    for (Size index : known) {
      call.requireAtLeast(length.minus(1), index);
      call.requireAtLeast(index, length.times(-1));
    }
  }

  private static List<Size> gatherElements(Call call) {
    List<Size> dims = call.dims(1);
    List<Size> data = Undecided.attempt(() -> call.dims(0)).orElse(List.of());
    for (int axis = 0; axis < dims.size() && data.size() == dims.size(); axis++) {
      if (axis == Math.floorMod(call.attribute("axis", 0), dims.size())) {
        requireIndices(call, data.get(axis));
      } else {
        call.requireAtLeast(data.get(axis), dims.get(axis));
      }
    }
    return dims;
  }

  private static Size gathered(Call call, long[] position) {
    int axis = call.axis(0);
    int after = axis + call.rank(1);
    long index = call.element(1, Arrays.copyOfRange(position, axis, after)).value();
    long[] source = Arrays.copyOf(position, call.rank(0));
    source[axis] = index < 0 ? index + call.dim(0, axis).value() : index;
    System.arraycopy(position, after, source, axis + 1, position.length - after);
    return call.element(0, source);
  }

  private static List<Size> gatherNd(Call call) {
    List<Size> data = call.dims(0);
    List<Size> dims = call.dims(1, 1);
    long indexed = call.attribute("batch_dims", 0) + dims.removeLast().value();
    Undecided.unless(indexed >= 0 && indexed <= data.size());
    for (int axis = 0; axis < Math.min(call.attribute("batch_dims", 0), dims.size()); axis++) {
      call.requireDim(0, axis, dims.get(axis));
    }
    dims.addAll(data.subList((int) indexed, data.size()));
    return dims;
  }

  private static List<Size> topK(Call call) {
    List<Size> dims = call.dims(0);
    Size k = call.has(1) ? call.scalar(1) : Size.of(call.positive("k"));
    call.requireAtLeast(dims.set(call.axis(-1), k), k);
    return dims;
  }

  private static List<Size> compress(Call call) {
    if (!call.node().attributes().containsKey("axis")) {
      return Unknowns.axes(1);
    }
    List<Size> dims = call.dims(0);
    dims.set(call.axis(0), Unknowns.any());
    return dims;
  }

  /** For a scalar, the specification gives no rows and ONNX Runtime one. */
  private static List<Size> nonZero(Call call) {
    return List.of(call.rank(0) == 0 ? Unknowns.any() : Size.of(call.rank(0)), Unknowns.any());
  }
}
