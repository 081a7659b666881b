package io.lathe.internal.compress;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/**
 * How to quantize.
 *
 * @param ranges matters to the static method alone
 * @param fullRange whether weights may use all eight bits, which x86 without VNNI gets wrong
 */
public record Scheme(Method method, RangeRule ranges, boolean fullRange) {
  /** From this opset on, DequantizeLinear takes a scale for each channel. */
  static final int PER_CHANNEL_OPSET = 13;

  public enum Method {
    STATIC(10),
    DYNAMIC(11),
    WEIGHTS_INT8(10),
    WEIGHTS_INT4(10);

    private final int oldestOpset;

    Method(int oldestOpset) {
      this.oldestOpset = oldestOpset;
    }

    /**
     * Whether the method quantizes this kind of layer. Dynamic convolutions are slower than FP32.
     */
    boolean takes(QuantizableLayer layer) {
      return switch (this) {
        case STATIC -> layer.kind() != QuantizableLayer.Kind.EMBEDDING;
        case DYNAMIC -> layer.kind() != QuantizableLayer.Kind.CONVOLUTION;
        case WEIGHTS_INT8, WEIGHTS_INT4 -> true;
      };
    }

    /** Whether the result depends on the calibration samples. */
    public boolean usesSamples() {
      return this == STATIC || this == DYNAMIC;
    }

    @Override
    public String toString() {
      return name().toLowerCase(Locale.ROOT).replace('_', '-');
    }
  }

  public static Scheme of(Method method) {
    return new Scheme(method, new RangeRule.Mse(), false);
  }

  /**
   * Finds the layers, and calibrates if the method needs that.
   *
   * @throws BadInputException if the model's opset is too old, or samples are needed and missing
   */
  public Quantization prepare(
      OnnxModel model, List<Map<String, Tensor>> samples, Progress progress) {
    List<QuantizableLayer> layers =
        QuantizableLayer.in(model.graph()).stream().filter(method::takes).toList();
    if (layers.isEmpty()) {
      return new LayerQuantization(model, layers, this, new Smoothing());
    }
    if (model.opset() < method.oldestOpset) {
      throw new BadInputException(
          "%s quantization needs opset %s, but the model has %s: export it again, or use onnx.version_converter"
              .formatted(method, method.oldestOpset, model.opset()));
    }
    if (model.opset() < PER_CHANNEL_OPSET && method != Method.DYNAMIC) {
      progress.notice(
          "opset %s has one scale for a whole tensor; from opset %s each channel gets its own, which is more accurate"
              .formatted(model.opset(), PER_CHANNEL_OPSET));
    }
    if (method != Method.STATIC) {
      List<QuantizableLayer> products =
          layers.stream().filter(each -> each.kind() == QuantizableLayer.Kind.PRODUCT).toList();
      Smoothing smoothing =
          method == Method.DYNAMIC && !samples.isEmpty() && !products.isEmpty()
              ? new Smoothing(model, products, !fullRange, samples, progress)
              : new Smoothing();
      return new LayerQuantization(model, layers, this, smoothing);
    }
    if (samples.isEmpty()) {
      throw new BadInputException("static quantization needs real inputs: give --calibration");
    }
    return new StaticQuantization(model, layers, this, samples, progress);
  }
}
