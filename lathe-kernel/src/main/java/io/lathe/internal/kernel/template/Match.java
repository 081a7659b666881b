package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;

/**
 * An operation as the templates of one pattern see it.
 *
 * @param facts the constants: each a {@link Long}, or a {@link Float} if it is not an integer
 * @param storage the type in which pointers offer operands
 */
public record Match(
    OperatorPattern pattern,
    SequencedMap<String, Number> facts,
    SequencedMap<String, Operand> operands,
    ElementType storage,
    Formula epilogue,
    View output) {

  /** Something that a template reads: memory, or a prologue over memory. */
  public record Operand(Formula value, Shape shape) {}

  /**
   * Returns the ways to see an operation. The last is the one that every such operation has; an
   * opaque one has none.
   */
  public static List<Match> of(Operation operation, Target target) {
    return new Matches(target).of(operation);
  }

  public Operand operand(String name) {
    return Objects.requireNonNull(operands.get(name), name);
  }
}
