package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Derives, step for step, the schedule that computes one of several equal slices of a batch.
 *
 * <p>Think of each buffer as cut into that many parts. A step passes if its operation treats the
 * positions of axis 0 independently, if the s-th part of each view along that axis lies in the s-th
 * part of its buffer, at the same place for all s, and if its constants are the same for all s.
 * Then part s of what it writes is one function, for all s, of part s of what it reads; and if all
 * steps pass, that holds from the inputs to the outputs. No value of a sample is looked at.
 */
public final class BatchSlice extends Resizing {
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
    Schedule schedule = slice.schedule(whole, Safeguards.NONE);
    return slice.proved ? Optional.of(new Divided(schedule, slice.parts)) : Optional.empty();
  }

  /** Whether one operation, by itself, could run in so many slices. */
  static boolean passes(Operation operation, int count) {
    BatchSlice slice = new BatchSlice(count);
    operation.resized(slice);
    return slice.proved;
  }

  /** A formula may count along the batch only for a remainder that starts anew with each slice. */
  @Override
  Formula formula(Formula whole) {
    Formula slice = super.formula(whole);
    for (int t = 0; proved && t < slice.terms().size(); t++) {
      if (slice.terms().get(t) instanceof Formula.Index(View view)) {
        long distance =
            view.shape().dim(0) * ((Formula.Index) whole.terms().get(t)).view().layout().stride(0);
        require(distance == 0 || hasPeriod(slice, t, distance));
      }
    }
    return slice;
  }

  /** Whether a formula stays the same if a term grows by this much. */
  private static boolean hasPeriod(Formula formula, int term, long period) {
    List<Formula.Term> terms = formula.terms();
    return term < terms.size() - 1
        && IntStream.range(term + 1, terms.size())
            .allMatch(
                t ->
                    switch (terms.get(t)) {
                      case Formula.Apply apply when apply.operands().contains(term) ->
                          apply.function().equals("same")
                              ? hasPeriod(formula, t, period)
                              : apply.function().equals("remainder")
                                  && terms.get(apply.operands().getLast())
                                      instanceof Formula.Whole divisor
                                  && period % divisor.value() == 0;
                      case Formula.Fetch fetch -> fetch.distance() != term && fetch.when() != term;
                      case Formula.Check check -> check.index() != term;
                      default -> true;
                    });
  }

  @Override
  Operation coupled(Operation resized) {
    require(false);
    return resized;
  }

  @Override
  View output(View whole, int coupled) {
    require(whole.shape().rank() > coupled);
    return view(whole);
  }

  @Override
  View shared(View view) {
    require(view.isConstant());
    return view;
  }

  @Override
  Size size(Size each) {
    return each;
  }

  @Override
  View view(View whole, Size reach) {
    Layout layout = new Layout(dims(whole.dims()), whole.layout().steps());
    if (!proved) {
      return whole;
    }
    long distance = layout.shape().dim(0) * whole.layout().stride(0);
    if (whole.isStatus() || whole.buffer() instanceof Buffer.Indices) {
      return new View(whole.buffer(), whole.offset(), layout);
    }
    if (whole.buffer() instanceof Buffer.Weight weight) {
      require(distance == 0 || repeats(weight, distance));
      return new View(weight, whole.offset(), layout);
    }
    long first = whole.offset() + Math.min(reach.value(), 0);
    long last = whole.offset() + Math.max(reach.value(), 0);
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
          new Buffer.Edge(edge.name(), edge.isInput(), edge.type(), divided(edge.size()));
      case Buffer.Temporary _ -> new Buffer.Temporary(whole.type(), divided(whole.size()));
      default -> {
        require(false);
        yield whole;
      }
    };
  }

  @Override
  Dims dims(Dims whole) {
    require(whole.rank() > 0);
    return whole.rank() > 0 ? whole.with(0, divided(whole.dim(0))) : whole;
  }

  private Size divided(Size size) {
    require(size.value() > 0 && size.value() % count == 0);
    return size.floorDiv(count);
  }

  private void require(boolean condition) {
    proved &= condition;
  }
}
