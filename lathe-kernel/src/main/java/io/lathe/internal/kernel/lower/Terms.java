package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** The terms and checks of a formula in the making. Terms are named by their positions. */
class Terms {
  final Dims shape;
  private final List<Formula.Term> terms = new ArrayList<>();
  private final IdentityHashMap<Expr, Integer> built = new IdentityHashMap<>();
  private final Set<Integer> overflowing = new HashSet<>();
  private final Set<Integer> poisoned = new HashSet<>();
  private final Map<Integer, Integer> lookups = new HashMap<>();

  Terms(Dims shape) {
    this.shape = shape;
  }

  /** Returns the formula whose value is this term. */
  Formula formula(int last) {
    if (last != terms.size() - 1) {
      terms.add(new Formula.Apply("same", List.of(last), terms.get(last).type()));
    }
    return new Formula(
        terms, new Checks(Set.copyOf(overflowing), Set.copyOf(poisoned), Map.copyOf(lookups)));
  }

  int add(Formula.Term term) {
    int known = terms.indexOf(term);
    if (known < 0) {
      terms.add(term);
    }
    return known < 0 ? terms.size() - 1 : known;
  }

  int apply(String function, ElementType type, int... operands) {
    return add(new Formula.Apply(function, Arrays.stream(operands).boxed().toList(), type));
  }

  /** Says that an overflow can make a term infinite. */
  void mayOverflow(int term) {
    overflowing.add(term);
  }

  /** Says that an overflow can make a term NaN. */
  void mayBePoisoned(int term) {
    poisoned.add(term);
  }

  /** Says by which number a term reports a bad index. */
  void reports(int term, int table) {
    lookups.put(term, table);
  }

  /** Returns a term as an operand for expressions. */
  Expr known(int term) {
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

  int check(Expr.Checked checked) {
    return add(new Formula.Check(term(checked.index()), checked.size()));
  }

  /** Whether anything so far reads a view of this kind, or has a check of its own. */
  boolean dependsOn(Predicate<View> kind) {
    return !overflowing.isEmpty()
        || !poisoned.isEmpty()
        || new Formula(terms).loads().stream().anyMatch(kind);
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

  /** Whether a coordinate is known to lie on an axis of this size, at all elements. */
  boolean staysInside(Expr.Linear at, Size size) {
    Size lowest = at.start();
    Size highest = at.start();
    for (Map.Entry<Integer, Size> step : at.steps().entrySet()) {
      Size extent = shape.dim(step.getKey()).minus(1).times(step.getValue());
      boolean rises = Dims.nominal(step.getValue()) > 0;
      lowest = rises ? lowest : lowest.plus(extent);
      highest = rises ? highest.plus(extent) : highest;
    }
    return lowest.isAtLeast(Size.ZERO) && size.minus(1).isAtLeast(highest);
  }

  /**
   * Coordinates that grow evenly become a view's strides, and only the others are computed. So are
   * those that only the condition keeps inside, since a view never leaves its buffer.
   */
  private int read(Expr.Read read) {
    View source = read.view();
    boolean always = read.when().equals(Expr.TRUE);
    Expr.Linear even = new Expr.Linear(source.start(), Map.of());
    Expr distance = Expr.of(0);
    Size reach = Size.ZERO;
    for (int axis = 0; axis < source.dims().rank(); axis++) {
      Size step = source.layout().step(axis);
      Size size = source.dims().dim(axis);
      Expr at = read.at().get(axis);
      if (at instanceof Expr.Linear linear && (always || staysInside(linear, size))) {
        even = ConstantFolding.sum(even, ConstantFolding.scaled(linear, step));
      } else if (!step.is(0)) {
        Size extent = size.minus(1).times(step);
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
        reach.is(0) && always
            ? new Formula.Load(table)
            : new Formula.Fetch(table, term(distance), term(read.when()), reach));
  }
}
