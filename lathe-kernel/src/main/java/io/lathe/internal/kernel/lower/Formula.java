package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * An element-wise computation as a list of terms, of which the last is the value. All its loads
 * have one shape. A formula is a kernel of its own, or the prologue or epilogue of a heavier one.
 */
public record Formula(List<Term> terms, Checks checks) {
  /** The epilogue that changes nothing. */
  public static final Formula RESULT = new Formula(List.of(new Result()));

  public Formula {
    terms = List.copyOf(terms);
  }

  public Formula(List<Term> terms) {
    this(terms, Checks.NONE);
  }

  /** One value for each element. */
  public sealed interface Term {
    /** Returns the type of the value in registers. */
    ElementType type();

    /** Returns the memory from which it takes its value. */
    default Optional<View> source() {
      return switch (this) {
        case Load(View view) -> Optional.of(view);
        case Lookup lookup -> Optional.of(lookup.table);
        case Fetch fetch -> Optional.of(fetch.table);
        default -> Optional.empty();
      };
    }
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

  /**
   * An element of a table, {@code step} further on for each unit of an index below {@code size}.
   */
  public record Lookup(View table, View indices, Size size, Size step) implements Term {
    @Override
    public ElementType type() {
      return table.type().computed();
    }
  }

  /**
   * The element that lies so far beyond a table's as an earlier term says, which is at most {@code
   * reach}. It is zero, and nothing is read, unless another earlier term is true.
   */
  public record Fetch(View table, int distance, int when, Size reach) implements Term {
    @Override
    public ElementType type() {
      return table.type().computed();
    }
  }

  /**
   * An earlier term as a coordinate of an axis, from whose end a negative one counts. One outside
   * the axis fails the call, and counts as 0.
   */
  public record Check(int index, Size size) implements Term {
    @Override
    public ElementType type() {
      return ElementType.I32;
    }
  }

  /** An integer that grows evenly along each axis: the position of an element in the view. */
  public record Index(View view) implements Term {
    @Override
    public ElementType type() {
      return view.type();
    }
  }

  public record Real(float value) implements Term {
    @Override
    public ElementType type() {
      return ElementType.F32;
    }
  }

  public record Whole(long value, ElementType type) implements Term {}

  /** A function of {@code ops.h}, applied to earlier terms by their positions. */
  public record Apply(String function, List<Integer> operands, ElementType type) implements Term {}

  public static Formula of(View view) {
    return new Formula(List.of(new Load(view)));
  }

  public ElementType type() {
    return terms.getLast().type();
  }

  /** Returns all the views that it reads. */
  public List<View> loads() {
    return terms.stream()
        .flatMap(
            term ->
                switch (term) {
                  case Load(View view) -> Stream.of(view);
                  case Lookup lookup -> Stream.of(lookup.table, lookup.indices);
                  case Fetch fetch -> Stream.of(fetch.table);
                  default -> Stream.<View>empty();
                })
        .toList();
  }

  /** Returns its loads, and the views whose positions it counts. */
  List<View> views() {
    Stream<View> counted =
        terms.stream().filter(Index.class::isInstance).map(term -> ((Index) term).view());
    return Stream.concat(loads().stream(), counted).toList();
  }

  /** Returns the view if this formula only reads one. */
  public Optional<View> asView() {
    return terms.size() == 1 && terms.getFirst() instanceof Load(View view)
        ? Optional.of(view)
        : Optional.empty();
  }

  /** Returns the first load that reads each of its elements once and changes from call to call. */
  public Optional<View> mainLoad() {
    return terms.stream()
        .filter(Load.class::isInstance)
        .map(term -> ((Load) term).view())
        .filter(view -> !view.isConstant())
        .filter(
            view ->
                view.layout().runs(0, view.dims().rank()).stream()
                    .allMatch(run -> !run.step().is(0)))
        .findFirst();
  }

  /** Returns the gapless layout that runs through the formula's shape in the order of its reads. */
  Layout denseLayout(Dims shape) {
    return mainLoad()
        .map(view -> Layout.dense(shape, view.layout().order()))
        .orElseGet(() -> Layout.rowMajor(shape));
  }

  public Formula mapViews(UnaryOperator<View> change) {
    return mapTerms(
        term ->
            switch (term) {
              case Load(View view) -> new Load(change.apply(view));
              case Index(View view) -> new Index(change.apply(view));
              case Fetch(View table, int distance, int when, Size reach) ->
                  new Fetch(change.apply(table), distance, when, reach);
              case Lookup(View table, View indices, Size size, Size step) ->
                  new Lookup(change.apply(table), change.apply(indices), size, step);
              default -> term;
            });
  }

  public Formula replace(Term old, Term replacement) {
    return mapTerms(term -> term.equals(old) ? replacement : term);
  }

  public Formula with(Checks other) {
    return new Formula(terms, other);
  }

  /** Whether it is an epilogue that changes nothing. */
  public boolean isResult() {
    return terms.equals(RESULT.terms);
  }

  Formula mapTerms(UnaryOperator<Term> change) {
    return new Formula(terms.stream().map(change).toList(), checks);
  }

  @Override
  public String toString() {
    return terms.toString();
  }
}
