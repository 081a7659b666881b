package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Geometry;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Derives each pattern's constants and operands from an operation. */
record Matches(Target target) {
  List<Match> of(Operation operation) {
    return switch (operation) {
      case Operation.Elementwise op -> elementwise(op.value(), op.output());
      case Operation.Convolution op -> convolution(op);
      case Operation.Pooling op ->
          new Builder(OperatorPattern.POOLING, op.output())
              .window(op.geometry())
              .fact("C", op.output().shape().dim(-1))
              .flag("COUNT_PADDING", op.countPadding())
              .combine(op.combine())
              .operand("input", op.input(), inputImages(op))
              .build(op.epilogue());
      case Operation.Reduction op -> {
        long columns = op.output().shape().dim(-1);
        yield new Builder(OperatorPattern.REDUCTION, op.output())
            .fact("LENGTH", op.length())
            .combine(op.combine())
            .operand("input", op.input(), Shape.of(rows(op.output()) * op.length(), columns))
            .build(op.epilogue());
      }
      case Operation.Softmax op ->
          new Builder(OperatorPattern.SOFTMAX, op.output())
              .flag("LOGARITHM", op.logarithm())
              .operand("input", op.input(), op.output().shape())
              .build(op.epilogue());
      case Operation.Norm op ->
          new Builder(OperatorPattern.NORMALIZATION, op.output())
              .flag("CENTERED", op.centered())
              .real("EPSILON", op.epsilon())
              .operand("input", op.input(), op.output().shape())
              .build(op.epilogue());
      case Operation.Resize op -> resize(op);
      case Operation.BatchedProduct op -> batchedProduct(op);
      case Operation.Attention op -> attention(op);
      case Operation.Custom op -> custom(op);
      case Operation.Merged op -> List.of(MergedMatch.of(op, target));
      case Operation.Opaque _ -> List.of();
    };
  }

  private List<Match> custom(Operation.Custom op) {
    Builder builder = new Builder(OperatorPattern.CUSTOM, op.output());
    builder.facts.putAll(op.facts());
    op.operands().forEach(builder::operand);
    return builder.build(op.epilogue());
  }

  private static long rows(View view) {
    return view.shape().size() / view.shape().dim(-1);
  }

  private static Shape inputImages(Operation.Pooling op) {
    Geometry geometry = op.geometry();
    return Shape.of(
        geometry.batch(),
        geometry.height().in(),
        geometry.width().in(),
        op.output().shape().dim(-1));
  }

  private List<Match> convolution(Operation.Convolution op) {
    View filter = op.filter();
    return new Builder(OperatorPattern.CONVOLUTION, op.output())
        .window(op.geometry())
        .fact("C", op.inChannels())
        .fact("K", op.outChannels())
        .fact("GROUPS", op.groups())
        .storage(op.storage())
        .flag("PROLOGUE", op.input().asView().isEmpty())
        .flag("CONSTANT_FILTER", filter.isConstant())
        .operand("input", op.input(), op.inputShape())
        .operand("filter", filter)
        .build(op.epilogue());
  }

  private List<Match> resize(Operation.Resize op) {
    Shape in = op.input().shape();
    Shape out = op.output().shape();
    return new Builder(OperatorPattern.RESIZE, op.output())
        .fact("N", in.dim(0))
        .fact("C", in.dim(3))
        .fact("IN_H", in.dim(1))
        .fact("IN_W", in.dim(2))
        .fact("OUT_H", out.dim(1))
        .fact("OUT_W", out.dim(2))
        .fact("TAPS", op.rows().shape().dim(1))
        .operand("input", op.input())
        .operand("rows", op.rows())
        .operand("columns", op.columns())
        .build(op.epilogue());
  }

  private List<Match> batchedProduct(Operation.BatchedProduct op) {
    Shape out = op.output().shape();
    return new Builder(OperatorPattern.BATCHED_PRODUCT, op.output())
        .fact("BATCH", rows(op.output()) / out.dim(-2))
        .fact("M", out.dim(-2))
        .fact("N", out.dim(-1))
        .fact("DEPTH", op.left().shape().dim(-1))
        .operand("left", op.left())
        .operand("right", op.right())
        .build(op.epilogue());
  }

  private List<Match> attention(Operation.Attention op) {
    Shape query = op.query().shape();
    return new Builder(OperatorPattern.ATTENTION, op.output())
        .fact("BATCH", query.dim(0))
        .fact("HEADS", query.dim(1))
        .fact("QUERIES", op.queries())
        .fact("KEYS", op.keys())
        .fact("D", query.dim(3))
        .fact("DV", op.value().shape().dim(3))
        .real("SCALE", op.scale())
        .flag("CAUSAL", op.causal())
        .flag("ZERO_MASKED_ROWS", op.zeroMaskedRows())
        .storage(op.storage())
        .operand("query", op.query())
        .operand("key", op.key())
        .operand("value", op.value())
        .operand("bias", op.bias(), Shape.of(query.dim(0), query.dim(1), op.queries(), op.keys()))
        .build(op.epilogue());
  }

  /** Axes are put in the order of the output's memory, and merged where all views allow it. */
  private List<Match> elementwise(Formula value, View output) {
    int[] order = output.layout().order();
    Formula ordered = value.mapViews(view -> view.permute(order));
    View permuted = output.permute(order);
    Shape shape = merged(Stream.concat(Stream.of(permuted), ordered.loads().stream()).toList());
    UnaryOperator<View> merge = view -> view.reshape(shape).orElseThrow();
    Formula formula = ordered.mapViews(merge);
    View written = merge.apply(permuted);
    Layout source = formula.mainLoad().orElse(written).layout();
    List<Match> matches = new ArrayList<>();
    IntStream.range(0, shape.rank() - 1)
        .filter(axis -> source.stride(axis) == 1 && source.stride(-1) != 1)
        .limit(1)
        .forEach(axis -> matches.addAll(transpose(formula, written, axis)));
    matches.addAll(
        new Builder(OperatorPattern.ELEMENTWISE, written)
            .flag("TRANSPOSES", !matches.isEmpty())
            .operand("value", formula, shape)
            .build(Formula.RESULT));
    return matches;
  }

  private static Shape merged(List<View> views) {
    Shape shape = views.getFirst().shape();
    List<Long> dims = new ArrayList<>(List.of(1L));
    int previous = -1;
    for (int axis = 0; axis < shape.rank(); axis++) {
      if (shape.dim(axis) > 1) {
        int from = Math.max(previous, 0);
        int to = axis + 1;
        boolean joins = views.stream().allMatch(view -> view.layout().runs(from, to).size() == 1);
        dims.add(shape.dim(axis) * (joins ? dims.removeLast() : 1));
        previous = axis;
      }
    }
    return Shape.of(dims.stream().mapToLong(Long::longValue).toArray());
  }

  private List<Match> transpose(Formula value, View output, int readAxis) {
    Shape shape = output.shape();
    int last = shape.rank() - 1;
    int[] batch = IntStream.range(0, last).filter(axis -> axis != readAxis).toArray();
    int[] reading = IntStream.concat(IntStream.of(batch), IntStream.of(last, readAxis)).toArray();
    int[] writing = IntStream.concat(IntStream.of(batch), IntStream.of(readAxis, last)).toArray();
    return new Builder(OperatorPattern.TRANSPOSE, output.permute(writing))
        .fact("BATCH", rows(output) / shape.dim(readAxis))
        .fact("A", shape.dim(readAxis))
        .fact("B", shape.dim(last))
        .operand(
            "value", value.mapViews(view -> view.permute(reading)), output.permute(reading).shape())
        .build(Formula.RESULT);
  }

  private final class Builder {
    private final OperatorPattern pattern;
    private final View output;
    private final SequencedMap<String, Number> facts = new LinkedHashMap<>();
    private final SequencedMap<String, Match.Operand> operands = new LinkedHashMap<>();
    private ElementType storage = ElementType.F32;

    Builder(OperatorPattern pattern, View output) {
      this.pattern = pattern;
      this.output = output;
    }

    Builder fact(String name, long value) {
      facts.put(name, value);
      return this;
    }

    Builder flag(String name, boolean value) {
      return fact(name, value ? 1 : 0);
    }

    Builder real(String name, float value) {
      facts.put(name, value);
      return this;
    }

    Builder storage(ElementType type) {
      storage = type.inMemory();
      return flag("HALF", type == ElementType.F16);
    }

    /** The values are those of {@code op::Combine}. */
    Builder combine(Operation.Combine combine) {
      List<Operation.Combine> all = List.of(Operation.Combine.values());
      all.forEach(each -> fact(each.name(), all.indexOf(each)));
      return fact("COMBINE", all.indexOf(combine));
    }

    Builder window(Geometry geometry) {
      return fact("N", geometry.batch())
          .flag("POINTWISE", geometry.isPointwise())
          .axis("_H", geometry.height())
          .axis("_W", geometry.width());
    }

    private Builder axis(String suffix, Geometry.Axis axis) {
      return fact("IN" + suffix, axis.in())
          .fact("OUT" + suffix, axis.out())
          .fact("KERNEL" + suffix, axis.kernel())
          .fact("STRIDE" + suffix, axis.stride())
          .fact("DILATION" + suffix, axis.dilation())
          .fact("PAD" + suffix, axis.padBegin())
          .fact("PAD_END" + suffix, axis.padEnd());
    }

    Builder operand(String name, View view) {
      return operand(name, Formula.of(view), view.shape());
    }

    /** A formula's own views may split the rows of {@code shape} into other axes. */
    Builder operand(String name, Formula value, Shape shape) {
      Shape own = value.loads().stream().map(View::shape).findFirst().orElse(shape);
      operands.put(name, new Match.Operand(value, own));
      return this;
    }

    List<Match> build(Formula epilogue) {
      fact("ROWS", rows(output))
          .fact("COLUMNS", output.shape().dim(-1))
          .flag("PLANAR", output.layout().stride(-1) != 1)
          .fact("CAPABILITY", target.capability())
          .fact("MULTIPROCESSORS", target.multiprocessors())
          .fact("MAX_SHARED", target.sharedBytes());
      return List.of(
          new Match(pattern, facts, operands, storage, epilogue, output, Match.Neighbours.NONE));
    }
  }
}
