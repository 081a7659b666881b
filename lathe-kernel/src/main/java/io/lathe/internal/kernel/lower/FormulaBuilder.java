package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Formula.Term;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Turns a chain of element-wise nodes into a formula. Terms are named by their positions. */
final class FormulaBuilder {
  private final StaticGraph graph;
  private final Values values;
  private final Formats formats;
  private final Hazards hazards;
  private final Shape shape;
  private final List<Term> terms = new ArrayList<>();
  private final Map<String, Integer> defined = new HashMap<>();

  private final Set<Integer> overflowing = new HashSet<>();
  private final Set<Integer> poisoned = new HashSet<>();
  private final Map<Integer, Integer> lookups = new HashMap<>();

  FormulaBuilder(LoweringState state, Shape shape) {
    this.graph = state.graph();
    this.values = state.values();
    this.formats = state.formats();
    this.hazards = state.hazards();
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
    return hazards.marked(
        new Formula(terms, new Checks(overflowing, poisoned, Map.copyOf(lookups))));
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

  /** Says that an overflow can make a term infinite. */
  void mayOverflow(int term) {
    overflowing.add(term);
  }

  /** Says that an overflow can make a term NaN. */
  void mayBePoisoned(int term) {
    poisoned.add(term);
  }

  /** Adds a lookup whose indices a call gives, and which may therefore lie outside the table. */
  int checkedLookup(Node node, Formula.Lookup lookup) {
    int term = add(lookup);
    hazards.register(node, lookup).ifPresent(table -> lookups.put(term, table));
    return term;
  }

  /** Returns the term for a Cast to FP16. */
  int roundToHalf(Node cast) {
    if (formats.castsAreOurs() && !formats.narrows()) {
      return apply("same", value(cast.input(0)));
    }
    int term = apply("round_to_half", value(cast.input(0)));
    if (formats.castsAreOurs() && hazards.isUnproved(cast.output())) {
      mayOverflow(term);
    }
    return term;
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
