package io.lathe.internal.compress;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.util.Quantiles;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Shrinks the channels of a product's input that have outliers, and grows their weights to match:
 * {@code x W = (x / s) (s W)}. All channels share the input's grid, so the others then get finer
 * steps. This is the idea of SmoothQuant, with its strength chosen for each input.
 */
final class Smoothing {
  private static final double[] STRENGTHS = {0.2, 0.35, 0.5, 0.65, 0.8};

  /** The division costs a pass over the input, so it must remove this share of the noise. */
  private static final double LEAST_GAIN = 0.15;

  private final Map<String, float[]> divisors = new HashMap<>();

  /** Smooths nothing. */
  Smoothing() {}

  Smoothing(
      OnnxModel model,
      List<QuantizableLayer> products,
      boolean pairSafe,
      List<Map<String, Tensor>> samples,
      Progress progress) {
    Map<String, List<QuantizableLayer>> readers =
        products.stream().collect(Collectors.groupingBy(layer -> layer.node().input(0)));
    Map<String, Channels> seen = new HashMap<>();
    readers.forEach((value, layers) -> seen.put(value, new Channels(layers.getFirst().depth())));
    try (ActivationObserver watch = new ActivationObserver(model, readers.keySet())) {
      watch.run(
          "Finding outliers",
          samples,
          progress,
          (value, tensor) -> Objects.requireNonNull(seen.get(value)).add(tensor.toFloats()));
    }
    readers.forEach(
        (value, layers) ->
            choose(Objects.requireNonNull(seen.get(value)), layers, pairSafe)
                .ifPresent(chosen -> divisors.put(value, chosen)));
  }

  /** Returns what a value is multiplied by before it is quantized. */
  Optional<Tensor> factors(String value) {
    return Optional.ofNullable(divisors.get(value))
        .map(
            by -> {
              float[] factors = new float[by.length];
              for (int k = 0; k < by.length; k++) {
                factors[k] = 1 / by[k];
              }
              return Tensor.of(Shape.of(by.length), factors);
            });
  }

  /** Returns a product with the weights that go with its smoothed input. */
  QuantizableLayer apply(QuantizableLayer layer) {
    float[] by = divisors.get(layer.node().input(0));
    if (by == null) {
      return layer;
    }
    float[] weights = layer.weights().toFloats();
    int channels = layer.channels();
    for (int i = 0; i < weights.length; i++) {
      weights[i] *= by[layer.axis() == 0 ? i % by.length : i / channels];
    }
    Tensor grown = Tensor.of(layer.weights().shape(), weights);
    return new QuantizableLayer(
        layer.node(), layer.kind(), layer.name() + "_smoothed", grown, layer.axis());
  }

  private static Optional<float[]> choose(
      Channels input, List<QuantizableLayer> layers, boolean pairSafe) {
    List<float[]> rows = layers.stream().flatMap(layer -> Arrays.stream(layer.rows())).toList();
    double least = (1 - LEAST_GAIN) * noise(input, rows, input.divisors(0), pairSafe);
    Optional<float[]> best = Optional.empty();
    for (double strength : STRENGTHS) {
      float[] by = input.divisors(strength);
      double noise = noise(input, rows, by, pairSafe);
      // A NaN or an infinity in the input fails this, and nothing is smoothed.
      if (noise < least) {
        least = noise;
        best = Optional.of(by);
      }
    }
    return best;
  }

  /** Estimates the products' squared error, taking each rounding for independent, uniform noise. */
  private static double noise(Channels input, List<float[]> rows, float[] by, boolean pairSafe) {
    double low = 0;
    double high = 0;
    double inputPower = 0;
    for (int k = 0; k < by.length; k++) {
      low = Math.min(low, input.low[k] / by[k]);
      high = Math.max(high, input.high[k] / by[k]);
      inputPower += input.squares[k] / (double) input.count / (by[k] * by[k]);
    }
    double weightPower = 0;
    double weightSteps = 0;
    float[] grown = new float[by.length];
    for (float[] row : rows) {
      for (int k = 0; k < by.length; k++) {
        grown[k] = row[k] * by[k];
        weightPower += grown[k] * grown[k];
      }
      weightSteps += Math.pow(Int8Weights.scale(grown, pairSafe), 2);
    }
    return Math.pow((high - low) / QuantizationGrid.STEPS, 2) * weightPower
        + weightSteps * inputPower;
  }

  /** What was seen of each channel along a value's last axis. */
  private static final class Channels {
    private final float[] low;
    private final float[] high;
    private final double[] squares;
    private long count;

    Channels(int channels) {
      low = new float[channels];
      high = new float[channels];
      squares = new double[channels];
    }

    void add(float[] values) {
      for (int start = 0; start < values.length; start += low.length, count++) {
        for (int k = 0; k < low.length; k++) {
          float value = values[start + k];
          low[k] = Math.min(low[k], value);
          high[k] = Math.max(high[k], value);
          squares[k] += (double) value * value;
        }
      }
    }

    /** No channel is magnified, since one that was quiet in the samples may not always be. */
    float[] divisors(double strength) {
      double[] peaks =
          IntStream.range(0, low.length).mapToDouble(k -> Math.max(-low[k], high[k])).toArray();
      double[] active = Arrays.stream(peaks).filter(peak -> peak > 0).toArray();
      double typical = active.length == 0 ? 1 : Quantiles.fromTop(Arrays.stream(active), 0.5);
      float[] by = new float[peaks.length];
      for (int k = 0; k < by.length; k++) {
        by[k] = (float) Math.pow(Math.max(peaks[k] / typical, 1), strength);
      }
      return by;
    }
  }
}
