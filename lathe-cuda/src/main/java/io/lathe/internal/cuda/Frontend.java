package io.lathe.internal.cuda;

import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.IndexFusion;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.kernel.partition.Part;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Generalization;
import io.lathe.internal.rewrite.InputBranches;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * The way from a model to a schedule for one set of shapes. It needs no GPU.
 *
 * @param keepsNodes whether nodes that do real work stay as written, as a profile wants them
 * @param fusesIndices false for a stored plan whose choices are for the steps without that fusion,
 *     and without the attention that was first recognized with it
 */
record Frontend(Style style, boolean keepsNodes, Fp8Scope fp8, boolean fusesIndices) {
  Frontend(Style style, boolean keepsNodes) {
    this(style, keepsNodes, Fp8Scope.LARGE, true);
  }

  /**
   * What the GPU is to run for a workload.
   *
   * @param resident whether that is all of the model, for each of the distinct {@code shapes}
   * @param onCpu the parts that fall back otherwise
   */
  record Work(
      List<Map<String, Shape>> shapes,
      List<Schedule> schedules,
      boolean resident,
      List<Part> onCpu) {
    /** Returns the schedules of the whole model, by the shapes of its inputs. */
    Map<Map<String, Shape>, Schedule> byShapes() {
      return IntStream.range(0, resident ? shapes.size() : 0)
          .boxed()
          .collect(Collectors.toMap(shapes::get, schedules::get));
    }

    /**
     * Returns the name of a node for the weight of each product in FP8, in the order of running.
     */
    Map<String, String> fp8Products() {
      Map<String, String> nodes = new LinkedHashMap<>();
      schedules.stream()
          .flatMap(schedule -> schedule.steps().stream())
          .filter(
              step -> step.operation() instanceof Contraction op && op.storage() == ElementType.F8)
          .flatMap(step -> step.nodes().stream())
          .filter(node -> node.is("MatMul") || node.is("Gemm"))
          .forEach(node -> nodes.putIfAbsent(node.input(1), node.name()));
      return nodes;
    }
  }

  Frontend with(Fp8Scope scope) {
    return new Frontend(style, keepsNodes, scope, fusesIndices);
  }

  /** Returns a rewritten model with the changes that hold for all shapes. */
  Model prepare(Model rewritten) {
    OnnxModel plain = DeviceGraphs.prepare(rewritten.onnx());
    OnnxModel model = QuantizedWeights.expand(plain, new OrtEvaluator());
    return Model.of(style.fuses() ? Transformers.mergeProjections(model) : model);
  }

  /**
   * Returns a model's branches on its inputs, unless all are cheap enough to compute both sides.
   */
  Optional<InputBranches> branches(Model rewritten, Map<String, Tensor> sample) {
    return InputBranches.of(rewritten.onnx())
        .filter(
            found ->
                specialize(found.model(), Schedule.shapes(sample)).graph().nodes().stream()
                    .anyMatch(node -> found.ifs().contains(node.name())));
  }

  Work plan(Model model, List<Map<String, Tensor>> samples) {
    List<Map<String, Shape>> shapes = samples.stream().map(Schedule::shapes).distinct().toList();
    List<Schedule> whole =
        shapes.stream().flatMap(each -> whole(model.onnx(), each).stream()).toList();
    if (whole.size() == shapes.size()) {
      return new Work(shapes, whole, true, List.of());
    }
    FallbackProbe probe = FallbackProbe.of(this, model, samples);
    return new Work(
        shapes,
        probe.schedules(),
        false,
        probe.onCpu().stream().map(timed -> timed.leg().part()).toList());
  }

  OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
    OnnxModel fixed =
        DeviceGraphs.specialize(new Rewriter(new OrtEvaluator()), model, shapes, keepsNodes);
    return fusesIndices ? Transformers.recognizeRest(fixed) : fixed;
  }

  Generalization generalize(OnnxModel model, List<Map<String, Shape>> samples) {
    return DeviceGraphs.generalize(new Rewriter(new OrtEvaluator()), model, samples);
  }

  Schedule lower(OpenModel open) {
    return fused(Lowering.lower(open, style, fp8));
  }

  Schedule lower(OnnxModel fixed) {
    return fused(Lowering.lower(fixed, style, fp8));
  }

  Schedule lowerPart(OnnxModel part, OnnxModel fixed) {
    return fused(Lowering.lower(part, fixed, style, fp8));
  }

  private Schedule fused(Schedule schedule) {
    return fusesIndices && style.fuses() ? IndexFusion.apply(schedule) : schedule;
  }

  Schedule lower(OnnxModel model, Map<String, Shape> shapes) {
    return lower(specialize(model, shapes));
  }

  /** Returns the schedule of a model, if the GPU can run all of it. */
  Optional<Schedule> whole(OnnxModel model, Map<String, Shape> shapes) {
    return Optional.of(specialize(model, shapes))
        .filter(fixed -> new Support(fixed).refusal().isEmpty())
        .map(this::lower);
  }
}
