package io.lathe.internal.ort;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** A plan on ONNX Runtime, with the recipe that made it. */
record OrtCandidate(OrtRecipe recipe, Plan plan) implements Candidate {
  static OrtCandidate of(OrtRecipe recipe) {
    return new OrtCandidate(recipe, recipe.open());
  }

  @Override
  public void save(Path folder) {
    recipe.save(folder);
  }

  @Override
  public Map<String, String> configuration() {
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put("onnxruntime", Ort.version());
    for (OrtRecipe.Variant variant : recipe.variants()) {
      configuration.put("session for " + variant.shapes(), variant.settings().describe());
    }
    configuration.put(
        recipe.variants().isEmpty() ? "session" : "session for other shapes",
        recipe.settings().describe());
    List<String> faulty = KnownFault.optimizersAgainst(recipe.model().onnx());
    if (!faulty.isEmpty() && recipe.settings().optimizes()) {
      configuration.put("off for known faults", String.join(", ", faulty));
    }
    return configuration;
  }

  @Override
  public List<Placement> placements() {
    return inOneSession(
        recipe.variants().isEmpty() ? recipe.model().onnx() : recipe.variants().getFirst().model());
  }

  /** ONNX Runtime does not tell how it fuses nodes, so a session is one step. */
  static List<Placement> inOneSession(OnnxModel model) {
    List<String> nodes = model.graph().nodes().stream().map(Node::name).toList();
    return List.of(new Placement(nodes, Device.CPU, "ONNX Runtime " + Ort.version() + " (CPU)"));
  }
}
