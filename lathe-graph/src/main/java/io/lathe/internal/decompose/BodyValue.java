package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.require;
import static io.lathe.internal.decompose.Body.with;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/** A value in a body. Each method adds nodes that read it. A negative axis counts from the last. */
record BodyValue(Body body, String name, Dims dims, DataType type) {
  /** An index that is outside every table. */
  private static final long NOWHERE = Integer.MAX_VALUE;

  int rank() {
    return dims.rank();
  }

  /** Returns an axis as counted from the first. */
  int axis(long axis) {
    require(axis >= -rank() && axis < rank());
    return Math.floorMod(axis, rank());
  }

  Size dim(long axis) {
    return dims.dim(axis(axis));
  }

  BodyValue ofRank(int expected) {
    require(rank() == expected);
    return this;
  }

  /** Returns the axes from one on. */
  long[] axesFrom(long first) {
    return LongStream.range(axis(first), rank()).toArray();
  }

  BodyValue apply(String op) {
    return body.op(op, this);
  }

  BodyValue cast(DataType to) {
    return body.term(body.splice.cast(name, to));
  }

  /** Returns a scalar of this type. */
  BodyValue literal(double value) {
    return body.scalar(type, value);
  }

  BodyValue plus(BodyValue other) {
    return body.op("Add", this, other);
  }

  BodyValue plus(double value) {
    return value == 0 ? this : plus(literal(value));
  }

  BodyValue plus(Optional<BodyValue> other) {
    return other.map(this::plus).orElse(this);
  }

  BodyValue minus(BodyValue other) {
    return body.op("Sub", this, other);
  }

  BodyValue times(BodyValue other) {
    return body.op("Mul", this, other);
  }

  BodyValue times(double value) {
    return value == 1 ? this : times(literal(value));
  }

  BodyValue over(BodyValue other) {
    return body.op("Div", this, other);
  }

  BodyValue over(double value) {
    return over(literal(value));
  }

  BodyValue pow(double exponent) {
    return exponent == 1 ? this : body.op("Pow", this, literal(exponent));
  }

  BodyValue squared() {
    return times(this);
  }

  BodyValue matMul(BodyValue other) {
    return body.op("MatMul", this, other);
  }

  BodyValue less(BodyValue other) {
    return body.op("Less", this, other);
  }

  BodyValue less(double value) {
    return less(literal(value));
  }

  BodyValue greater(double value) {
    return literal(value).less(this);
  }

  BodyValue equalTo(BodyValue other) {
    return body.op("Equal", this, other);
  }

  BodyValue or(BodyValue other) {
    return body.op("Or", this, other);
  }

  /** Returns one value where this is true, and another elsewhere. */
  BodyValue select(BodyValue ifTrue, BodyValue ifFalse) {
    return body.op("Where", this, ifTrue, ifFalse);
  }

  /** Returns this with a number wherever a condition holds. */
  BodyValue filled(BodyValue where, double value) {
    return where.select(literal(value), this);
  }

  /** Returns these integers, brought to within 0 and {@code count - 1}. */
  BodyValue clamped(Size count) {
    BodyValue last = body.size(count.minus(1));
    return last.less(this).select(last, filled(less(0), 0));
  }

  /** Returns these indices, such that looking them up is an error wherever a condition holds. */
  BodyValue refusing(BodyValue where) {
    return filled(where, (double) NOWHERE);
  }

  /** Returns these indices, of which none may count from the end. */
  BodyValue fromStart() {
    return refusing(less(0));
  }

  BodyValue sum(long... axes) {
    return reduce("ReduceSum", axes);
  }

  BodyValue mean(long... axes) {
    return reduce("ReduceMean", axes);
  }

  /** Reduces some axes, which stay with a size of 1. With none it changes nothing. */
  BodyValue reduce(String op, long... axes) {
    long[] own = LongStream.of(axes).map(this::axis).toArray();
    if (own.length == 0) {
      return this;
    }
    return body.opset() >= (op.equals("ReduceSum") ? 13 : 18)
        ? body.op(op, this, body.list(own))
        : body.op(op, Map.of("axes", Attribute.ints(own)), this);
  }

  /** Applies a softmax along one axis, which before opset 13 has to be the last. */
  BodyValue softmax(String op, long axis) {
    int last = rank() - 1;
    return body.opset() >= 13 || axis(axis) == last
        ? body.op(op, with("axis", axis(axis)), this)
        : swap(axis, last).softmax(op, last).swap(axis, last);
  }

  BodyValue reshape(Size... sizes) {
    return reshape(Dims.of(sizes));
  }

  BodyValue reshape(Dims to) {
    if (to.equals(dims)) {
      return this;
    }
    require(!dims.isEmpty());
    body.requireEqual(dims.size(), to.size());
    return body.term(body.splice.reshape(name, to));
  }

  /** Appends axes of size 1. */
  BodyValue trailing(int count) {
    return reshape(dims.then(rank(), Collections.nCopies(count, Size.ONE).toArray(Size[]::new)));
  }

  /** Inserts an axis of size 1 before the given one, which is counted from the first. */
  BodyValue unsqueeze(int axis) {
    List<Size> sizes = new ArrayList<>(dims.sizes());
    sizes.add(axis, Size.ONE);
    return reshape(new Dims(sizes));
  }

  /** Drops axes of size 1. */
  BodyValue squeeze(long... axes) {
    List<Integer> gone = LongStream.of(axes).mapToObj(this::axis).toList();
    return reshape(
        dims.permute(IntStream.range(0, rank()).filter(a -> !gone.contains(a)).toArray()));
  }

  /** Returns a vector, or a single number, as one that broadcasts along an axis of another term. */
  BodyValue along(long axis, BodyValue other) {
    if (dims.size().is(1)) {
      return reshape();
    }
    return reshape(other.dim(axis)).trailing(other.rank() - 1 - other.axis(axis));
  }

  BodyValue expand(Dims to) {
    BodyValue expanded = to.equals(dims) ? this : body.op("Expand", this, body.list(to.sizes()));
    require(expanded.rank() == to.rank());
    IntStream.range(0, to.rank())
        .forEach(axis -> body.requireEqual(expanded.dim(axis), to.dim(axis)));
    return expanded;
  }

  BodyValue transpose(long... order) {
    require(order.length == rank());
    return body.term(body.splice.transpose(name, order));
  }

  BodyValue swap(long one, long other) {
    int a = axis(one);
    int b = axis(other);
    return transpose(LongStream.range(0, rank()).map(i -> i == a ? b : i == b ? a : i).toArray());
  }

  BodyValue slice(long axis, Size from, Size count) {
    return slice(axis, from, from.plus(count), 1);
  }

  BodyValue slice(long axis, long from, long count) {
    return slice(axis, Size.of(from), Size.of(count));
  }

  /** Takes every so many positions from one up to another, which must lie within the axis. */
  BodyValue slice(long axis, Size from, Size to, long step) {
    if (from.is(0) && to.equals(dim(axis)) && step == 1) {
      return this;
    }
    body.requireAtLeast(dim(axis), to);
    if (body.opset() >= 10) {
      BodyValue starts = body.list(List.of(from));
      return body.op(
          "Slice", this, starts, body.list(List.of(to)), body.list(axis(axis)), body.list(step));
    }
    require(step == 1);
    return body.op(
        "Slice",
        Map.of(
            "starts", Attribute.ints(Body.fixed(from)),
            "ends", Attribute.ints(Body.fixed(to)),
            "axes", Attribute.ints(axis(axis))),
        this);
  }

  /** Adds a number before and after the positions of one axis. */
  BodyValue pad(long axis, Size before, Size after, double value) {
    List<Size> pads = new ArrayList<>(Collections.nCopies(2 * rank(), Size.ZERO));
    pads.set(axis(axis), before);
    pads.set(rank() + axis(axis), after);
    if (body.opset() >= 11) {
      return body.op("Pad", this, body.list(pads), literal(value));
    }
    Attribute amounts = Attribute.ints(Body.fixed(new Dims(pads)));
    return body.op(
        "Pad", Map.of("pads", amounts, "value", new Attribute.Real((float) value)), this);
  }

  BodyValue gather(long axis, BodyValue indices) {
    return body.op("Gather", with("axis", axis(axis)), this, indices);
  }

  /** Picks positions of an axis, by indices that broadcast along the other axes. */
  BodyValue pick(long axis, BodyValue indices) {
    Size count = indices.dim(axis(axis) - rank());
    BodyValue full = indices.expand(dims.with(axis(axis), count));
    return body.op("GatherElements", with("axis", axis(axis)), this, full);
  }
}
