package io.lathe.internal.compress;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Static INT8 in QDQ form: unsigned activations on calibrated grids, and signed weights. */
final class StaticQuantization implements Quantization {
  /** Half of an accumulator's range is for the bias, and half for the products. */
  private static final double LARGEST_BIAS = 1 << 30;

  /**
   * ONNX Runtime quantizes, unasked, the float weights of a layer that stands between
   * DequantizeLinear and QuantizeLinear, and it moves DequantizeLinear past the others here.
   */
  private static final Set<String> REQUANTIZED =
      Set.of(
          "Conv",
          "ConvTranspose",
          "Gemm",
          "MaxPool",
          "Reshape",
          "Transpose",
          "Squeeze",
          "Unsqueeze",
          "Slice");

  private final OnnxModel model;
  private final Map<String, QuantizableLayer> layers = new LinkedHashMap<>();
  private final Scheme scheme;
  private final Calibration calibration;
  private final Int8WeightCache roundings = new Int8WeightCache();

  StaticQuantization(
      OnnxModel model,
      List<QuantizableLayer> found,
      Scheme scheme,
      List<Map<String, Tensor>> samples,
      Progress progress) {
    this.model = model;
    this.scheme = scheme;
    found.forEach(layer -> layers.put(layer.name(), layer));
    Set<String> values = new QuantizedRegions(model.graph(), layers.keySet(), _ -> true).values();
    calibration = new Calibration(model, values, found, samples, scheme.ranges(), progress);
    for (QuantizableLayer layer : found) {
      if (!calibration.covers(layer.node().input(0))) {
        layers.remove(layer.name());
        progress.notice(layer.node() + " stays in FP32, as its input had a NaN or an infinity");
      }
    }
  }

  @Override
  public List<String> layers() {
    return List.copyOf(layers.keySet());
  }

  @Override
  public OnnxModel build(Set<String> wide) {
    Set<String> narrow = new HashSet<>(layers.keySet());
    narrow.removeAll(wide);
    Writer writer = new Writer(new QuantizedRegions(model.graph(), narrow, calibration::covers));
    for (Node node : model.graph().nodes()) {
      writer.write(node, narrow.contains(node.name()) ? layers.get(node.name()) : null);
    }
    return writer.out.model();
  }

  /** The names of a value's bytes and grid, and of the floats that they stand for. */
  private record Quantized(String bytes, String scale, String zero, String floats) {}

  private final class Writer {
    private final ModelRebuilder out = new ModelRebuilder(model);
    private final Map<String, Quantized> quantized = new HashMap<>();
    private final QuantizedRegions regions;

    Writer(QuantizedRegions regions) {
      this.regions = regions;
    }

    void write(Node node, @Nullable QuantizableLayer layer) {
      List<String> operands = regions.operands(node);
      List<String> inputs = new ArrayList<>();
      for (String value : node.inputs()) {
        if (operands.contains(value)) {
          inputs.add(
              quantized
                  .computeIfAbsent(value, v -> pair(v, v, out.fresh(v + "_rounded")))
                  .floats());
        } else {
          boolean exposed = regions.isStored(value) && REQUANTIZED.contains(node.op());
          inputs.add(exposed ? spelledOut(value) : value);
        }
      }
      if (layer != null) {
        inputs = withParameters(layer, inputs.getFirst());
      }
      if (node.outputs().size() == 1 && regions.isStored(node.output())) {
        String exact = out.fresh(node.output() + "_exact");
        out.add(node.withInputs(inputs).withOutputs(List.of(exact)));
        quantized.put(node.output(), pair(node.output(), exact, node.output()));
      } else {
        out.add(node.withInputs(inputs));
      }
    }

    private QuantizationGrid grid(String value) {
      return calibration.grid(regions.gridOf(value));
    }

    private Quantized pair(String value, String from, String to) {
      QuantizationGrid grid = grid(value);
      Tensor zeroPoint = Tensor.zeros(DataType.UINT8, Shape.of());
      zeroPoint.data().set(JAVA_BYTE, 0, (byte) grid.zeroPoint());
      String scale = out.constant(value + "_scale", Tensor.of(Shape.of(), grid.scale()));
      String zero = out.constant(value + "_zero", zeroPoint);
      String bytes = out.op("QuantizeLinear", value, from, scale, zero);
      String op = "DequantizeLinear";
      List<String> inputs = List.of(bytes, scale, zero);
      out.add(new Node(out.fresh(value + "_" + op), "", op, inputs, List.of(to), Map.of()));
      return new Quantized(bytes, scale, zero, to);
    }

    /** Dequantizes by plain arithmetic, which no runtime takes for leave to quantize the reader. */
    private String spelledOut(String value) {
      Quantized parts = Objects.requireNonNull(quantized.get(value));
      String steps = out.toFloat(parts.bytes());
      if (grid(value).zeroPoint() != 0) {
        steps = out.op("Sub", value, steps, out.toFloat(parts.zero()));
      }
      return out.op("Mul", value, steps, parts.scale());
    }

    private List<String> withParameters(QuantizableLayer layer, String input) {
      Int8Weights.Form form =
          new Int8Weights.Form(
              !scheme.fullRange(), model.opset() >= Scheme.PER_CHANNEL_OPSET, layer.axis());
      Int8Weights usual = roundings.of(layer, form);
      if (layer.node().is("MatMul")) {
        return List.of(input, dequantized(layer, usual));
      }
      float inputScale = grid(layer.node().input(0)).scale();
      double[] bias = correctedBias(layer, usual);
      // A channel that training has switched off has tiny weights, but may have a large bias.
      IntToDoubleFunction finest = c -> Math.abs(bias[c]) / (inputScale * LARGEST_BIAS);
      boolean fits =
          IntStream.range(0, bias.length).allMatch(c -> usual.scale(c) >= finest.applyAsDouble(c));
      Int8Weights weights = fits ? usual : Int8Weights.of(layer, form, finest);
      float[] scales = weights.scales().toFloats();
      for (int i = 0; i < scales.length; i++) {
        scales[i] *= inputScale;
      }
      Tensor steps = Tensor.zeros(DataType.INT32, Shape.of(bias.length));
      for (int c = 0; c < bias.length; c++) {
        steps.data().setAtIndex(JAVA_INT, c, (int) Math.rint(bias[c] / scales[c % scales.length]));
      }
      Tensor biasScales = Tensor.of(weights.scales().shape(), scales);
      return List.of(
          input,
          dequantized(layer, weights),
          out.dequantized(layer.name() + "_bias", steps, biasScales, 0));
    }

    private String dequantized(QuantizableLayer layer, Int8Weights weights) {
      return out.dequantized(layer.weightName(), weights.values(), weights.scales(), layer.axis());
    }
  }

  /** Returns the bias, less the mean error that rounding the weights adds to each channel. */
  private double[] correctedBias(QuantizableLayer layer, Int8Weights rounded) {
    float[][] rows = layer.rows();
    byte[] steps = rounded.values().data().toArray(JAVA_BYTE);
    double[] means = calibration.inputMeans(layer);
    int depth = layer.depth();
    int groups = Math.toIntExact(layer.node().intAttribute("group", 1));
    int inputs = means.length / groups;
    int taps = depth / inputs;
    Optional<Tensor> given = layer.bias(model.graph());
    double[] bias = new double[rows.length];
    for (int c = 0; c < rows.length; c++) {
      int first = c / (rows.length / groups) * inputs;
      double scale = rounded.scale(c);
      bias[c] = given.isPresent() ? given.get().getDouble(c) : 0;
      for (int k = 0; k < depth; k++) {
        byte step = steps[layer.axis() == 0 ? c * depth + k : k * rows.length + c];
        bias[c] -= (step * scale - rows[c][k]) * means[first + k / taps];
      }
    }
    return bias;
  }
}
