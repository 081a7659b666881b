package io.lathe.quantize;

import io.lathe.model.Model;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A quantized model that meets its budget, and the evidence. */
public record Quantized(Model model, Summary summary) {
  /**
   * What was done, and what it cost.
   *
   * @param budget the limits that were met, in words
   * @param seeded whether the held-out calls were made up, for want of real ones
   * @param unrepaired the accuracy with every layer quantized
   * @param layers each layer that the method takes, in the graph's order
   */
  public record Summary(
      Quantizer.Method method,
      String budget,
      int calibrationCalls,
      int heldOutCalls,
      boolean seeded,
      Accuracy unrepaired,
      Accuracy accuracy,
      long weightBytesBefore,
      long weightBytesAfter,
      List<Layer> layers) {
    public Summary {
      layers = List.copyOf(layers);
    }
  }

  /**
   * How close the outputs are to the original's on the held-out calls.
   *
   * @param maxError the largest relative L2 error of any float output of any call
   * @param minCosine the smallest cosine of any float output of any call
   * @param agreement the share of rows of the first float output whose largest element is the same
   * @param mismatchShare the largest share that differs of any other output of any call
   */
  public record Accuracy(
      double maxError, double minCosine, double agreement, double mismatchShare) {}

  /**
   * A node with weights.
   *
   * @param sensitivity the outputs' relative L2 error with this layer alone quantized; null if the
   *     budget held without a repair
   */
  public record Layer(
      String name, String operator, boolean quantized, @Nullable Double sensitivity) {}
}
