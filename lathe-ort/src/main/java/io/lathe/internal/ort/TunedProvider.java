package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.machine.Contention;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.Cores;
import io.lathe.internal.util.IdleThreads;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;

/** ONNX Runtime on the rewritten model, with a tuned session for each shape of the workload. */
public sealed class TunedProvider extends OrtProvider permits FusedProvider {
  /** Each session holds its own packed copy of the weights. */
  private static final int MAX_VARIANTS = 4;

  @Override
  public String name() {
    return "ort-tuned";
  }

  @Override
  public Candidate build(BuildRequest request) {
    Model model = request.rewritten();
    if (takesContainers(model) || (samplesByShape(request).size() == 1 && hasOneShape(model))) {
      return buildGeneral(request, model);
    }
    try {
      return buildVariants(request, UnaryOperator.identity());
    } catch (BadInputException e) {
      // With fixed shapes, ONNX Runtime refuses a branch that does not suit them, taken or not.
      if (!Subgraphs.anyNode(model.onnx().graph(), node -> node.is("If"))) {
        throw e;
      }
      return buildGeneral(request, model);
    }
  }

  private static Candidate buildGeneral(BuildRequest request, Model model) {
    SessionSettings tuned =
        tune(
            model,
            List.of(),
            request.samples().getFirst(),
            SessionSettings.REWRITTEN,
            request.budget(),
            request.progress());
    return OrtCandidate.of(new OrtRecipe(model, tuned, List.of()));
  }

  private static Map<Map<String, Shape>, Map<String, Tensor>> samplesByShape(BuildRequest request) {
    Map<Map<String, Shape>, Map<String, Tensor>> samples = new LinkedHashMap<>();
    request.samples().forEach(sample -> samples.putIfAbsent(OrtPlan.shapesOf(sample), sample));
    return samples;
  }

  /** Tunes a session for each shape, on what {@code prepare} makes of the model for that shape. */
  final Candidate buildVariants(BuildRequest request, UnaryOperator<OnnxModel> prepare) {
    Model model = request.rewritten();
    Map<Map<String, Shape>, Map<String, Tensor>> samples = samplesByShape(request);
    if (samples.size() == 1 && !request.spread().isEmpty()) {
      // Hardly a call in a range has the typical one's shapes, so one session serves them all.
      return buildGeneral(request, Model.of(prepare.apply(model.onnx())));
    }
    if (samples.size() > MAX_VARIANTS) {
      request
          .progress()
          .notice(
              "%s tunes the first %s of %s shapes; one general session serves the others"
                  .formatted(name(), MAX_VARIANTS, samples.size()));
    }
    // Each session has its own workers, which must not spin while another one runs.
    SessionSettings sharing = SessionSettings.REWRITTEN.withoutSpinning();
    SessionSettings start = samples.size() == 1 ? SessionSettings.REWRITTEN : sharing;
    Duration budget = request.budget().dividedBy(Math.clamp(samples.size(), 1, MAX_VARIANTS));
    Rewriter rewriter = new Rewriter(new OrtEvaluator());
    List<OrtRecipe.Variant> variants = new ArrayList<>();
    for (Map<String, Tensor> sample : samples.values().stream().limit(MAX_VARIANTS).toList()) {
      Map<String, Shape> shapes = OrtPlan.shapesOf(sample);
      // No further folding into layers: it would give each variant weights of its own to store.
      OnnxModel fixed = prepare.apply(rewriter.fixShapes(model.onnx(), shapes).model());
      SessionSettings tuned =
          tune(Model.of(fixed), List.of(), sample, start, budget, request.progress());
      variants.add(new OrtRecipe.Variant(shapes, fixed, tuned));
    }
    return OrtCandidate.of(new OrtRecipe(model, sharing, variants));
  }

  /** A model cannot be fixed to the length of a sequence, or to whether an optional is there. */
  static boolean takesContainers(Model model) {
    Graph graph = model.onnx().graph();
    return !Container.among(graph, graph.inputs()).isEmpty();
  }

  /** Rewriting has already folded all that fixing such a model's shapes would. */
  private static boolean hasOneShape(Model model) {
    return model.signature().inputs().stream()
        .allMatch(port -> !port.optional() && port.type().shape().isPresent());
  }

  /** Returns the fastest settings found for a model, which may use operators in native code. */
  public static SessionSettings tune(
      Model model,
      List<MemorySegment> operators,
      Map<String, Tensor> sample,
      SessionSettings start,
      Duration budget,
      Progress progress) {
    SessionTuner tuner =
        new SessionTuner(
            settings -> new SessionTrial(new Runner(model, settings, operators), sample),
            System::nanoTime,
            IdleThreads::await,
            Contention::isBusy);
    boolean convolves = model.onnx().graph().nodes().stream().anyMatch(node -> node.is("Conv"));
    int cores = Runtime.getRuntime().availableProcessors();
    return tuner.tune(start, moves(cores, Cores.usable(), convolves), budget, progress);
  }

  /**
   * Returns the changes worth trying, the most promising first.
   *
   * @param byDefault the threads that a session has anyway, which could win only by luck
   */
  static List<UnaryOperator<SessionSettings>> moves(int cores, int byDefault, boolean convolves) {
    List<UnaryOperator<SessionSettings>> moves = new ArrayList<>();
    IntStream.of(cores / 2, cores, cores / 4, 1)
        .filter(threads -> threads > 0 && threads != byDefault)
        .distinct()
        .forEach(threads -> moves.add(settings -> settings.withThreads(threads)));
    moves.add(settings -> settings.threads() == 1 ? settings : settings.withDynamicBlocks());
    if (convolves) {
      moves.add(settings -> settings.withLevel(SessionSettings.Level.EXTENDED));
    }
    return moves;
  }

  private record SessionTrial(Runner runner, Map<String, Tensor> sample)
      implements SessionTuner.Trial {
    @Override
    public void call() {
      runner.call(sample);
    }

    @Override
    public void close() {
      runner.close();
    }
  }
}
