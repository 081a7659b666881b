package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.require;

import io.lathe.internal.graph.Attribute;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;

/** Products with something fused into them. */
final class ProductBodies {
  static final String WINDOW = "auto_pad dilations group kernel_shape pads strides";

  private ProductBodies() {}

  static void enter(Bodies.Table table) {
    table.single("Einsum", Einsum::of);
    table.singleContrib("FusedMatMul", ProductBodies::matMul);
    table.singleContrib("TransposeMatMul", ProductBodies::matMul);
    table.singleContrib("FusedGemm", ProductBodies::gemm);
    table.singleContrib("FusedConv", ProductBodies::conv);
  }

  private static BodyValue matMul(Body b) {
    return operand(b, 0, "A").matMul(operand(b, 1, "B")).times(b.number("alpha", 1));
  }

  /** With {@code transBatch}, the first axis is that of the rows. */
  private static BodyValue operand(Body b, int input, String letter) {
    BodyValue x = b.real(input);
    if (b.flag("transBatch" + letter)) {
      require(x.rank() > 2);
      for (int axis = 0; axis < x.rank() - 2; axis++) {
        x = x.swap(axis, axis + 1);
      }
    }
    return b.flag("trans" + letter) && x.rank() > 1 ? x.swap(-1, -2) : x;
  }

  private static BodyValue gemm(Body b) {
    require(
        b.node.attributes().containsKey("activation_alpha")
            || !b.node.textAttribute("activation", "").matches("LeakyRelu|HardSigmoid"));
    BodyValue product = b.op("Gemm", b.attributes("alpha beta transA transB"), layer(b));
    return ActivationBodies.fused(
        b, product, List.of(b.number("activation_alpha", 0), b.number("activation_beta", 0)));
  }

  private static BodyValue conv(Body b) {
    BodyValue sum = b.op("Conv", b.attributes(WINDOW), layer(b)).plus(b.optionalReal(3));
    Optional<Attribute.Reals> parameters =
        b.node.attribute("activation_params", Attribute.Reals.class);
    return ActivationBodies.fused(
        b, sum, parameters.map(Attribute.Reals::values).orElse(List.of()));
  }

  private static BodyValue[] layer(Body b) {
    return IntStream.range(0, b.has(2) ? 3 : 2).mapToObj(b::real).toArray(BodyValue[]::new);
  }
}
