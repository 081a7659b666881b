package io.lathe.internal.kernel.template;

import io.lathe.internal.expression.Expression;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.MergeRole;
import io.lathe.internal.kernel.lower.MergedMatch;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.ops.CustomOperator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What a template declares in its {@code // @} lines.
 *
 * @param definition of its own operator, if the pattern is {@code CUSTOM}
 * @param merges the neighbours that it can do together with a convolution
 * @param runTime the constants of the pattern that may be known only at run time
 * @param rules the knobs, derived values and constraints, in the order of the file
 * @param label the id of a variant, with {@code {NAME}} for a value
 * @param estimate a guess at the time, in any unit
 */
public record Header(
    OperatorPattern pattern,
    Optional<CustomOperator> definition,
    Set<MergeRole> merges,
    Set<String> runTime,
    List<Rule> rules,
    List<Pointer> pointers,
    List<Expression> grid,
    List<Expression> threads,
    Expression sharedBytes,
    Optional<String> label,
    Optional<Expression> estimate) {

  /** The name by which a {@link Packed} pointer's expressions know the element in question. */
  static final String INDEX = "I";

  public sealed interface Rule {}

  public record Knob(String name, List<Long> values) implements Rule {}

  public record Let(String name, Expression value) implements Rule {}

  /**
   * A constraint, with its text for messages.
   *
   * @param binding whether the kernel is wrong without it, and not just slow
   */
  public record Require(Expression condition, String text, boolean binding) implements Rule {}

  /** A member of {@code Io} that points at memory. */
  public sealed interface Pointer {
    String name();
  }

  /** How the elements behind a pointer must lie. */
  public enum Arrangement {
    /** Row-major without gaps. */
    DENSE,
    /** Each row without gaps, and all rows the same distance apart. */
    ROWS,
    /** Each row without gaps. */
    STRIDED,
    /** Any strides. */
    ANY
  }

  /**
   * An operand in memory, which is copied first unless it already lies as it must.
   *
   * @param order of the operand's axes; empty if it is their own
   * @param alignment of each row, in elements
   * @param raw whether the kernel applies the prologue itself, through the hook {@code prologue}
   */
  public record Operand(
      String name,
      String operand,
      Arrangement arrangement,
      List<Integer> order,
      Expression alignment,
      boolean raw)
      implements Pointer {}

  /** A constant whose element {@code I} is the operand's at {@code indices}, or else zero. */
  public record Packed(String name, Expression count, String operand, List<Expression> indices)
      implements Pointer {}

  /**
   * An earlier pointer's halves as the GPU's copy engine sees them.
   *
   * @param axes the size, the stride and the box of each axis, from the innermost outwards
   */
  public record Boxes(String name, String pointer, List<Expression> axes) implements Pointer {}

  /** Floats that hold nothing in particular when the kernel starts. */
  public record Scratch(String name, Expression count) implements Pointer {}

  /** Integers that are zero when the kernel starts, and that it leaves at zero. */
  public record Counters(String name, Expression count) implements Pointer {}

  public List<Knob> knobs() {
    return rules.stream().filter(Knob.class::isInstance).map(Knob.class::cast).toList();
  }

  /** Returns those ways of seeing an operation that this template is for. */
  Stream<Match> matches(Operation operation, Target target) {
    return operation.matches(target).stream()
        .filter(match -> accepts(operation, match))
        .map(match -> MergedMatch.padded(match, merges));
  }

  private boolean accepts(Operation operation, Match match) {
    return match.pattern().equals(pattern)
        && merges.containsAll(match.merged().roles())
        && (!(operation instanceof Custom custom)
            || definition.filter(own -> own.name().equals(custom.operator())).isPresent());
  }
}
