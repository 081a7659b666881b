package io.lathe.internal.ops;

import io.lathe.internal.graph.Node;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Operators outside the standard that stand for a part of a transformer. */
public final class FusedOps {
  /** The domain of Lathe's own operators, which never appear in a file that a user gets. */
  public static final String LATHE = "io.lathe";

  /** The domain of ONNX Runtime's own operators. */
  public static final String MICROSOFT = "com.microsoft";

  private static final Map<String, List<Operator>> BY_DOMAIN =
      Map.of(
          LATHE,
          List.of(
              ElementwiseOps.unary("LayerNorm"),
              ElementwiseOps.unary("RmsNorm"),
              ElementwiseOps.unary("Gelu"),
              Operator.of("Attention", FusedOps::attention)),
          MICROSOFT,
          Operator.family("BiasGelu FastGelu Gelu", ElementwiseOps::unary));

  private FusedOps() {}

  static Optional<Operator> of(Node node) {
    return BY_DOMAIN.getOrDefault(node.domain(), List.of()).stream()
        .filter(operator -> operator.name().equals(node.op()))
        .findFirst();
  }

  private static List<Size> attention(Call call) {
    List<Size> dims = call.dims(0, 1);
    dims.set(dims.size() - 1, call.dim(2, -1));
    return dims;
  }
}
