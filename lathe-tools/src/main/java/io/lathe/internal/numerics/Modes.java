package io.lathe.internal.numerics;

import io.lathe.error.BadInputException;
import io.lathe.internal.compress.Quantization;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.noise.RandomOutputs;
import io.lathe.internal.numerics.layers.LayeredPlan;
import io.lathe.internal.numerics.layers.Layering;
import io.lathe.internal.numerics.layers.Simulation;
import io.lathe.internal.ort.Optimized;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.text.Numbers;
import io.lathe.model.Model;
import io.lathe.numerics.Mode;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** Makes each mode's graph and plans, and says what a mode leaves as it is. */
final class Modes {
  /** Without data of its own, calibration takes about so many of the samples that are scored. */
  private static final int BORROWED_SAMPLES = 32;

  private final Model original;
  private final NumericsRequest request;
  private final Layering layering;
  private final Progress progress;
  private final Map<Mode, OnnxModel> graphs = new HashMap<>();
  private final List<Mode> all = new ArrayList<>();

  Modes(Model original, NumericsRequest request, Map<String, Tensor> sample, Progress progress) {
    this.original = original;
    this.request = request;
    this.progress = progress;
    progress.step("Rewriting", 0, 1);
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    OnnxModel rewritten = rewriter.rewrite(original.onnx()).model();
    Map<String, Shape> shapes = new HashMap<>();
    sample.forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    layering = new Layering(rewritten, rewriter.fixShapes(rewritten, shapes).model());
    List<String> random = RandomOutputs.randomOutputs(rewritten.graph());
    if (!random.isEmpty()) {
      progress.notice("the outputs " + random + " are random, so their errors are mostly chance");
    }
    graphs.put(Mode.VANILLA, original.onnx());

    boolean chosen = !request.modes().isEmpty();
    all.addAll(new LinkedHashSet<>(chosen ? request.modes() : List.of(Mode.values())));
    if (!all.contains(request.reference())) {
      all.addFirst(request.reference());
    }
    if (all.contains(Mode.INT8)) {
      try {
        graphs.put(Mode.INT8, quantize(sample));
      } catch (BadInputException e) {
        if (chosen || request.reference() == Mode.INT8) {
          throw e;
        }
        all.remove(Mode.INT8);
        progress.notice("int8 is left out: " + e.getMessage());
      }
    }
    if (all.stream().anyMatch(Mode::simulated)) {
      notice("the simulated modes do not round inside ", layering.beyondSimulation());
    }
    if (all.contains(Mode.BFP_APPROX)) {
      notice("bfp-approx has no approximate form of ", layering.beyondApproximation());
    }
  }

  List<Mode> all() {
    return all;
  }

  Layering layering() {
    return layering;
  }

  LayeredPlan layered(Mode mode) {
    return new LayeredPlan(layering, graph(mode), new Simulation(mode, request.blocks()));
  }

  /** Opens a mode that ONNX Runtime can run whole, as it would be served. */
  Optional<Plan> whole(Mode mode) {
    if (mode.simulated()) {
      return Optional.empty();
    }
    return Optional.of(
        mode == Mode.VANILLA ? Reference.open(original) : Optimized.open(Model.of(graph(mode))));
  }

  private OnnxModel graph(Mode mode) {
    return graphs.getOrDefault(mode, layering.model());
  }

  private OnnxModel quantize(Map<String, Tensor> sample) {
    Dataset data = request.data();
    Dataset calibration = request.calibration();
    List<Map<String, Tensor>> calls = List.of(sample);
    if (calibration != null) {
      calls = calls(calibration, calibration.batches().size());
    } else if (data != null) {
      long batches = Math.ceilDiv(BORROWED_SAMPLES, data.batches().getFirst().samples());
      calls = calls(data, batches);
    }
    Quantization quantization = Quantization.calibrated(layering.model(), calls, progress);
    if (quantization.layers().isEmpty()) {
      progress.notice("int8 is the baseline, as no layer could be quantized");
    } else if (calibration == null) {
      progress.notice(
          "int8 is calibrated on inputs that it is also judged on, which flatters it: give --calibration");
    }
    return quantization.build(Set.of());
  }

  private static List<Map<String, Tensor>> calls(Dataset data, long count) {
    return data.batches().stream().limit(count).map(Dataset.Batch::inputs).toList();
  }

  private void notice(String opening, List<Node> nodes) {
    if (!nodes.isEmpty()) {
      Map<String, Long> counts =
          nodes.stream()
              .collect(Collectors.groupingBy(Node::op, TreeMap::new, Collectors.counting()));
      progress.notice(
          counts.entrySet().stream()
              .map(each -> Numbers.count(each.getValue(), each.getKey() + " node"))
              .collect(Collectors.joining(", ", opening, "")));
    }
  }
}
