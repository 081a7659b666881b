package io.lathe.internal.compress;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.FusedOps;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** The dynamic and weight-only methods, which change each layer by itself with no fixed ranges. */
final class LayerQuantization implements Quantization {
  private final OnnxModel model;
  private final Map<String, QuantizableLayer> layers = new LinkedHashMap<>();
  private final Scheme scheme;
  private final Smoothing smoothing;
  private final Int8WeightCache roundings = new Int8WeightCache();
  private final Map<String, Int4Weights> packed = new HashMap<>();

  LayerQuantization(
      OnnxModel model, List<QuantizableLayer> layers, Scheme scheme, Smoothing smoothing) {
    this.smoothing = smoothing;
    this.model = model;
    this.scheme = scheme;
    layers.forEach(
        layer ->
            this.layers.put(
                layer.name(),
                layer.kind() == QuantizableLayer.Kind.PRODUCT ? smoothing.apply(layer) : layer));
  }

  @Override
  public List<String> layers() {
    return List.copyOf(layers.keySet());
  }

  @Override
  public OnnxModel build(Set<String> wide) {
    ModelRebuilder out = new ModelRebuilder(model);
    Map<String, List<String>> quantized = new HashMap<>();
    for (Node node : model.graph().nodes()) {
      QuantizableLayer layer = layers.get(node.name());
      if (layer == null || wide.contains(node.name())) {
        out.add(node);
      } else if (layer.kind() == QuantizableLayer.Kind.EMBEDDING) {
        lookUp(layer, out);
      } else if (scheme.method() == Scheme.Method.DYNAMIC) {
        dynamic(layer, quantized.computeIfAbsent(node.input(0), x -> quantize(x, out)), out);
      } else if (scheme.method() == Scheme.Method.WEIGHTS_INT4
          && layer.kind() == QuantizableLayer.Kind.PRODUCT) {
        int4(layer, out);
      } else {
        int8(layer, out);
      }
    }
    return out.model();
  }

  /** Only the rows that are looked up are turned back into floats. */
  private void lookUp(QuantizableLayer layer, ModelRebuilder out) {
    Int8Weights table = roundings.of(layer, new Int8Weights.Form(false, true, 0));
    String stem = layer.weightName();
    String indices = layer.node().input(1);
    Tensor column = table.scales().reshape(Shape.of(layer.channels(), 1));
    String rows =
        out.op("Gather", stem, out.constant(stem + "_quantized", table.values()), indices);
    String scales = out.op("Gather", stem, out.constant(stem + "_scale", column), indices);
    out.op("Mul", stem, out.toFloat(rows), scales);
    out.standFor(layer.node());
  }

  /** Returns a value's bytes, scale and zero point, which each call finds anew. */
  private List<String> quantize(String value, ModelRebuilder out) {
    String smoothed =
        smoothing
            .factors(value)
            .map(by -> out.op("Mul", value, value, out.constant(value + "_smoothing", by)))
            .orElse(value);
    List<String> parts =
        Stream.of("_quantized", "_scale", "_zero").map(part -> out.fresh(value + part)).toList();
    String op = "DynamicQuantizeLinear";
    out.add(new Node(out.fresh(value + "_" + op), "", op, List.of(smoothed), parts, Map.of()));
    return parts;
  }

  /** ONNX Runtime makes one kernel of these standard nodes, if they come in just this form. */
  private void dynamic(QuantizableLayer layer, List<String> input, ModelRebuilder out) {
    Int8Weights weights = roundings.of(layer, new Int8Weights.Form(!scheme.fullRange(), true, 1));
    String stem = layer.weightName();
    String sums =
        out.op(
            "MatMulInteger",
            layer.name(),
            input.get(0),
            out.constant(stem + "_quantized", weights.values()),
            input.get(2),
            out.constant(stem + "_zero", Tensor.zeros(DataType.INT8, weights.scales().shape())));
    String scales =
        out.op("Mul", stem, input.get(1), out.constant(stem + "_scale", weights.scales()));
    finish(layer, out.op("Mul", layer.name(), out.toFloat(sums), scales), out);
  }

  private void int8(QuantizableLayer layer, ModelRebuilder out) {
    boolean perChannel = model.opset() >= Scheme.PER_CHANNEL_OPSET;
    Int8Weights weights =
        roundings.of(layer, new Int8Weights.Form(false, perChannel, layer.axis()));
    List<String> inputs = new ArrayList<>(layer.node().inputs());
    inputs.set(
        1, out.dequantized(layer.weightName(), weights.values(), weights.scales(), layer.axis()));
    out.add(layer.node().withInputs(inputs));
  }

  private void int4(QuantizableLayer layer, ModelRebuilder out) {
    String stem = layer.weightName();
    Int4Weights weights = packed.computeIfAbsent(layer.axis() + stem, _ -> Int4Weights.of(layer));
    Map<String, Attribute> attributes = new LinkedHashMap<>();
    attributes.put("K", new Attribute.Int(layer.depth()));
    attributes.put("N", new Attribute.Int(layer.channels()));
    attributes.put("bits", new Attribute.Int(4));
    attributes.put("block_size", new Attribute.Int(Int4Weights.BLOCK));
    List<String> inputs =
        List.of(
            layer.node().input(0),
            out.constant(stem + "_quantized", weights.values()),
            out.constant(stem + "_scale", weights.scales()));
    String name = out.fresh(layer.name() + "_MatMulNBits");
    out.add(new Node(name, FusedOps.MICROSOFT, "MatMulNBits", inputs, List.of(name), attributes));
    finish(layer, name, out);
  }

  private static void finish(QuantizableLayer layer, String product, ModelRebuilder out) {
    if (layer.node().hasInput(2)) {
      out.op("Add", layer.name(), product, layer.node().input(2));
    }
    out.standFor(layer.node());
  }
}
