package io.lathe.internal.ops;

import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** Operators that select or replace some of a tensor's elements. */
final class IndexingOps {
  private IndexingOps() {}

  /** The elements that a Slice takes along one axis. */
  private record Span(Size first, Size step, Size count) {
    static final Span UNKNOWN = new Span(Size.ANY, Size.ANY, Size.ANY);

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
                Operator.of("GatherElements", call -> call.dims(1)),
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
      spans.set(axis, span(dims.get(axis), starts.get(i), ends.get(i), steps.get(i)));
    }
    return spans;
  }

  private static Span span(Size size, Size start, Size end, Size step) {
    // Exporters write "to the end" as the largest int32 or int64.
    boolean open = end.is(Integer.MAX_VALUE) || end.is(Long.MAX_VALUE);
    if (start.is(0) && step.is(1) && (open || end.same(size))) {
      return Span.whole(size);
    }
    // Going backwards, ONNX Runtime reads such an end as "to the start", and the specification not.
    if (!Stream.of(size, start, end, step).allMatch(Size::isFixed)
        || step.is(0)
        || (open && step.isNegative())) {
      return Span.UNKNOWN;
    }
    long length = size.value();
    if (length == 0) {
      return Span.whole(size);
    }
    long from = start.isNegative() ? start.value() + length : start.value();
    long to = end.isNegative() ? end.value() + length : end.value();
    long last = step.isNegative() ? length - 1 : length;
    from = Math.clamp(from, 0, last);
    to = Math.clamp(to, step.isNegative() ? -1 : 0, last);
    long count = Math.max(0, Math.ceilDiv(to - from, step.value()));
    return new Span(Size.of(from), step, Size.of(count));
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
    dims.remove(axis);
    dims.addAll(axis, call.dims(1));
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
    dims.addAll(data.subList((int) indexed, data.size()));
    return dims;
  }

  private static List<Size> topK(Call call) {
    List<Size> dims = call.dims(0);
    dims.set(call.axis(-1), call.has(1) ? call.scalar(1) : Size.of(call.positive("k")));
    return dims;
  }

  private static List<Size> compress(Call call) {
    if (!call.node().attributes().containsKey("axis")) {
      return Size.anyOfRank(1);
    }
    List<Size> dims = call.dims(0);
    dims.set(call.axis(0), Size.ANY);
    return dims;
  }

  /** For a scalar, the specification gives no rows and ONNX Runtime one. */
  private static List<Size> nonZero(Call call) {
    return List.of(call.rank(0) == 0 ? Size.ANY : Size.of(call.rank(0)), Size.ANY);
  }
}
