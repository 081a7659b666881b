package io.lathe.internal.fuse;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.TensorType;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * Finds the parts of a transformer, however an exporter has spelled them, and gives each one node
 * of the domain {@value #DOMAIN}:
 *
 * <ul>
 *   <li>{@code LayerNorm(x, scale[, bias])} and {@code RmsNorm(x, scale)}, with {@code epsilon}.
 *       Both work along the last axis, which is the only axis of scale and bias.
 *   <li>{@code Gelu(x)}, with {@code approximate} either {@code none} or {@code tanh}.
 *   <li>{@code Attention(q [B,H,Sq,D], k [B,H,Sk,D], v [B,H,Sk,Dv][, bias])}, which is {@code
 *       softmax(scale · q kᵀ + bias) v}. The bias has four axes and broadcasts to {@code
 *       [B,H,Sq,Sk]}. With {@code causal}, key j is hidden from query i when j > i. With {@code
 *       zero_masked_rows}, a row whose scores are all −∞ gives zeros rather than NaN.
 * </ul>
 *
 * <p>Operands are float32 or float16, and the arithmetic is that of float32.
 */
public final class Transformers {
  public static final String DOMAIN = FusedOps.LATHE;

  private static final List<Rule> RECOGNITION =
      List.of(
          new FoldUniform(),
          new AdoptNorm(),
          new AdoptSkipNorm(),
          new FuseLayerNorm(),
          new FuseRmsNorm(),
          new FoldCastsIntoNorm(),
          new FoldAffineIntoNorm(),
          new AdoptGelu(),
          new FuseGelu(),
          new GatherToReshape(),
          new UnflattenGemm(),
          new NarrowConstant(),
          new AdoptAttention(),
          new FuseAttention(),
          new UntileMatMul(),
          new NarrowMask(),
          new FindCausalMask());

  /** GPU plans of the first release were tuned on graphs that these rules have not seen. */
  private static final List<Rule> ALL =
      Stream.concat(Stream.of(new RespellSubtraction()), RECOGNITION.stream()).toList();

  private Transformers() {}

  /** Makes one product of those that apply constant weights to one value. Shapes may be open. */
  public static OnnxModel mergeProjections(OnnxModel model) {
    return Rewriter.apply(model, List.of(new MergeProjections()), true).model();
  }

  /** Returns a specialized model with fused nodes. Its weights are the same tensors. */
  public static OnnxModel recognize(OnnxModel fixedShapes) {
    return apply(fixedShapes, RECOGNITION);
  }

  /**
   * Finds in a {@linkplain #recognize(OnnxModel) recognized} model the attention of rarer
   * spellings.
   */
  public static OnnxModel recognizeRest(OnnxModel recognized) {
    return recognized.graph().nodes().stream().anyMatch(node -> node.is("Softmax"))
        ? apply(recognized, ALL)
        : recognized;
  }

  /** Returns an open model with fused nodes, under the same guards or a few more. */
  public static OpenModel recognize(OpenModel open) {
    OpenModel result = Rewriter.apply(open, ALL);
    return new OpenModel(
        withOpsets(result.model()), result.sizes(), result.guards(), result.samples());
  }

  /** Whether a Softmax comes after one MatMul and before another. This needs no shapes. */
  public static boolean mayHaveDecomposedAttention(OnnxModel model) {
    return model.graph().nodes().stream()
        .dropWhile(node -> !node.is("MatMul"))
        .dropWhile(node -> !node.is("Softmax"))
        .anyMatch(node -> node.is("MatMul"));
  }

  /** Turns fused nodes back into standard ONNX of the model's opset. */
  public static OnnxModel expand(OnnxModel recognized) {
    return apply(recognized, List.of(new ExpandFused()));
  }

  /** Turns fused nodes into ONNX Runtime's own operators, for its CPU kernels. */
  public static OnnxModel forOnnxRuntime(OnnxModel recognized) {
    return apply(recognized, rulesForOnnxRuntime());
  }

  /** Does the same for an open model, but leaves its lists of sizes and any packed attention. */
  public static OpenModel forOnnxRuntime(OpenModel recognized) {
    OpenModel result = Rewriter.apply(recognized, rulesForOnnxRuntime());
    return new OpenModel(
        withOpsets(result.model()), result.sizes(), result.guards(), result.samples());
  }

  private static List<Rule> rulesForOnnxRuntime() {
    return List.of(new ToOrtAttention(), new ToOrtOperator(), new CancelViews(), new ExpandFused());
  }

  private static OnnxModel apply(OnnxModel model, List<Rule> rules) {
    OnnxModel result = Rewriter.apply(model, rules, false).model();
    Graph graph = result.graph();
    // The caller may know shapes that no rule gives, such as those of a foreign operator.
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.replaceAll(
        (value, type) ->
            type.shape().isPresent()
                ? type
                : model.graph().type(value).filter(t -> t.shape().isPresent()).orElse(type));
    return withOpsets(result.withGraph(graph.withTypes(types)));
  }

  private static OnnxModel withOpsets(OnnxModel model) {
    Graph graph = model.graph();
    Map<String, Integer> opsets = new LinkedHashMap<>(model.opsets());
    opsets.remove(DOMAIN);
    for (String domain : List.of(DOMAIN, FusedOps.MICROSOFT)) {
      if (graph.nodes().stream().anyMatch(node -> node.domain().equals(domain))) {
        opsets.putIfAbsent(domain, 1);
      }
    }
    return new OnnxModel(model.irVersion(), opsets, graph, model.rest());
  }
}
