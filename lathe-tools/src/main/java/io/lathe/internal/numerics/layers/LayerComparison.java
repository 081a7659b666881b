package io.lathe.internal.numerics.layers;

import static java.util.Objects.requireNonNull;

import io.lathe.internal.util.Stopwatch;
import io.lathe.numerics.Deviation;
import io.lathe.numerics.NumericsReport.Approximation;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntConsumer;

/**
 * Runs a mode beside the reference, a layer at a time, so that only the activations that are still
 * needed are ever held.
 */
public final class LayerComparison {
  private LayerComparison() {}

  /** The three errors of one layer. */
  public record Errors(Deviation own, Deviation cumulative, Deviation incoming, long overflows) {}

  /**
   * What a run found.
   *
   * @param errors by the layer's name
   * @param types of the inputs, and of every layer's results
   */
  public record Findings(Map<String, Errors> errors, Map<String, TensorType> types) {}

  /** Compares two plans, and tells {@code done} the index of each layer that it has finished. */
  public static Findings compare(
      LayeredPlan reference, LayeredPlan mode, Map<String, Tensor> inputs, IntConsumer done) {
    Map<String, Tensor> expected = reference.start(inputs);
    expected.putAll(mode.start(inputs));
    Map<String, Tensor> actual = new HashMap<>(expected);
    Map<String, TensorType> types = new HashMap<>();
    Map<String, Deviation> drift = new HashMap<>();
    Map<String, Errors> errors = new LinkedHashMap<>();
    track(expected, actual, types, drift);

    for (int i = 0; i < mode.steps().size(); i++) {
      Layer layer = mode.steps().get(i).layer();
      if (layer.nodes().isEmpty()) {
        break;
      }
      Map<String, Tensor> want = reference.step(i, expected).values();
      boolean same = reference.equals(mode);
      LayerStep.Result whole = same ? new LayerStep.Result(want, 0) : mode.step(i, actual);
      track(want, whole.values(), types, drift);
      if (mode.reports(layer)) {
        LayerStep.Result own = same ? whole : mode.stepAlone(i, expected);
        errors.put(
            layer.name(),
            new Errors(
                between(want, own.values()),
                sum(layer.outputs(), drift),
                sum(layer.operands(), drift),
                // An overflow that the errors before it bring about is this layer's too.
                Math.max(own.overflows(), whole.overflows())));
      }
      expected.putAll(want);
      actual.putAll(whole.values());
      int index = i;
      expected
          .keySet()
          .removeIf(value -> !reference.needs(value, index) && !mode.needs(value, index));
      actual.keySet().retainAll(expected.keySet());
      done.accept(i);
    }
    return new Findings(errors, types);
  }

  /** Compares each approximate function with the exact one, on the reference's values. */
  public static List<Approximation> approximations(
      LayeredPlan reference, LayeredPlan exact, Map<String, Tensor> inputs) {
    Map<String, Approximation> byOp = new LinkedHashMap<>();
    Map<String, Tensor> values = reference.start(inputs);
    values.putAll(exact.start(inputs));
    for (int i = 0; i < exact.steps().size(); i++) {
      int index = i;
      Layer layer = exact.steps().get(i).layer();
      layer
          .function()
          .ifPresent(
              function -> {
                Tensor x = requireNonNull(values.get(function.input()));
                Tensor want = exact.step(index, values).values().get(layer.outputs().getFirst());
                Deviation error = Masks.compare(requireNonNull(want), function.apply(x));
                double exactly = Stopwatch.millis(() -> exact.step(index, values));
                double roughly = Stopwatch.millis(() -> function.apply(x));
                byOp.merge(
                    layer.op(),
                    new Approximation(layer.op(), 1, error, exactly, roughly),
                    LayerComparison::add);
              });
      values.putAll(reference.step(i, values).values());
      values
          .keySet()
          .removeIf(value -> !reference.needs(value, index) && !exact.needs(value, index));
    }
    return List.copyOf(byOp.values());
  }

  private static Approximation add(Approximation a, Approximation b) {
    return new Approximation(
        a.op(),
        a.layers() + b.layers(),
        a.error().plus(b.error()),
        a.exactMillis() + b.exactMillis(),
        a.approximateMillis() + b.approximateMillis());
  }

  private static void track(
      Map<String, Tensor> want,
      Map<String, Tensor> have,
      Map<String, TensorType> types,
      Map<String, Deviation> drift) {
    want.forEach(
        (name, tensor) -> {
          types.put(name, tensor.type());
          if (tensor.dataType().isFloat()) {
            drift.put(name, Masks.compare(tensor, requireNonNull(have.get(name))));
          }
        });
  }

  private static Deviation between(Map<String, Tensor> want, Map<String, Tensor> have) {
    return want.entrySet().stream()
        .filter(each -> each.getValue().dataType().isFloat())
        .map(each -> Masks.compare(each.getValue(), requireNonNull(have.get(each.getKey()))))
        .reduce(Deviation.NONE, Deviation::plus);
  }

  private static Deviation sum(Iterable<String> values, Map<String, Deviation> drift) {
    Deviation sum = Deviation.NONE;
    for (String value : values) {
      sum = sum.plus(drift.getOrDefault(value, Deviation.NONE));
    }
    return sum;
  }
}
