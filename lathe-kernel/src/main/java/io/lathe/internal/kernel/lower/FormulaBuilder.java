package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Formula.Term;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns a chain of element-wise nodes into a formula. Terms are named by their positions. */
final class FormulaBuilder {
  private final StaticGraph graph;
  private final Values values;
  private final Shape shape;
  private final List<Term> terms = new ArrayList<>();
  private final Map<String, Integer> defined = new HashMap<>();

  FormulaBuilder(StaticGraph graph, Values values, Shape shape) {
    this.graph = graph;
    this.values = values;
    this.shape = shape;
  }

  StaticGraph graph() {
    return graph;
  }

  void define(String value, int term) {
    defined.put(value, term);
  }

  /** Returns the formula that computes {@code result} through the chain. */
  Formula build(List<Node> chain, String result) {
    chain.forEach(node -> define(node.output(), ElementwiseOps.emit(node, this)));
    int last = value(result);
    if (last != terms.size() - 1) {
      terms.add(new Formula.Apply("same", List.of(last), terms.get(last).type()));
    }
    return new Formula(terms);
  }

  /** Returns the term for a value of the graph, loading it if the chain does not compute it. */
  int value(String name) {
    Integer known = defined.get(name);
    if (known != null) {
      return known;
    }
    Optional<Tensor> scalar = graph.graph().constant(name).filter(t -> t.shape().size() == 1);
    if (scalar.isEmpty()) {
      return load(values.view(name));
    }
    ElementType type = graph.type(name);
    return type.isFloat()
        ? real((float) scalar.get().getDouble(0))
        : add(new Formula.Whole(scalar.get().getLong(0), type));
  }

  int load(View view) {
    return add(new Formula.Load(view.broadcast(shape)));
  }

  /** Loads one value for each position of axis 1. */
  int perChannel(View vector) {
    long[] dims = new long[shape.rank() - 1];
    Arrays.fill(dims, 1);
    dims[0] = vector.shape().size();
    return load(vector.reshape(Shape.of(dims)).orElseThrow());
  }

  View view(String name) {
    return values.view(name);
  }

  int real(float value) {
    return add(new Formula.Real(value));
  }

  int result() {
    return add(new Formula.Result());
  }

  int apply(String function, ElementType type, int... operands) {
    return add(new Formula.Apply(function, Arrays.stream(operands).boxed().toList(), type));
  }

  /** Applies a function whose value is a float. */
  int apply(String function, int... operands) {
    return apply(function, ElementType.F32, operands);
  }

  int add(Term term) {
    if (!terms.contains(term)) {
      terms.add(term);
    }
    return terms.indexOf(term);
  }
}
