package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.OpaqueOperation;
import io.lathe.internal.kernel.lower.Pieces;
import io.lathe.internal.kernel.lower.Pieces.Piece;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.Shape;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A model for one set of input shapes, with its transformer parts recognized, cut into pieces. */
record Specialized(
    Map<String, Shape> shapes, OnnxModel model, List<Piece> pieces, Schedule schedule) {
  static Specialized of(OnnxModel general, Map<String, Shape> shapes) {
    OnnxModel fixed =
        Transformers.recognize(new Rewriter(new OrtEvaluator()).fixShapes(general, shapes).model());
    List<Piece> pieces = Pieces.of(fixed);
    for (Piece piece : pieces) {
      Node node = piece.step().nodes().getFirst();
      if (piece.step().operation() instanceof OpaqueOperation opaque
          && CustomOperator.isDeclared(node)) {
        throw new BadInputException(
            "no template can run %s for the inputs %s: %s"
                .formatted(node, shapes, opaque.reason()));
      }
    }
    List<Step> steps = pieces.stream().map(Piece::step).toList();
    Schedule schedule =
        new Schedule(new LinkedHashMap<>(), new LinkedHashMap<>(), steps, List.of());
    return new Specialized(shapes, fixed, pieces, schedule);
  }

  List<Task> tasks() {
    return Task.of(List.of(schedule));
  }

  static String key(Piece piece) {
    return Task.key(piece.step().operation());
  }

  /**
   * Returns the model with a kernel in the place of each piece that has a choice. The pieces of a
   * task share the choice, but not the variant, which is bound to one piece's values and weights.
   *
   * @param choices the id of a variant, by its task's key
   */
  Graft with(Catalog catalog, Map<String, String> choices) {
    return Graft.of(
        model,
        pieces,
        piece ->
            Optional.ofNullable(choices.get(key(piece)))
                .map(id -> catalog.find(piece.step().operation(), id).orElseThrow()));
  }
}
