package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.util.Scratch;
import io.lathe.model.Model;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** What ONNX Runtime really runs for a model: its own fused nodes, in its own layout. */
public final class Execution {
  /** A node of the optimized graph, without its attributes, and its time within a whole call. */
  public record Step(Node node, double micros) {}

  private Execution() {}

  /** Has ONNX Runtime write the graph that it has optimized, and profiles that. */
  public static List<Step> profile(OnnxModel model, Map<String, Tensor> inputs, Progress progress) {
    try (Scratch scratch = Scratch.create()) {
      Path file = scratch.folder().resolve("optimized.onnx");
      Setup saving =
          options -> {
            SessionSettings.REWRITTEN.withThreads(1).applyTo(options);
            options.setOptimizedModelFilePath(file.toString());
            options.addConfigEntry(
                "session.optimized_model_external_initializers_file_name", "weights");
          };
      try {
        Session.open(Model.of(model), saving).close();
        return steps(OnnxReader.read(file), inputs, progress);
      } catch (BadInputException e) {
        List<Step> steps = steps(model, inputs, progress);
        progress.notice(
            "times are without ONNX Runtime's optimizations, which cannot be profiled: "
                + e.getMessage());
        return steps;
      }
    }
  }

  private static List<Step> steps(OnnxModel model, Map<String, Tensor> inputs, Progress progress) {
    List<Profile.Entry> times = OrtProfiler.profile(Model.of(model), inputs, progress).entries();
    List<Step> steps = new ArrayList<>();
    for (Node n : model.graph().nodes()) {
      Node bare = new Node(n.name(), n.domain(), n.op(), n.inputs(), n.outputs(), Map.of());
      steps.add(new Step(bare, 1000 * times.get(steps.size()).millis()));
    }
    return steps;
  }
}
