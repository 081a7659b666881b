package io.lathe.internal.ops;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guards;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Infers the types of one graph's values node by node, as an edit of the graph needs them. */
public final class NodeInference {
  private final int opset;
  private final @Nullable GuardedCall guarded;

  /** Under guards, the elements of the small tensors that are computed from sizes. */
  private final Map<String, List<Size>> elements = new HashMap<>();

  private NodeInference(int opset, @Nullable GuardedCall guarded) {
    this.opset = opset;
    this.guarded = guarded;
  }

  /** Infers what holds for every call that succeeds. The names of open axes are mere labels. */
  public static NodeInference forAnyCall(int opset) {
    return new NodeInference(opset, null);
  }

  /**
   * Infers what holds under guards, and adds to them what each node needs in order to succeed. In
   * the types, the name of an open axis is the text of its {@link Size}.
   */
  public static NodeInference under(Guards guards, int opset) {
    return new NodeInference(opset, new GuardedCall(guards));
  }

  /**
   * Returns the types of those outputs of a node for which a rule gives one.
   *
   * @param types what is known of a value that the node reads
   * @param constants a value's contents, if no call can change them
   */
  public Map<String, TensorType> infer(
      Node node,
      Function<String, Optional<TensorType>> types,
      Function<String, Optional<Tensor>> constants) {
    Assumptions assumptions = guarded == null ? AnyCall.INSTANCE : guarded;
    Function<String, Optional<Fact>> operand =
        name ->
            constants
                .apply(name)
                .map(Fact::of)
                .or(
                    () ->
                        types
                            .apply(name)
                            .map(type -> Fact.of(type, assumptions).withElements(tracked(name))));
    // One fact for each value, so that its open axes are known to be the same ones each time.
    Map<String, Optional<Fact>> operands = new HashMap<>();
    Scope scope =
        new Scope(
            opset,
            assumptions,
            Declarations.distrusted(),
            name -> operands.computeIfAbsent(name, operand));
    scope.infer(node, Map.of());
    Map<String, TensorType> outputs = new LinkedHashMap<>();
    for (String output : node.outputs()) {
      Fact fact = output.isEmpty() ? null : scope.fact(output).orElse(null);
      if (fact != null) {
        outputs.put(output, fact.toType(assumptions));
        if (guarded != null) {
          elements.put(output, fact.elements());
        }
      }
    }
    return outputs;
  }

  /** Returns the sizes of a type's axes, if each is fixed or follows from those of the inputs. */
  public Optional<Dims> sizes(TensorType type) {
    if (guarded == null) {
      return type.shape().map(Dims::of);
    }
    return type.dims()
        .filter(dims -> !dims.contains(new Dim.Unknown()))
        .map(dims -> new Dims(dims.stream().map(guarded::size).toList()));
  }

  /** Returns the elements of a node's output, if there are some and all follow from sizes. */
  public Optional<List<Size>> elements(String value) {
    return Optional.of(tracked(value))
        .filter(all -> !all.isEmpty() && all.stream().allMatch(GuardedCall::isKnown));
  }

  private List<Size> tracked(String value) {
    return guarded == null
        ? List.of()
        : elements.getOrDefault(value, List.of()).stream().map(guarded::simplify).toList();
  }
}
