package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.fixed;
import static io.lathe.internal.decompose.Body.require;
import static io.lathe.internal.decompose.Body.required;
import static io.lathe.internal.decompose.Body.with;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.rewrite.Floats;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Element-wise operators. */
final class ActivationBodies {
  private ActivationBodies() {}

  static void enter(Bodies.Table table) {
    table.single("Celu", ActivationBodies::celu);
    table.single("Shrink", ActivationBodies::shrink);
    table.single(
        "ThresholdedRelu",
        b -> b.real(0).greater(b.number("alpha", 1)).select(b.real(0), b.scalar(0)));
    table.single("CastLike", ActivationBodies::castLike);
    table.put("Dropout", ActivationBodies::dropout);
    table.singleContrib(
        "QuickGelu",
        b -> b.real(0).times(b.real(0).times(b.number("alpha", 1.702)).apply("Sigmoid")));
    // ONNX has dropped these, and ONNX Runtime still runs them.
    table.single("Affine", b -> b.real(0).times(b.number("alpha", 1)).plus(b.number("beta", 0)));
    table.single("ScaledTanh", b -> scaled(b, "Tanh"));
    table.single("ParametricSoftplus", b -> scaled(b, "Softplus"));
    table.single("ImageScaler", ActivationBodies::imageScaler);
  }

  private static BodyValue celu(Body b) {
    float alpha = b.number("alpha", 1);
    require(alpha > 0);
    return b.real(0).over(alpha).apply("Elu").times(alpha);
  }

  private static BodyValue shrink(Body b) {
    BodyValue x = b.real(0);
    float bias = b.number("bias", 0);
    float limit = b.number("lambd", 0.5);
    return x.less(-limit).select(x.plus(bias), x.greater(limit).select(x.plus(-bias), b.scalar(0)));
  }

  private static BodyValue castLike(Body b) {
    BodyValue x = b.term(b.node.input(0));
    DataType type = required(b.graph.type(b.node.input(1))).dataType();
    Map<String, Attribute> attributes = new HashMap<>(b.node.attributes());
    attributes.putAll(with("to", type.onnxCode()));
    return b.op("Cast", attributes, x);
  }

  /** Outside training it drops nothing. Before opset 12, its mask has no stated values. */
  private static void dropout(Body b) {
    require(b.opset() >= 12 && (!b.has(2) || fixed(b.sizes(2).getFirst()) == 0));
    b.give(0, b.in(0));
    b.give(1, () -> b.scalar(DataType.BOOL, 1).expand(b.in(0).dims()));
  }

  private static BodyValue scaled(Body b, String op) {
    require(b.attributes("alpha beta").size() == 2);
    return b.real(0).times(b.number("beta", 1)).apply(op).times(b.number("alpha", 1));
  }

  private static BodyValue imageScaler(Body b) {
    BodyValue x = b.real(0).ofRank(4);
    List<Float> bias = required(b.node.attribute("bias", Attribute.Reals.class)).values();
    BodyValue shifts =
        b.constant(Floats.tensor(DataType.FLOAT32, Shape.of(bias.size()), i -> bias.get((int) i)));
    return x.times(b.number("scale", 1)).plus(shifts.along(1, x));
  }

  /** Applies the activation that ONNX Runtime has fused into a layer. */
  static BodyValue fused(Body b, BodyValue x, List<Float> parameters) {
    String op = b.node.textAttribute("activation", "");
    List<String> names =
        switch (op) {
          case "", "Relu", "Sigmoid", "Tanh" -> List.of();
          case "LeakyRelu" -> List.of("alpha");
          case "HardSigmoid" -> List.of("alpha", "beta");
          case "Clip" -> List.of("Max", "Min");
          default -> throw new Body.Unfit();
        };
    require(parameters.size() >= names.size());
    if (op.equals("Clip")) {
      return b.op("Min", b.op("Max", x, b.scalar(parameters.get(0))), b.scalar(parameters.get(1)));
    }
    Map<String, Attribute> attributes = new HashMap<>();
    for (int i = 0; i < names.size(); i++) {
      attributes.put(names.get(i), new Attribute.Real(parameters.get(i)));
    }
    return op.isEmpty() ? x : b.op(op, attributes, x);
  }
}
