package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/**
 * Finds how a formula's integers change along a run of neighbouring columns. That tells how many
 * elements a {@link Formula.Fetch} can read in one access, and which divisions a run can share.
 */
final class Contiguity {
  private static final int WIDEST = 8;

  /** A term is a multiple of {@code factor} in a run's first column, and grows by {@code slope}. */
  private record Trend(long slope, long factor) {
    Trend {
      factor = Long.lowestOneBit(factor | WIDEST);
    }
  }

  private static final Optional<Trend> CONSTANT = Optional.of(new Trend(0, 1));

  private final List<Formula.Term> terms;

  /** For each width of a run, the trend of each term that has one. */
  private final Map<Integer, List<Optional<Trend>>> byWidth = new HashMap<>();

  Contiguity(Formula formula) {
    this.terms = formula.terms();
  }

  /** Returns the most columns whose elements lie side by side and aligned. */
  int width(Formula.Fetch fetch) {
    return widest(
        width -> {
          List<Optional<Trend>> trends = trends(width);
          return width * fetch.table().type().bytes() <= View.VECTOR_BYTES
              && isConstant(trends.get(fetch.when()))
              && sum(of(fetch.table(), width), trends.get(fetch.distance()), 1)
                  .filter(trend -> trend.slope == 1 && trend.factor >= width)
                  .isPresent();
        });
  }

  /** Returns the most columns along which a term grows by this slope. */
  int width(int term, long slope) {
    return widest(width -> trends(width).get(term).filter(t -> t.slope == slope).isPresent());
  }

  private static int widest(IntPredicate holds) {
    return IntStream.iterate(WIDEST, width -> width > 1, width -> width / 2)
        .filter(holds)
        .findFirst()
        .orElse(1);
  }

  private List<Optional<Trend>> trends(int width) {
    return byWidth.computeIfAbsent(
        width,
        _ -> {
          List<Optional<Trend>> trends = new ArrayList<>();
          terms.forEach(term -> trends.add(of(term, trends, width)));
          return trends;
        });
  }

  private Optional<Trend> of(Formula.Term term, List<Optional<Trend>> earlier, int width) {
    return switch (term) {
      case Formula.Result _ -> Optional.empty();
      case Formula.Real _ -> CONSTANT;
      case Formula.Whole whole -> Optional.of(new Trend(0, whole.value()));
      case Formula.Index(View view) -> of(view, width);
      case Formula.Load(View view) -> constantIf(List.of(of(view, width)));
      case Formula.Lookup lookup ->
          constantIf(List.of(of(lookup.table(), width), of(lookup.indices(), width)));
      case Formula.Check check -> constantIf(List.of(earlier.get(check.index())));
      case Formula.Fetch fetch ->
          constantIf(
              List.of(
                  of(fetch.table(), width),
                  earlier.get(fetch.distance()),
                  earlier.get(fetch.when())));
      case Formula.Apply apply -> {
        List<Optional<Trend>> operands = apply.operands().stream().map(earlier::get).toList();
        boolean counts = apply.operands().stream().allMatch(t -> counts(terms.get(t).type()));
        yield (counts && counts(apply.type())
                ? of(apply, operands, width)
                : Optional.<Trend>empty())
            .or(() -> constantIf(operands));
      }
    };
  }

  private static boolean counts(ElementType type) {
    return type == ElementType.I32 || type == ElementType.I64 || type == ElementType.BOOL;
  }

  private Optional<Trend> of(Formula.Apply apply, List<Optional<Trend>> operands, int width) {
    Optional<Trend> a = operands.getFirst();
    Optional<Trend> b = operands.getLast();
    // A run of consecutive integers then lies between two multiples of the second operand.
    boolean aligned =
        a.filter(t -> t.slope == 1 && t.factor >= width).isPresent()
            && b.filter(t -> t.slope == 0 && t.factor >= width).isPresent();
    return switch (apply.function()) {
      case "same" -> a.filter(_ -> apply.type() != ElementType.BOOL);
      case "add" -> sum(a, b, 1);
      case "sub" -> sum(a, b, -1);
      case "mul" ->
          terms.get(apply.operands().getLast()) instanceof Formula.Whole by
              ? a.map(t -> new Trend(t.slope * by.value(), t.factor * by.value()))
              : constantIf(operands)
                  .map(_ -> new Trend(0, a.orElseThrow().factor * b.orElseThrow().factor));
      case "quotient", "less", "greaterorequal" -> CONSTANT.filter(_ -> aligned);
      case "remainder" -> a.filter(_ -> aligned).map(_ -> new Trend(1, width));
      case "where" ->
          constantIf(List.of(a))
              .flatMap(_ -> sum(operands.get(1), b, -1))
              .filter(difference -> difference.slope == 0)
              .map(difference -> new Trend(b.orElseThrow().slope, difference.factor));
      default -> Optional.empty();
    };
  }

  private static Optional<Trend> of(View view, int width) {
    long bits = view.start().knownFactor();
    for (int axis = 0; axis < view.dims().rank() - 1; axis++) {
      bits |= view.layout().step(axis).knownFactor();
    }
    Size step = view.layout().step(-1);
    return step.isFixed()
        ? Optional.of(new Trend(step.value(), bits | (step.value() * width)))
        : Optional.empty();
  }

  private static Optional<Trend> sum(Optional<Trend> a, Optional<Trend> b, int sign) {
    return a.flatMap(x -> b.map(y -> new Trend(x.slope + sign * y.slope, x.factor | y.factor)));
  }

  private static boolean isConstant(Optional<Trend> trend) {
    return trend.filter(each -> each.slope == 0).isPresent();
  }

  private static Optional<Trend> constantIf(List<Optional<Trend>> operands) {
    return CONSTANT.filter(_ -> operands.stream().allMatch(Contiguity::isConstant));
  }
}
