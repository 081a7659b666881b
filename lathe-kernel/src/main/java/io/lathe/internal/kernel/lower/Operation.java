package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.SortedMap;
import java.util.stream.Stream;

/**
 * Work that one kernel or library call can do. In every view the last axis is the one along which
 * kernels vectorize, which for images is the channel; the other axes together count rows.
 *
 * <p>An operation's text names all that decides its speed, so it is the key of tuning records.
 */
public sealed interface Operation {
  View output();

  /** Returns the views that it writes. */
  default List<View> outputs() {
    return List.of(output());
  }

  /** Returns the views that it reads. */
  default List<View> inputs() {
    List<Formula> formulas =
        switch (this) {
          case Merged op ->
              op.parts().stream()
                  .flatMap(part -> part.inputs().stream())
                  .filter(
                      view -> op.parts().stream().noneMatch(p -> Merges.isSame(p.output(), view)))
                  .map(Formula::of)
                  .toList();
          case Elementwise op -> List.of(op.value());
          case Convolution op -> List.of(op.input(), Formula.of(op.filter()), op.epilogue());
          case Pooling op -> List.of(op.input(), op.epilogue());
          case Reduction op -> List.of(op.input(), op.epilogue());
          case Softmax op -> List.of(op.input(), op.epilogue());
          case Norm op -> List.of(op.input(), op.epilogue());
          case Resize op ->
              List.of(
                  Formula.of(op.input()),
                  Formula.of(op.rows()),
                  Formula.of(op.columns()),
                  op.epilogue());
          case BatchedProduct op ->
              List.of(Formula.of(op.left()), Formula.of(op.right()), op.epilogue());
          case Attention op ->
              List.of(
                  Formula.of(op.query()),
                  Formula.of(op.key()),
                  Formula.of(op.value()),
                  op.bias(),
                  op.epilogue());
          case Custom op ->
              Stream.concat(
                      op.operands().values().stream().map(Formula::of), Stream.of(op.epilogue()))
                  .toList();
          case Opaque op -> op.operands().stream().map(Formula::of).toList();
        };
    return formulas.stream().flatMap(formula -> formula.loads().stream()).toList();
  }

  /** Writes a formula's value. */
  record Elementwise(Formula value, View output) implements Operation {}

  /**
   * A convolution or a matrix product, accumulated in FP32.
   *
   * @param filter axes: output channel, window row, window column, input channel of the group
   * @param storage the type in which operands enter the multiplication
   */
  record Convolution(
      Formula input,
      Shape inputShape,
      View filter,
      long groups,
      Geometry geometry,
      ElementType storage,
      Formula epilogue,
      View output)
      implements Operation {
    public long inChannels() {
      return inputShape.dim(-1);
    }

    public long outChannels() {
      return filter.shape().dim(0);
    }

    /** Returns the number of products that each output sums. */
    public long depth() {
      return geometry.taps() * filter.shape().dim(-1);
    }
  }

  /**
   * A convolution or product with the step before it, the step after it, or both. Lowering never
   * gives one: they come from {@link Merges}.
   */
  record Merged(Convolution main, SortedMap<Role, Operation> neighbours) implements Operation {
    /** Returns the operations in the order in which they would run apart. */
    public List<Operation> parts() {
      List<Operation> parts = new ArrayList<>(List.of(main));
      neighbours.forEach((role, part) -> parts.add(role.comesFirst() ? 0 : parts.size(), part));
      return parts;
    }

    /** Returns the tensor between two parts that is written all the same. */
    public Optional<View> kept() {
      return neighbours.entrySet().stream()
          .filter(neighbour -> neighbour.getKey().keeps())
          .map(neighbour -> neighbour.getKey().comesFirst() ? neighbour.getValue() : main)
          .map(Operation::output)
          .findFirst();
    }

    @Override
    public View output() {
      return parts().getLast().output();
    }

    @Override
    public List<View> outputs() {
      return Stream.concat(kept().stream(), Stream.of(output())).toList();
    }
  }

  /** How many values become one. */
  enum Combine {
    SUM,
    MEAN,
    MAX,
    MIN
  }

  /**
   * Max or average pooling.
   *
   * @param countPadding whether a mean divides by padded positions too
   */
  record Pooling(
      Combine combine,
      boolean countPadding,
      Formula input,
      Geometry geometry,
      Formula epilogue,
      View output)
      implements Operation {}

  /** Combines each {@code length} consecutive rows of the input into one row of the output. */
  record Reduction(Combine combine, Formula input, long length, Formula epilogue, View output)
      implements Operation {}

  /** Scales each row to a mean square of 1, after taking away its mean if {@code centered}. */
  record Norm(boolean centered, float epsilon, Formula input, Formula epilogue, View output)
      implements Operation {}

  /**
   * Resizes images; the tables give, by output position and tap, an input position and a weight.
   */
  record Resize(View input, View rows, View columns, Formula epilogue, View output)
      implements Operation {}

  /** Multiplies matrices in the last two axes; the other axes are the same in all views. */
  record BatchedProduct(View left, View right, Formula epilogue, View output)
      implements Operation {}

  /**
   * {@code softmax(scale · query keyᵀ + bias) value}. Axes: batch, head, position, feature.
   *
   * @param causal whether keys after a query's own position are hidden from it
   * @param zeroMaskedRows whether a query from which all keys are hidden gives zeros, not NaN
   */
  record Attention(
      View query,
      View key,
      View value,
      Formula bias,
      float scale,
      boolean causal,
      boolean zeroMaskedRows,
      ElementType storage,
      Formula epilogue,
      View output)
      implements Operation {
    public long queries() {
      return query.shape().dim(2);
    }

    public long keys() {
      return key.shape().dim(2);
    }
  }

  /** Softmax, or its logarithm, along the last axis. */
  record Softmax(boolean logarithm, Formula input, Formula epilogue, View output)
      implements Operation {}

  /**
   * An operator that a user's template defines. Lathe knows its shapes, but not what it computes.
   *
   * @param operator its domain, a dot and its name
   * @param operands by the names that the definition gives them
   * @param facts the operands' sizes and the node's attributes, as constants
   */
  record Custom(
      String operator,
      SequencedMap<String, View> operands,
      SequencedMap<String, Number> facts,
      Formula epilogue,
      View output)
      implements Operation {}

  /**
   * A node that lowering does not cover, which no template matches and ONNX Runtime runs. Its views
   * only tell sizes; one whose shape is not known before the call is empty.
   *
   * @param attributes as text, to tell tasks apart
   * @param reason why it is not covered, such as "it has no kernel for this operator"
   */
  record Opaque(String operator, String attributes, String reason, List<View> operands, View output)
      implements Operation {}
}
