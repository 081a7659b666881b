package io.lathe.internal.decompose;

import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ops.FusedOps;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;

/** The table of operators that are defined by plainer ones. */
final class Bodies {
  private static final Map<String, Consumer<Body>> ALL = all();

  private Bodies() {}

  /** Where a family of operators enters its bodies. */
  interface Table {
    void put(String name, Consumer<Body> body);

    /** Enters an operator of ONNX Runtime's own domain. */
    default void contrib(String name, Consumer<Body> body) {
      put(FusedOps.MICROSOFT + "." + name, body);
    }

    /** Enters an operator with one result. */
    default void single(String name, Function<Body, BodyValue> body) {
      put(name, b -> b.give(0, body.apply(b)));
    }

    default void singleContrib(String name, Function<Body, BodyValue> body) {
      single(FusedOps.MICROSOFT + "." + name, body);
    }
  }

  private static Map<String, Consumer<Body>> all() {
    Map<String, Consumer<Body>> all = new HashMap<>();
    Stream.<Consumer<Table>>of(
            ActivationBodies::enter,
            AttentionBodies::enter,
            LayoutBodies::enter,
            LossBodies::enter,
            NormBodies::enter,
            PositionBodies::enter,
            ProductBodies::enter,
            QuantizedBodies::enter,
            ReductionBodies::enter)
        .forEach(family -> family.accept(all::put));
    return Map.copyOf(all);
  }

  static SortedSet<String> names() {
    return new TreeSet<>(ALL.keySet());
  }

  static String name(Node node) {
    return node.domain().isEmpty() ? node.op() : node.domain() + "." + node.op();
  }

  static Optional<Consumer<Body>> of(Node node) {
    return Optional.ofNullable(ALL.get(name(node))).filter(_ -> !CustomOperator.isDeclared(node));
  }
}
