package io.lathe.internal.cuda.lower;

import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;

/**
 * An element-wise computation as a list of terms, of which the last is the value. All its loads
 * have one shape. A formula is a kernel of its own, or the prologue or epilogue of a heavier one.
 */
public record Formula(List<Term> terms) {
  /** The epilogue that changes nothing. */
  public static final Formula RESULT = new Formula(List.of(new Result()));

  public Formula {
    terms = List.copyOf(terms);
  }

  /** One value for each element. */
  public sealed interface Term {
    /** Returns the type of the value in registers. */
    ElementType type();
  }

  /** In an epilogue, what the step itself computed. */
  public record Result() implements Term {
    @Override
    public ElementType type() {
      return ElementType.F32;
    }
  }

  public record Load(View view) implements Term {
    @Override
    public ElementType type() {
      return view.type().computed();
    }
  }

  public record Real(float value) implements Term {
    @Override
    public ElementType type() {
      return ElementType.F32;
    }
  }

  public record Whole(long value, ElementType type) implements Term {}

  /** A function of {@code ops.cuh}, applied to earlier terms by their positions. */
  public record Apply(String function, List<Integer> operands, ElementType type) implements Term {}

  public static Formula of(View view) {
    return new Formula(List.of(new Load(view)));
  }

  public ElementType type() {
    return terms.getLast().type();
  }

  public List<View> loads() {
    return terms.stream().filter(Load.class::isInstance).map(term -> ((Load) term).view()).toList();
  }

  /** Returns the view if this formula only reads one. */
  public Optional<View> asView() {
    return terms.size() == 1 ? loads().stream().findFirst() : Optional.empty();
  }

  /** Returns the first load that reads each of its elements once and changes from call to call. */
  public Optional<View> mainLoad() {
    return loads().stream()
        .filter(view -> !view.isConstant())
        .filter(
            view ->
                view.layout().runs(0, view.shape().rank()).stream()
                    .allMatch(run -> run.stride() != 0))
        .findFirst();
  }

  public Formula mapViews(UnaryOperator<View> change) {
    return mapTerms(term -> term instanceof Load(View view) ? new Load(change.apply(view)) : term);
  }

  public Formula replace(Term old, Term replacement) {
    return mapTerms(term -> term.equals(old) ? replacement : term);
  }

  private Formula mapTerms(UnaryOperator<Term> change) {
    return new Formula(terms.stream().map(change).toList());
  }

  @Override
  public String toString() {
    return terms.toString();
  }
}
