package io.lathe.internal.ops;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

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
              ElementwiseShapes.unary("LayerNorm"),
              ElementwiseShapes.unary("RmsNorm"),
              ElementwiseShapes.unary("Gelu"),
              Operator.of("Attention", FusedOps::attention),
              Operator.of("PackedAttention", FusedOps::packedAttention),
              SizesNodes.rules()),
          MICROSOFT,
          List.of(
              ElementwiseShapes.unary("BiasGelu"),
              ElementwiseShapes.unary("FastGelu"),
              ElementwiseShapes.unary("Gelu"),
              norm("SkipLayerNormalization"),
              norm("SkipSimplifiedLayerNormalization"),
              Operator.of("MultiHeadAttention", FusedOps::multiHeadAttention)),
          // ONNX Runtime keeps this one in the standard's domain.
          "",
          List.of(norm("SimplifiedLayerNormalization")));

  private FusedOps() {}

  /** Returns a node's operator, with packed attention as the Attention whose arithmetic it has. */
  public static String unpackedOp(Node node) {
    return node.op().equals("PackedAttention") ? "Attention" : node.op();
  }

  static Optional<Operator> of(Node node) {
    return BY_DOMAIN.getOrDefault(node.domain(), List.of()).stream()
        .filter(operator -> operator.name().equals(node.op()))
        .findFirst();
  }

  /** Outputs 1 and 2 are statistics, and output 3 is the sum that is normalized. */
  private static Operator norm(String name) {
    return Operator.of(
            name,
            call -> {
              List<Size> dims = call.dims(0);
              IntStream.range(1, call.inputCount()).forEach(i -> call.requireBroadcast(i, dims));
              return dims;
            })
        .typed(
            call -> {
              Undecided.unless(
                  (call.output() == 0 || call.output() == 3) && call.type(0) == call.type(1));
              return call.type(0);
            });
  }

  private static List<Size> multiHeadAttention(Call call) {
    Undecided.unless(call.output() == 0 && call.rank(0) == 3 && call.has(2));
    Size width = call.rank(2) == 3 ? call.dim(2, 2) : call.dim(2, 1).times(call.dim(2, 3));
    return List.of(call.dim(0, 0), call.dim(0, 1), width);
  }

  /** Its operands are {@code q [T,H,D], k [T,H,D], v [T,H,Dv]} and {@code offsets [B+1]}. */
  private static List<Size> packedAttention(Call call) {
    return List.of(call.dim(0, 0), call.dim(0, 1), call.dim(2, 2));
  }

  private static List<Size> attention(Call call) {
    List<Size> dims = call.dims(0, 1);
    dims.set(dims.size() - 1, call.dim(2, -1));
    return dims;
  }
}
