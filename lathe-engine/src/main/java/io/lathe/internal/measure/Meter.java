package io.lathe.internal.measure;

import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/**
 * Measures one plan where it lives. A plan that stands for one in another process implements this,
 * and passes each method on to a {@link LocalMeter} there, so that no sample includes the journey.
 * One thread calls it at a time, and a method throws whatever the plan throws.
 */
public interface Meter {
  /**
   * Calls that follow each other without a pause.
   *
   * @param leadMillis how long to make untimed calls first; 0 for none
   * @param calls how many calls to time
   * @param draws the inputs of each timed call, or none if all have those of the untimed ones
   */
  record Block(double leadMillis, int calls, List<Map<String, Tensor>> draws) {
    public Block(double leadMillis, int calls) {
      this(leadMillis, calls, List.of());
    }
  }

  /** One call's outputs, which the caller closes, and its time. */
  record Call(Tensors outputs, double millis) {}

  /**
   * Does what {@code Plan.run} does, and times it. Each case's first call is made so, as it must be
   * verified too.
   */
  Call first(Map<String, Tensor> inputs);

  /**
   * Makes a block of serial calls, and returns the milliseconds of each timed one, host to host.
   *
   * @param inputs the same object, unchanged, for every block of a case, so it need travel once
   */
  List<Double> time(Map<String, Tensor> inputs, Block block);

  /** Waits until the plan's threads have stopped spinning, so that another can be timed. */
  void awaitIdle();

  /** Returns the CPU time that the plan's process has used, or zero if that is unknown. */
  default Duration cpuTime() {
    return Duration.ZERO;
  }

  /** Returns how long the plan took to build or to open. */
  double setupSeconds();

  /** Returns the plan's memory so far. */
  Memory memory();
}
