package io.lathe.numerics;

import io.lathe.error.BadInputException;
import java.util.List;
import java.util.Map;

/**
 * A model's error, time and accuracy in several modes. Its lists and maps are ordered and fixed.
 *
 * @param reference the mode from which errors are measured
 * @param inputs the types and shapes of the call on which errors and times were measured
 * @param samples how many samples the built-in measures of accuracy saw
 * @param layers in the order in which they run
 * @param approximations by operator type, if {@link Mode#BFP_APPROX} ran
 * @param notes what was assumed, and what a mode left as it was
 */
public record NumericsReport(
    String model,
    Mode reference,
    Map<String, String> inputs,
    long samples,
    List<Layer> layers,
    List<Column> columns,
    List<Approximation> approximations,
    List<String> notes) {

  /**
   * A node of the rewritten model, or the several nodes that spell a norm or an activation.
   *
   * @param output the name of its first result
   * @param nodes the nodes of the user's file that it stands for
   */
  public record Layer(String name, String op, String output, List<String> nodes) {}

  /**
   * All that was found of one mode.
   *
   * @param outputs the error of each of the model's numeric outputs
   * @param layers by name, less those whose results this mode's graph does not have
   * @param millis the median time of a whole call
   * @param peakBytes the weights, and the most activations alive at once, at the mode's widths
   * @param accuracy those of {@code top1}, {@code top5}, {@code agreement}, {@code cosine} and
   *     {@code min_cosine} that apply, and the evaluator's figures
   */
  public record Column(
      Mode mode,
      Map<String, Deviation> outputs,
      Map<String, Cell> layers,
      double millis,
      long weightBytes,
      long peakBytes,
      Map<String, Double> accuracy) {}

  /**
   * One layer in one mode.
   *
   * @param own the error of its results when it is run on the reference's inputs
   * @param cumulative the error of its results when the whole model runs in the mode
   * @param incoming the cumulative error of its inputs
   * @param overflows how many of its weights and own results are beyond the format's range
   * @param millis its time when it is run alone
   * @param liveBytes the activations that are alive while it runs
   */
  public record Cell(
      Deviation own,
      Deviation cumulative,
      Deviation incoming,
      long overflows,
      double millis,
      long liveBytes) {}

  /** The approximate function against the exact one, both on the reference's inputs, unrounded. */
  public record Approximation(
      String op, int layers, Deviation error, double exactMillis, double approximateMillis) {}

  /**
   * Returns one mode's findings.
   *
   * @throws BadInputException if it was not run
   */
  public Column column(Mode mode) {
    return columns.stream()
        .filter(column -> column.mode() == mode)
        .findFirst()
        .orElseThrow(() -> new BadInputException("the mode " + mode + " was not run"));
  }
}
