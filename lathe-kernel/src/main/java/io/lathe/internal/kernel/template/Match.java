package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Role;
import io.lathe.internal.kernel.lower.View;
import io.lathe.tensor.Shape;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedMap;

/**
 * An operation as the templates of one pattern see it.
 *
 * @param facts the constants: each a {@link Long}, or a {@link Float} if it is not an integer
 * @param storage the type in which pointers offer operands
 * @param merged what the steps around a convolution add to it
 */
public record Match(
    OperatorPattern pattern,
    SequencedMap<String, Number> facts,
    SequencedMap<String, Operand> operands,
    ElementType storage,
    Formula epilogue,
    View output,
    Neighbours merged) {
  /**
   * The steps that are merged with a convolution.
   *
   * @param kept the tensor between two of them that must be written too
   */
  public record Neighbours(SortedMap<Role, Formula> epilogues, Optional<View> kept) {
    static final Neighbours NONE = new Neighbours(Collections.emptySortedMap(), Optional.empty());

    public Set<Role> roles() {
      return epilogues.keySet();
    }
  }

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
