package io.lathe.internal.inspect;

import static java.util.stream.Collectors.toSet;

import io.lathe.error.LatheException;
import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.report.Report;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.text.Numbers;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** The graphs of a model or a bundle, from before optimization to after. */
public final class Stages {
  private static final Rewriter REWRITER = new Rewriter(new OrtEvaluator());

  /** With a larger share of unknown nodes in a report's steps, the known ones are chance. */
  private static final double STRAYS = 0.1;

  private Stages() {}

  /** Returns the file's graph, and what Lathe's rewrites and GPU lowering make of it. */
  public static List<GraphStage> ofModel(
      OnnxModel model, Map<String, Shape> shapes, Consumer<String> notes) {
    List<GraphStage> stages = new ArrayList<>(List.of(original(model, shapes)));
    try {
      OnnxModel rewritten = REWRITER.rewrite(model).model();
      GraphStage second =
          GraphStage.of(
              "Rewritten",
              "After the rewrites from which every plan is built. This graph has not been run.",
              TypedGraphs.graph(rewritten, shapes));
      if (second.drawsLike(stages.getFirst())) {
        stages.set(0, stages.getFirst().withNote(" The portable rewrites keep all of its nodes."));
      } else {
        stages.add(second);
      }
      stages.add(lowered(rewritten, shapes));
    } catch (LatheException e) {
      notes.accept("no graph of GPU kernels is shown: " + e.getMessage());
    }
    return stages;
  }

  private static GraphStage original(OnnxModel model, Map<String, Shape> shapes) {
    return GraphStage.of(
        "Original", "The graph in the model's file.", TypedGraphs.graph(model, shapes));
  }

  private static GraphStage lowered(OnnxModel rewritten, Map<String, Shape> shapes) {
    OnnxModel fixed =
        DeviceGraphs.specialize(REWRITER, Transformers.mergeProjections(rewritten), shapes, false);
    Schedule schedule = Lowering.lower(fixed, Style.FUSED);
    List<Report.Step> steps = new ArrayList<>();
    schedule.steps().forEach(step -> steps.add(step(step.nodes(), "one step on the GPU")));
    steps.add(step(schedule.free(), GraphStage.VIEW));
    return GraphStage.of(
        "GPU steps",
        "How the CUDA back end fuses these shapes before tuning, which may merge more. It has not"
            + " been run. A dashed box is a view of memory, with no kernel.",
        fixed.graph(),
        steps);
  }

  private static Report.Step step(List<Node> nodes, String implementation) {
    return new Report.Step(nodes.stream().map(Node::name).toList(), "cuda", implementation);
  }

  /** Returns the user's graph if it is at hand, the stored one, and the plan's steps. */
  public static List<GraphStage> ofBundle(
      StoredPlan plan, Optional<Model> original, Map<String, Shape> shapes) {
    List<GraphStage> stages = new ArrayList<>();
    original.ifPresent(model -> stages.add(original(model.onnx(), shapes)));
    if (plan.model().isEmpty()) {
      return stages;
    }
    OnnxModel stored = plan.model().orElseThrow().onnx();
    Graph typed = TypedGraphs.graph(stored, shapes);
    String hint =
        original.isPresent()
            ? ""
            : " A bundle does not keep the model's own file: give it with --original to see what"
                + " the rewrites did.";
    GraphStage last = planned(plan, stored, typed);
    GraphStage middle =
        GraphStage.of("Stored", "The graph in the bundle, for any shape." + hint, typed);
    if (middle.drawsLike(last)) {
      last = last.withNote(hint);
    } else if (stages.stream().noneMatch(middle::drawsLike)) {
      stages.add(middle);
    }
    stages.add(last);
    return stages;
  }

  /**
   * A report names the nodes of each step, in a graph that most providers derive again when a
   * bundle opens. So this derives each such graph, and takes the one that has those nodes.
   */
  private static GraphStage planned(StoredPlan plan, OnnxModel stored, Graph typed) {
    List<Report.Step> steps = plan.row().map(Report.Row::placements).orElse(List.of());
    Set<String> placed = steps.stream().flatMap(step -> step.nodes().stream()).collect(toSet());
    Graph best = plan.fixed(stored.graph()).orElse(typed);
    boolean kernels = steps.size() > 1 || steps.stream().anyMatch(s -> s.device().equals("cuda"));
    if (kernels) {
      for (Graph derived : derivations(stored, plan.shapes())) {
        best = mismatches(derived, placed) < mismatches(best, placed) ? derived : best;
      }
    }
    String note = "What " + plan.member() + " runs.";
    if (!plan.shapes().isEmpty()) {
      note = "What %s runs for %s.".formatted(plan.member(), TypedGraphs.describe(plan.shapes()));
    }
    if (steps.stream()
        .anyMatch(step -> step.implementation().matches(".*(ONNX Runtime|OpenVINO).*"))) {
      note += " The runtime may fuse more inside its session, which the bundle does not record.";
    }
    int named = placed.size();
    best.nodes().forEach(node -> placed.remove(node.name()));
    if (placed.size() > named * STRAYS) {
      return GraphStage.of(
          "Plan",
          "The stored graph: the report's steps name nodes that this release does not derive from it.",
          typed);
    }
    if (!placed.isEmpty()) {
      note +=
          " Not found in this graph: %s of the report's steps."
              .formatted(Numbers.count(placed.size(), "node"));
    }
    return GraphStage.of("Plan", note, best, steps);
  }

  private static List<Graph> derivations(OnnxModel stored, Map<String, Shape> shapes) {
    try {
      return Stream.of(false, true)
          .map(keepsNodes -> DeviceGraphs.specialize(REWRITER, stored, shapes, keepsNodes).graph())
          .toList();
    } catch (LatheException _) {
      // The stored graph is shown then, with a note.
      return List.of();
    }
  }

  private static long mismatches(Graph graph, Set<String> placed) {
    long common = graph.nodes().stream().filter(node -> placed.contains(node.name())).count();
    return graph.nodes().size() - common + placed.size() - common;
  }
}
