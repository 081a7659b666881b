package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Formula.Term;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;

/** Turns a chain of element-wise nodes into a formula. Terms are named by their positions. */
final class FormulaBuilder {
  private final StaticGraph graph;
  private final Values values;
  private final Formats formats;
  private final Hazards hazards;
  private final Dims shape;
  private final List<Term> terms = new ArrayList<>();
  private final Map<String, Integer> defined = new HashMap<>();

  private final Map<Expr, Integer> built = new IdentityHashMap<>();
  private final Set<Integer> overflowing = new HashSet<>();
  private final Set<Integer> poisoned = new HashSet<>();
  private final Map<Integer, Integer> lookups = new HashMap<>();

  FormulaBuilder(LoweringState state, Dims shape) {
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
    return build(value(result));
  }

  Formula build(Expr value) {
    return build(term(value));
  }

  private Formula build(int last) {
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
    hazards
        .register(
            new Safeguards.Table(
                node.name(), hazards.isPoisoned(lookup.indices()), Optional.empty()))
        .ifPresent(table -> lookups.put(term, table));
    return term;
  }

  /** Returns a value of the graph as an operand for expressions. */
  Expr expr(String name) {
    int term = value(name);
    return new Expr.Known(term, terms.get(term).type());
  }

  /** Returns the term for an expression, whose coordinates are those of this formula. */
  int term(Expr expr) {
    Integer known = built.get(expr);
    if (known == null) {
      known =
          switch (expr) {
            case Expr.Known(int term, ElementType _) -> term;
            case Expr.Literal(Formula.Term term) -> add(term);
            case Expr.Linear linear -> linear(linear);
            case Expr.Call(String function, ElementType type, List<Expr> operands) ->
                apply(function, type, operands.stream().mapToInt(this::term).toArray());
            case Expr.Read read -> read(read);
            case Expr.Checked checked -> check(checked);
          };
      built.put(expr, known);
    }
    return known;
  }

  private int linear(Expr.Linear linear) {
    if (linear.steps().isEmpty() && linear.start().isFixed()) {
      return add(new Formula.Whole(linear.start().value(), ElementType.I32));
    }
    return apply(
        "same", ElementType.I32, add(new Formula.Index(view(new Buffer.Indices(), linear))));
  }

  private View view(Buffer buffer, Expr.Linear position) {
    List<Size> steps =
        IntStream.range(0, shape.rank())
            .mapToObj(axis -> position.steps().getOrDefault(axis, Size.ZERO))
            .toList();
    return new View(buffer, position.start(), new Layout(shape, steps));
  }

  /** Coordinates that grow evenly become a view's strides, and only the others are computed. */
  private int read(Expr.Read read) {
    View source = read.view();
    Expr.Linear even = new Expr.Linear(source.start(), Map.of());
    Expr distance = Expr.of(0);
    Size reach = Size.ZERO;
    for (int axis = 0; axis < source.dims().rank(); axis++) {
      Size step = source.layout().step(axis);
      Expr at = read.at().get(axis);
      if (at instanceof Expr.Linear linear) {
        even = ConstantFolding.sum(even, ConstantFolding.scaled(linear, step));
      } else if (!step.is(0)) {
        Size extent = source.dims().dim(axis).minus(1).times(step);
        Size back = Dims.nominal(step) < 0 ? extent : Size.ZERO;
        even = new Expr.Linear(even.start().plus(back), even.steps());
        distance = distance.plus(at.times(step)).minus(Expr.of(back));
        reach = reach.plus(extent).minus(back.times(2));
      } else if (at instanceof Expr.Checked) {
        term(at);
      }
    }
    View table = view(source.buffer(), even);
    return add(
        reach.is(0) && read.when().equals(Expr.TRUE)
            ? new Formula.Load(table)
            : new Formula.Fetch(table, term(distance), term(read.when()), reach));
  }

  private int check(Expr.Checked checked) {
    int term = add(new Formula.Check(term(checked.index()), checked.size()));
    boolean derived =
        new Formula(terms).loads().stream().anyMatch(hazards::isPoisoned)
            || !overflowing.isEmpty()
            || !poisoned.isEmpty();
    hazards
        .register(new Safeguards.Table(checked.node().name(), derived, checked.fault()))
        .ifPresent(table -> lookups.put(term, table));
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
