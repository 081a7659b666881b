package io.lathe.internal.kernel.lower;

import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;

/**
 * Work that one kernel or library call can do. In every view the last axis is the one along which
 * kernels vectorize, which for images is the channel; the other axes together count rows.
 *
 * <p>Each kind is one class, which {@link Operations} lists with the ONNX operators that lower to
 * it.
 */
public interface Operation {
  View output();

  /** Returns what it computes from: its operands, through any prologue, and its epilogue. */
  List<Formula> reads();

  /** Returns all that decides its speed, by which bundles and tuning records know it. */
  TaskKey key();

  /**
   * Returns the ways in which templates see it, the most specific first. The last is the one that
   * every operation of its kind has.
   */
  List<Match> matches(Target target);

  /**
   * Returns its arithmetic without that of its formulas, with a multiply-add as two; empty if Lathe
   * does not know what it computes.
   */
  default OptionalLong flops() {
    return OptionalLong.empty();
  }

  /** Returns its shapes and attributes in a few words. Images have their channels last. */
  default String outline() {
    return Outline.sizes(output().shape());
  }

  /** Returns the same operation on a slice of the batch, or with its open sizes fixed. */
  Operation resized(Resizing to);

  /**
   * Returns the operand of which its kernels read each element once, and through a hook. Any
   * formula can stand there for the cost of its own reads.
   */
  default Optional<Formula> streamed() {
    return Optional.empty();
  }

  /** Whether its kernels can take the same operation with other views as well as they take it. */
  default boolean suits(Operation other) {
    return true;
  }

  /** Whether none of its sizes is left to run time. */
  default boolean isFixed() {
    return output().isFixed() && inputs().stream().allMatch(View::isFixed);
  }

  /**
   * Returns contents for the inputs that a trial cannot fill with noise or zeros, because their
   * values decide what work there is.
   */
  default Map<Buffer, Tensor> trialContents() {
    return Map.of();
  }

  /** Returns the views that it writes. */
  default List<View> outputs() {
    return List.of(output());
  }

  /** Returns the views that it reads. */
  default List<View> inputs() {
    return reads().stream().flatMap(formula -> formula.loads().stream()).toList();
  }
}
