package io.lathe.internal.compress;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ort.FusedProvider;
import io.lathe.internal.ort.OrtProvider;
import io.lathe.internal.ort.TunedProvider;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.plan.BuiltCandidate;
import io.lathe.internal.tuning.Allowance;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Precision;
import io.lathe.plan.Provider;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Predicate;

/** ONNX Runtime's tuned sessions, on a model that is quantized as far as the user's rule allows. */
public abstract sealed class QuantizedProvider extends OrtProvider {

  private final String name;
  private final Scheme.Method method;

  private QuantizedProvider(String name, Scheme.Method method) {
    this.name = name;
    this.method = method;
  }

  public static final class Static extends QuantizedProvider {
    public Static() {
      super("ort-int8-static", Scheme.Method.STATIC);
    }
  }

  public static final class Dynamic extends QuantizedProvider {
    public Dynamic() {
      super("ort-int8-dynamic", Scheme.Method.DYNAMIC);
    }
  }

  public static final class Weights8 extends QuantizedProvider {
    public Weights8() {
      super("ort-int8-weights", Scheme.Method.WEIGHTS_INT8);
    }
  }

  public static final class Weights4 extends QuantizedProvider {
    public Weights4() {
      super("ort-int4-weights", Scheme.Method.WEIGHTS_INT4);
    }
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public Precision precision() {
    return method == Scheme.Method.WEIGHTS_INT4 ? Precision.INT4 : Precision.INT8;
  }

  /** Only the static method speeds convolutions up, so the others need weight in products. */
  @Override
  public boolean appliesTo(Model model) {
    Graph graph = model.onnx().graph();
    Predicate<Node> isProduct = node -> node.is("MatMul") || node.is("Gemm");
    if (method == Scheme.Method.STATIC) {
      // Fixed ranges suit no transformer, and finding that out takes a repair of minutes.
      boolean attends = Transformers.mayHaveDecomposedAttention(model.onnx());
      return graph.nodes().stream().anyMatch(n -> n.is("Conv") || (!attends && isProduct.test(n)));
    }
    long filtersLessOthers =
        graph.initializers().values().stream()
            .mapToLong(each -> each.shape().size() * (each.shape().rank() > 2 ? 1 : -1))
            .sum();
    return filtersLessOthers <= 0 && graph.nodes().stream().anyMatch(isProduct);
  }

  @Override
  public Candidate build(BuildRequest request) {
    Compressor.Outcome outcome = compress(request);
    BuildRequest quantized =
        new BuildInputs(
            request.original(),
            outcome.model(),
            request.samples(),
            request.profile(),
            request.budget(),
            request.progress(),
            request.tuning(),
            request.allowance(),
            request.spread());
    Candidate tuned = tune(quantized);
    Map<String, String> facts = describe(outcome, request.allowance());
    facts.putAll(tuned.configuration());
    return BuiltCandidate.describing(tuned, facts);
  }

  private Compressor.Outcome compress(BuildRequest request) {
    Allowance given = request.allowance();
    ErrorBudget budget = ErrorBudget.within(given);
    try {
      return new Compressor(Scheme.of(method), budget, request.progress())
          .compress(
              request.original(), request.rewritten().onnx(), given.calibration(), given.heldOut());
    } catch (BadInputException | NoPlanException e) {
      throw new UnavailableException(String.valueOf(e.getMessage()), e);
    }
  }

  private Candidate tune(BuildRequest request) {
    Provider fused = new FusedProvider();
    if (fused.appliesTo(request.original())) {
      try {
        return fused.build(request);
      } catch (UnavailableException _) {
        // The attention is in no known form, and runs as it is written.
      }
    }
    return new TunedProvider().build(request);
  }

  private Map<String, String> describe(Compressor.Outcome outcome, Allowance given) {
    Map<String, String> facts = new LinkedHashMap<>();
    int layers = outcome.layers().size();
    facts.put(
        "quantized",
        "%s of %s layers (%s)".formatted(layers - outcome.wide().size(), layers, method));
    if (!outcome.wide().isEmpty()) {
      facts.put("kept in FP32", String.join(", ", outcome.wide()));
    }
    if (method == Scheme.Method.DYNAMIC && !given.calibration().isEmpty()) {
      facts.put(
          "calibration", "outliers smoothed on %s calls".formatted(given.calibration().size()));
    } else if (method == Scheme.Method.STATIC) {
      facts.put(
          "calibration",
          "%s on %s calls".formatted(Scheme.of(method).ranges(), given.calibration().size()));
    }
    facts.put("held-out error", outcome.fidelity().summary(given.heldOut().size()));
    return facts;
  }
}
