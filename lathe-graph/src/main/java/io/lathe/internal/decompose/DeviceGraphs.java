package io.lathe.internal.decompose;

import io.lathe.internal.fuse.CancelViews;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.LocalFunctions;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.rewrite.Generalization;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.SortedSet;

/**
 * The way from a model to the graph that a device lowers, in which operators that have a body are
 * gone and the parts of a transformer are fused.
 *
 * <p>Bodies are written out in two rounds. The first takes the operators that no recognizer knows,
 * and so gives the rest of the graph its sizes. The second takes those that the recognizers have
 * left, such as an Attention with a cache, and the recognizers then look for what is inside.
 */
public final class DeviceGraphs {
  private DeviceGraphs() {}

  /** Returns the operators that have a body, each with its domain unless that is the standard. */
  public static SortedSet<String> operators() {
    SortedSet<String> names = Bodies.names();
    names.addAll(PackedWeights.OPERATORS);
    return names;
  }

  /** Makes the changes that hold for all shapes, and that are too costly to repeat for each. */
  public static OnnxModel prepare(OnnxModel model) {
    OnnxModel flat =
        LocalFunctions.names(model).isEmpty()
            ? model
            : ShapeInference.infer(LocalFunctions.inline(model, CustomOperator::isDeclared));
    return PackedWeights.expand(flat);
  }

  /**
   * Returns the graph for one set of shapes.
   *
   * @param keepsNodes whether nodes that do real work stay as written, where they have a kernel
   */
  public static OnnxModel specialize(
      Rewriter rewriter, OnnxModel model, Map<String, Shape> shapes, boolean keepsNodes) {
    OnnxModel first = round(rewriter.with(Decompose.FIRST), prepare(model), shapes, keepsNodes);
    return Decompose.isCalledFor(first)
        ? round(second(rewriter), first, Map.of(), keepsNodes)
        : first;
  }

  /** Returns the graph for all shapes that the model treats as it does the samples. */
  public static Generalization generalize(
      Rewriter rewriter, OnnxModel model, List<Map<String, Shape>> samples) {
    Generalization first =
        recognize(rewriter.with(Decompose.FIRST).generalize(prepare(model), samples));
    return first
        .model()
        .filter(open -> Decompose.isCalledFor(open.model()))
        .map(open -> recognize(second(rewriter).generalize(open)))
        .orElse(first);
  }

  private static Rewriter second(Rewriter rewriter) {
    return rewriter.with(Decompose.SECOND).with(new CancelViews());
  }

  private static OnnxModel round(
      Rewriter rewriter, OnnxModel model, Map<String, Shape> shapes, boolean keepsNodes) {
    Rewriter.Result fixed =
        keepsNodes
            ? rewriter.fixShapes(model, shapes)
            : rewriter.specializeForDevice(model, shapes);
    return Transformers.recognize(fixed.model());
  }

  private static Generalization recognize(Generalization found) {
    return new Generalization(found.model().map(Transformers::recognize), found.refusal());
  }
}
