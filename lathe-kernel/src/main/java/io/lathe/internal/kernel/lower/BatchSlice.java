package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;

/**
 * Derives, step for step, the schedule that computes one of several equal slices of a batch.
 *
 * <p>Think of each buffer as cut into that many parts. A step passes if its operation treats the
 * positions of axis 0 independently, if the s-th part of each view along that axis lies in the s-th
 * part of its buffer, at the same place for all s, and if its constants are the same for all s.
 * Then part s of what it writes is one function, for all s, of part s of what it reads; and if all
 * steps pass, that holds from the inputs to the outputs. No value of a sample is looked at.
 */
public final class BatchSlice {
  /** A slice's schedule, and its part of each of the whole's buffers but the constants. */
  record Divided(Schedule schedule, Map<Buffer, Buffer> parts) {}

  private final int count;
  private final Map<Buffer, Buffer> parts = new HashMap<>();

  /** Whether all has passed so far. Once it is false, what is derived means nothing. */
  private boolean proved = true;

  private BatchSlice(int count) {
    this.count = count;
  }

  /** Returns the schedule of each of {@code count} slices, if they are provably independent. */
  public static Optional<Schedule> of(Schedule whole, int count) {
    return divide(whole, count).map(Divided::schedule);
  }

  static Optional<Divided> divide(Schedule whole, int count) {
    if (count <= 1) {
      return Optional.empty();
    }
    BatchSlice slice = new BatchSlice(count);
    Schedule schedule = slice.schedule(whole);
    return slice.proved ? Optional.of(new Divided(schedule, slice.parts)) : Optional.empty();
  }

  private Schedule schedule(Schedule whole) {
    List<Step> steps =
        whole.steps().stream()
            .takeWhile(_ -> proved)
            .map(step -> new Step(step.operation().sliced(this), step.nodes()))
            .toList();
    return new Schedule(edges(whole.inputs()), edges(whole.outputs()), steps, whole.free());
  }

  private SequencedMap<String, View> edges(SequencedMap<String, View> whole) {
    SequencedMap<String, View> edges = new LinkedHashMap<>();
    whole.forEach((name, view) -> edges.put(name, view(view)));
    return edges;
  }

  /** Gives up, for an operation whose slices may depend on each other. */
  Operation unproved(Operation whole) {
    require(false);
    return whole;
  }

  /** Returns the output of an operation that couples the positions of its last so many axes. */
  View output(View whole, int coupled) {
    require(whole.shape().rank() > coupled);
    return view(whole);
  }

  Formula formula(Formula whole) {
    return whole.mapTerms(this::term);
  }

  private Formula.Term term(Formula.Term whole) {
    return switch (whole) {
      case Formula.Load(View view) -> new Formula.Load(view(view));
      case Formula.Lookup(View table, View indices, long size, long stride) ->
          new Formula.Lookup(view(table, (size - 1) * stride), view(indices), size, stride);
      case Formula.Result _, Formula.Real _, Formula.Whole _, Formula.Apply _ -> whole;
    };
  }

  /** An operand that every slice reads in full. */
  View shared(View view) {
    require(view.isConstant());
    return view;
  }

  View view(View whole) {
    return view(whole, 0);
  }

  /** {@code reach} is how far from each element of the view an index may lead. */
  private View view(View whole, long reach) {
    Layout layout = new Layout(shape(whole.shape()), whole.layout().strides());
    if (!proved) {
      return whole;
    }
    long distance = layout.shape().dim(0) * whole.layout().stride(0);
    if (whole.isStatus()) {
      return new View(whole.buffer(), whole.offset(), layout);
    }
    if (whole.buffer() instanceof Buffer.Weight weight) {
      require(distance == 0 || repeats(weight, distance));
      return new View(weight, whole.offset(), layout);
    }
    long first = whole.offset() + Math.min(reach, 0);
    long last = whole.offset() + Math.max(reach, 0);
    for (int axis = 0; axis < layout.shape().rank(); axis++) {
      long extent = (layout.shape().dim(axis) - 1) * layout.stride(axis);
      first += Math.min(extent, 0);
      last += Math.max(extent, 0);
    }
    Buffer part = parts.computeIfAbsent(whole.buffer(), this::part);
    require(distance == part.count() && first >= 0 && last < part.count());
    return new View(part, whole.offset(), layout);
  }

  /** Whether a constant has a period, as one has that folding has expanded to the batch. */
  private static boolean repeats(Buffer.Weight weight, long period) {
    if (period < 0 || !weight.gather().isRowMajor() || weight.source().dataType().isNarrow()) {
      return false;
    }
    MemorySegment data = weight.source().data();
    long shift = weight.source().dataType().byteSize(period);
    return MemorySegment.mismatch(data, 0, data.byteSize() - shift, data, shift, data.byteSize())
        < 0;
  }

  private Buffer part(Buffer whole) {
    return switch (whole) {
      case Buffer.Edge edge ->
          new Buffer.Edge(edge.name(), edge.isInput(), edge.type(), divided(edge.count()));
      case Buffer.Temporary _ -> new Buffer.Temporary(whole.type(), divided(whole.count()));
      default -> {
        require(false);
        yield whole;
      }
    };
  }

  Geometry geometry(Geometry whole) {
    return new Geometry(divided(whole.batch()), whole.height(), whole.width());
  }

  Shape shape(Shape whole) {
    if (whole.rank() == 0) {
      require(false);
      return whole;
    }
    long[] dims = whole.toArray();
    dims[0] = divided(dims[0]);
    return Shape.of(dims);
  }

  private long divided(long size) {
    require(size > 0 && size % count == 0);
    return size / count;
  }

  private void require(boolean condition) {
    proved &= condition;
  }
}
