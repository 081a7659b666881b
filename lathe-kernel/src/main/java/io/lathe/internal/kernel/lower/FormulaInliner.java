package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** Rewrites a formula so that it computes what it would read from some buffers. */
final class FormulaInliner {
  private final Map<Buffer, Mosaic> inlined;
  private final Terms terms;

  private FormulaInliner(Map<Buffer, Mosaic> inlined, Dims shape) {
    this.inlined = inlined;
    this.terms = new Terms(shape);
  }

  /** Returns the formula itself if it reads none of the buffers. */
  static Formula inline(Formula formula, Map<Buffer, Mosaic> inlined) {
    if (formula.loads().stream().noneMatch(view -> inlined.containsKey(view.buffer()))) {
      return formula;
    }
    Dims shape = formula.loads().getFirst().dims();
    FormulaInliner inliner = new FormulaInliner(inlined, shape);
    Expr value = inliner.evaluate(formula, Expr.axes(0, shape.rank()), Expr.TRUE);
    return inliner.terms.formula(inliner.terms.term(value));
  }

  /**
   * Returns a formula's value at some coordinates, which are its own only where a condition holds.
   */
  private Expr evaluate(Formula formula, List<Expr> at, Expr when) {
    List<Expr> values = new ArrayList<>();
    Checks checks = formula.checks();
    for (Formula.Term term : formula.terms()) {
      int t = values.size();
      Optional<Integer> table = Optional.ofNullable(checks.lookups().get(t));
      Expr value =
          switch (term) {
            case Formula.Result _ -> terms.known(terms.add(term));
            case Formula.Real _, Formula.Whole _ -> literal(term);
            case Formula.Index(View view) -> position(view, at).as(view.type());
            case Formula.Load(View view) -> read(view, at, when);
            case Formula.Apply apply -> apply(apply, values);
            case Formula.Check check -> check(values.get(check.index()), check.size(), table, when);
            case Formula.Fetch fetch -> {
              Expr wanted = values.get(fetch.when());
              Expr found =
                  readBeyond(
                      fetch.table(),
                      at,
                      values.get(fetch.distance()),
                      fetch.reach().plus(1),
                      Size.ONE,
                      when.and(wanted));
              yield inlined.containsKey(fetch.table().buffer())
                  ? wanted.choose(found, Expr.of(0))
                  : found;
            }
            case Formula.Lookup lookup -> lookUp(lookup, at, table, when);
          };
      if (value.type().isFloat() && checks.overflowing().contains(t)) {
        terms.mayOverflow(terms.term(value));
      } else if (value.type().isFloat() && checks.poisoned().contains(t)) {
        terms.mayBePoisoned(terms.term(value));
      }
      values.add(value);
    }
    return values.getLast();
  }

  private static Expr literal(Formula.Term term) {
    return term instanceof Formula.Whole(long value, ElementType type) && type == ElementType.I32
        ? Expr.of(value)
        : new Expr.Literal(term);
  }

  /** An integer that was widened from a coordinate is that coordinate again when it is narrowed. */
  private static Expr apply(Formula.Apply apply, List<Expr> values) {
    List<Expr> operands = apply.operands().stream().map(values::get).toList();
    if (apply.function().equals("same")) {
      return apply.type() == ElementType.I32
              && operands.getFirst()
                  instanceof Expr.Call(String function, ElementType type, List<Expr> narrow)
              && function.equals("same")
              && type == ElementType.I64
          ? narrow.getFirst().toInt()
          : operands.getFirst().as(apply.type());
    }
    return new Expr.Call(apply.function(), apply.type(), operands);
  }

  private static Expr position(View view, List<Expr> at) {
    Expr position = Expr.of(view.start());
    for (int axis = 0; axis < at.size(); axis++) {
      Size step = view.layout().step(axis);
      position = step.is(0) ? position : position.plus(at.get(axis).times(step));
    }
    return position;
  }

  private Expr check(Expr index, Size size, Optional<Integer> table, Expr when) {
    int term = terms.add(new Formula.Check(terms.term(when.choose(index, Expr.of(0))), size));
    table.ifPresent(number -> terms.reports(term, number));
    return terms.known(term);
  }

  private Expr lookUp(Formula.Lookup lookup, List<Expr> at, Optional<Integer> table, Expr when) {
    Expr index =
        constantIndex(lookup)
            .map(Expr::of)
            .orElseGet(() -> check(read(lookup.indices(), at, when), lookup.size(), table, when));
    return readBeyond(lookup.table(), at, index, lookup.size(), lookup.step(), when);
  }

  /** Returns the one constant index of a lookup. */
  private static Optional<Size> constantIndex(Formula.Lookup lookup) {
    View indices = lookup.indices();
    if (indices.buffer() instanceof Buffer.Weight weight && weight.count() == 1) {
      long index = weight.source().getLong(weight.offset());
      return Optional.of(index < 0 ? lookup.size().plus(index) : Size.of(index));
    }
    return Optional.empty();
  }

  /** Reads a view that has one more axis. */
  private Expr readBeyond(View view, List<Expr> at, Expr index, Size size, Size step, Expr when) {
    List<Size> steps = Stream.concat(view.layout().steps().stream(), Stream.of(step)).toList();
    Layout layout = new Layout(view.dims().then(at.size(), size), steps);
    return read(
        new View(view.buffer(), view.start(), layout),
        Stream.concat(at.stream(), Stream.of(index)).toList(),
        when);
  }

  private Expr read(View view, List<Expr> at, Expr when) {
    Mosaic mosaic = inlined.get(view.buffer());
    if (mosaic == null) {
      return new Expr.Read(view, at, when);
    }
    Size start = view.start();
    List<Mosaic.Summand> summands = new ArrayList<>();
    for (int axis = 0; axis < at.size(); axis++) {
      Size step = view.layout().step(axis);
      Size most = view.dims().dim(axis).minus(1);
      if (at.get(axis) instanceof Expr.Linear linear
          && linear.steps().isEmpty()
          && when.equals(Expr.TRUE)) {
        start = start.plus(linear.start().times(step));
      } else if (Dims.nominal(step) < 0) {
        start = start.plus(most.times(step));
        summands.add(new Mosaic.Summand(Expr.of(most).minus(at.get(axis)), step.times(-1), most));
      } else if (!step.is(0)) {
        summands.add(new Mosaic.Summand(at.get(axis), step, most));
      }
    }
    List<Expr> coordinates = mosaic.coordinates(start, summands);
    ElementType type = view.type().computed();
    Optional<Expr> value = Optional.empty();
    for (Mosaic.Box box : mosaic.boxes()) {
      Expr inside =
          mosaic.boxes().size() == 1 ? Expr.TRUE : mosaic.contains(box, coordinates, terms);
      if (ConstantFolding.value(inside).filter(truth -> truth == 0).isEmpty()) {
        Expr own =
            evaluate(box.writer().value(), mosaic.within(box, coordinates), when.and(inside))
                .as(type);
        value = Optional.of(value.map(earlier -> inside.choose(own, earlier)).orElse(own));
      }
    }
    return value.orElse(Expr.whole(0, type));
  }
}
