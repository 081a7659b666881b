package io.lathe.internal.ops;

import io.lathe.internal.graph.Graph;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * Decides how far to believe the types that a model declares for computed values.
 *
 * <p>Tools that make an axis dynamic usually edit the inputs and leave every other declaration at
 * the size with which the model was traced. Believing one would freeze that size into the plan.
 */
final class Declarations {
  private final boolean fixedInputs;
  private final boolean sizesTrusted;
  private boolean used;
  private boolean contradicted;

  private Declarations(boolean fixedInputs, boolean sizesTrusted) {
    this.fixedInputs = fixedInputs;
    this.sizesTrusted = sizesTrusted;
  }

  static Declarations of(Graph graph) {
    boolean fixedInputs =
        graph.inputs().stream()
            .flatMap(name -> graph.type(name).stream())
            .allMatch(type -> Fact.of(type).hasFixedShape());
    return new Declarations(fixedInputs, true);
  }

  /** Believes element types and ranks, but no size. */
  static Declarations distrusted() {
    return new Declarations(false, false);
  }

  /** Returns what to believe of a value for which no rule applies. */
  Fact believe(TensorType declared, boolean fixedOperands) {
    used = true;
    Fact fact = Fact.of(declared);
    boolean traced = fact.hasFixedShape() && !fixedOperands && !fixedInputs;
    return sizesTrusted && !traced ? fact : fact.withRankOnly();
  }

  /** Notes whether a declaration that was not needed has a size that is wrong. */
  void compare(TensorType declared, TensorType inferred) {
    List<Dim> stated = declared.dims().orElse(List.of());
    List<Dim> found = inferred.dims().orElse(List.of());
    for (int axis = 0; axis < Math.min(stated.size(), found.size()); axis++) {
      contradicted |=
          stated.get(axis) instanceof Dim.Fixed fixed
              && !fixed.equals(found.get(axis))
              && !(fixedInputs && found.get(axis) instanceof Dim.Unknown);
    }
  }

  /** Whether declarations were believed although others in the model are wrong. */
  boolean misled() {
    return used && contradicted;
  }

  /** Completes an output's type with the rank and the axis names that its author gave it. */
  static TensorType withDeclaredNames(TensorType inferred, TensorType declared) {
    if (declared.dims().isEmpty()) {
      return inferred;
    }
    List<Dim> names =
        declared.dims().orElseThrow().stream()
            .map(dim -> dim instanceof Dim.Symbol ? dim : new Dim.Unknown())
            .toList();
    List<Dim> found = inferred.dims().orElse(names);
    if (found.size() != names.size()) {
      return inferred;
    }
    return new TensorType(
        inferred.dataType(),
        Optional.of(
            IntStream.range(0, found.size())
                .mapToObj(i -> found.get(i) instanceof Dim.Unknown ? names.get(i) : found.get(i))
                .toList()));
  }
}
