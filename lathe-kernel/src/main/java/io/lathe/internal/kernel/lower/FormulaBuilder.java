package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Turns a chain of element-wise nodes into a formula. */
final class FormulaBuilder extends Terms {
  private final SizedGraph graph;
  private final Values values;
  private final Formats formats;
  private final Hazards hazards;

  private final Map<String, Integer> defined = new HashMap<>();

  FormulaBuilder(LoweringState state, Dims shape) {
    super(shape);
    this.graph = state.graph();
    this.values = state.values();
    this.formats = state.formats();
    this.hazards = state.hazards();
  }

  SizedGraph graph() {
    return graph;
  }

  void define(String value, int term) {
    defined.put(value, term);
  }

  /** Returns the formula that computes {@code result} through the chain. */
  Formula build(List<Node> chain, String result) {
    chain.forEach(node -> define(node.output(), ElementwiseOps.emit(node, this)));
    return hazards.marked(formula(value(result)));
  }

  Formula build(Expr value) {
    return hazards.marked(formula(term(value)));
  }

  /** Returns the term for a value of the graph, loading it if the chain does not compute it. */
  int value(String name) {
    Integer known = defined.get(name);
    if (known != null) {
      return known;
    }
    if (graph.isSizes(name) && graph.sizes(name).size() == 1) {
      return count(graph.sizes(name).getFirst(), Size.ZERO);
    }
    Optional<Tensor> scalar = graph.graph().constant(name).filter(t -> t.shape().size() == 1);
    if (scalar.isEmpty()) {
      return load(values.view(name));
    }
    return literal(scalar.get(), graph.type(name));
  }

  int literal(Tensor scalar, ElementType type) {
    return type.isFloat()
        ? real((float) scalar.getDouble(0))
        : add(new Formula.Whole(scalar.getLong(0), type));
  }

  int load(View view) {
    return add(new Formula.Load(view.broadcast(shape)));
  }

  /** Loads one value for each position of axis 1. */
  int perChannel(View vector) {
    return along(1, vector);
  }

  /** Loads one value for each position of an axis. */
  int along(int axis, View vector) {
    Dims ones = new Dims(Collections.nCopies(shape.rank() - axis, Size.ONE));
    return load(vector.reshape(ones.with(0, vector.dims().size())).orElseThrow());
  }

  /** Returns the term for {@code start}, plus {@code step} for each position of the last axis. */
  int count(Size start, Size step) {
    List<Size> steps = new ArrayList<>(Collections.nCopies(shape.rank(), Size.ZERO));
    if (!step.is(0)) {
      steps.set(shape.rank() - 1, step);
    }
    return add(new Formula.Index(new View(new Buffer.Indices(), start, new Layout(shape, steps))));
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

  /** Adds a lookup whose indices a call gives, and which may therefore lie outside the table. */
  int checkedLookup(Node node, Formula.Lookup lookup) {
    int term = add(lookup);
    hazards
        .register(
            new Safeguards.Table(
                node.name(), hazards.isPoisoned(lookup.indices()), Optional.empty()))
        .ifPresent(table -> reports(term, table));
    return term;
  }

  /** Returns a value of the graph as an operand for expressions. */
  Expr expr(String name) {
    return known(value(name));
  }

  @Override
  int check(Expr.Checked checked) {
    int term = super.check(checked);
    hazards
        .register(
            new Safeguards.Table(
                checked.node().name(), dependsOn(hazards::isPoisoned), checked.fault()))
        .ifPresent(table -> reports(term, table));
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

  /** Applies a function whose value is a float. */
  int apply(String function, int... operands) {
    return apply(function, ElementType.F32, operands);
  }
}
