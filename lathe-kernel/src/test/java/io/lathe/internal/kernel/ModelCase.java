package io.lathe.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.IndexFusion;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A model with inputs, and the oracle's opinion of any answer.
 *
 * @param reference the same model in operators that the oracle has
 */
public record ModelCase(
    String name, OnnxModel model, Map<String, Tensor> inputs, OnnxModel reference) {
  public ModelCase(String name, OnnxModel model, Map<String, Tensor> inputs) {
    this(name, model, inputs, model);
  }

  /** Lowers the nodes with no algebra done, so that no rewrite hides one from the back end. */
  public Schedule lower(Style style, Map<String, Shape> shapes) {
    Schedule schedule = lowerApart(style, shapes);
    return style.fuses() && style.device() == Device.CUDA ? IndexFusion.apply(schedule) : schedule;
  }

  /** The same without the fusion on indices. */
  public Schedule lowerApart(Style style, Map<String, Shape> shapes) {
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    return Lowering.lower(DeviceGraphs.specialize(rewriter, model, shapes, true), style);
  }

  public Schedule lower(Style style) {
    return lower(style, Schedule.shapes(inputs));
  }

  public ModelCase with(Map<String, Tensor> otherInputs) {
    return new ModelCase(name, model, otherInputs, reference);
  }

  public Map<String, Tensor> expected() {
    try (Plan oracle = Reference.open(Model.of(reference))) {
      Map<String, Tensor> copies = new LinkedHashMap<>();
      oracle.run(inputs).asMap().forEach((key, tensor) -> copies.put(key, tensor.copy()));
      return copies;
    }
  }

  /** Checks every element, more tightly than the product's parity rule does. */
  public static void assertAgrees(
      String label, Map<String, Tensor> actual, Map<String, Tensor> expected, Style style) {
    assertAgrees(label, actual, expected, style == Style.PLAIN ? 5e-5 : 8e-3);
  }

  public static void assertAgrees(
      String label, Map<String, Tensor> actual, Map<String, Tensor> expected, double ofFloats) {
    assertThat(List.copyOf(actual.keySet())).as(label).isEqualTo(List.copyOf(expected.keySet()));
    expected.forEach(
        (key, want) -> {
          Tensor got = actual.get(key);
          assertThat(got.type()).as("%s: %s", label, key).isEqualTo(want.type());
          double squares = 0;
          for (long i = 0; i < want.shape().size(); i++) {
            squares += Double.isFinite(want.getDouble(i)) ? Math.pow(want.getDouble(i), 2) : 0;
          }
          double rms = Math.sqrt(squares / (double) want.shape().size());
          double tolerance = want.dataType().isFloat() ? ofFloats : 0;
          for (long i = 0; i < want.shape().size(); i++) {
            double a = got.getDouble(i);
            double b = want.getDouble(i);
            boolean close =
                Double.isFinite(b) && Math.abs(a - b) <= tolerance * (rms + Math.abs(b));
            if (!close && Double.compare(a, b) != 0) {
              throw new AssertionError(
                  "%s: %s%s[%s] is %s, not %s".formatted(label, key, want.shape(), i, a, b));
            }
          }
        });
  }

  @Override
  public String toString() {
    return name;
  }
}
