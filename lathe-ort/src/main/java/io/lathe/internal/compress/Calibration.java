package io.lathe.internal.compress;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** What a model's activations were like on the calibration samples. */
final class Calibration {
  private final Map<String, QuantizationGrid> grids = new HashMap<>();
  private final Map<String, ChannelMeans> means = new HashMap<>();

  /** Runs the samples, twice unless the rule is min-max, and looks at the given values. */
  Calibration(
      OnnxModel model,
      Set<String> values,
      List<QuantizableLayer> layers,
      List<Map<String, Tensor>> samples,
      RangeRule rule,
      Progress progress) {
    Map<String, float[]> extremes = new HashMap<>();
    Map<String, List<QuantizableLayer>> readers =
        layers.stream().collect(Collectors.groupingBy(layer -> layer.node().input(0)));
    try (ActivationObserver watch = new ActivationObserver(model, values)) {
      watch.run(
          "Measuring ranges",
          samples,
          progress,
          (value, tensor) -> {
            float[] elements = tensor.toFloats();
            widen(extremes.computeIfAbsent(value, _ -> new float[2]), elements);
            for (QuantizableLayer layer : readers.getOrDefault(value, List.of())) {
              means
                  .computeIfAbsent(layer.name(), _ -> new ChannelMeans())
                  .add(tensor.shape(), layer.inputAxis(), elements);
            }
          });
      Map<String, ActivationHistogram> histograms = new HashMap<>();
      extremes.forEach(
          (value, ends) -> {
            if (Float.isFinite(ends[1] - ends[0])) {
              histograms.put(value, new ActivationHistogram(ends[0], ends[1]));
            }
          });
      if (!(rule instanceof RangeRule.MinMax)) {
        watch.run(
            "Measuring distributions",
            samples,
            progress,
            (value, tensor) ->
                Optional.ofNullable(histograms.get(value))
                    .ifPresent(histogram -> histogram.add(tensor.toFloats())));
      }
      histograms.forEach((value, histogram) -> grids.put(value, histogram.grid(rule)));
    }
  }

  /** Whether a value was seen, and always finite. */
  boolean covers(String value) {
    return grids.containsKey(value);
  }

  QuantizationGrid grid(String value) {
    return Objects.requireNonNull(grids.get(value));
  }

  /** Returns the mean of each channel of a layer's input. */
  double[] inputMeans(QuantizableLayer layer) {
    ChannelMeans seen = Objects.requireNonNull(means.get(layer.name()));
    return Arrays.stream(seen.sums).map(sum -> sum / (double) Math.max(seen.count, 1)).toArray();
  }

  private static void widen(float[] ends, float[] elements) {
    float low = ends[0];
    float high = ends[1];
    for (float element : elements) {
      low = Math.min(low, element);
      high = Math.max(high, element);
    }
    ends[0] = low;
    ends[1] = high;
  }

  private static final class ChannelMeans {
    private double[] sums = {};
    private long count;

    void add(Shape shape, int axis, float[] elements) {
      int channels = Math.toIntExact(shape.dim(axis));
      sums = Arrays.copyOf(sums, channels);
      if (elements.length == 0) {
        return;
      }
      int run = axis < 0 ? 1 : Math.toIntExact(shape.size() / shape.dim(0) / channels);
      for (int start = 0; start < elements.length; start += run) {
        double sum = 0;
        for (int i = start; i < start + run; i++) {
          sum += elements[i];
        }
        sums[start / run % channels] += sum;
      }
      count += elements.length / channels;
    }
  }
}
