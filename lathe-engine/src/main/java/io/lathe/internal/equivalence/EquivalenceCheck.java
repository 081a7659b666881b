package io.lathe.internal.equivalence;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.verify.BlindSpots;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.Oracle.Answers;
import io.lathe.internal.verify.QuantizerCuts;
import io.lathe.internal.verify.ReferenceNoise;
import io.lathe.internal.verify.SelfDistance;
import io.lathe.internal.verify.UnlikeCheck;
import io.lathe.internal.verify.UnlikeInputs;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Variation;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The original's answers to some cases, to which rewritten models are held. */
public final class EquivalenceCheck {
  public static final String OVERRIDES = "--rel-l2, --mismatch-share or --no-check";

  /** Stands for an error that is not finite. Sums and quotients of it still compare. */
  private static final double BROKEN = 1e30;

  private final Model original;
  private final ReferenceNoise noise;
  private final Graph graph;
  private final boolean generated;
  private final List<String> random;
  private final List<Answers> answers = new ArrayList<>();
  private final List<Trial> trials = new ArrayList<>();
  private @Nullable QuantizedTolerance leeway;
  private @Nullable UnlikeCheck unlike;
  private boolean anyShape;

  /** The unlike inputs on which a model has been wrong, which then count in ranking too. */
  private final Map<Variation.Kind, Trial> telling = new EnumMap<>(Variation.Kind.class);

  private record Trial(Probe probe, boolean madeUp, String label) {}

  /** Whether a model passes. */
  public sealed interface Finding {
    record Agrees(EquivalenceVerdict verdict) implements Finding {}

    record Differs(String how) implements Finding {}
  }

  /** Runs the original, and leaves out its {@code random} outputs. */
  public EquivalenceCheck(Model original, List<Case> cases, List<String> random) {
    this.original = original;
    this.noise = new ReferenceNoise(original.onnx());
    this.graph = original.onnx().graph();
    this.generated = cases.stream().anyMatch(Case::generated);
    this.random = random;
    List<Answers> whole = Oracle.answer(original, cases);
    for (int i = 0; i < cases.size(); i++) {
      Case each = cases.get(i);
      List<Probe> probes = new ArrayList<>();
      for (Probe probe : whole.get(i).probes()) {
        boolean derived = !probes.isEmpty();
        probes.add(new Probe(probe.inputs(), comparable(probe.outputs())));
        String label =
            (each.generated() ? "a seeded" : derived ? "a derived" : "the given")
                + (cases.size() == 1 ? " input" : " input of case '" + each.name() + "'");
        trials.add(new Trial(probes.getLast(), each.generated() || derived, label));
      }
      answers.add(new Answers(each.name(), probes));
    }
  }

  /**
   * Also holds models that are not lossy to inputs unlike the cases' own.
   *
   * @param anyShape whether the models take every shape that the original does
   */
  public EquivalenceCheck withUnlikeInputs(boolean anyShape) {
    this.unlike = new UnlikeCheck(original, UnlikeInputs.of(original, answers), this::comparable);
    this.anyShape = anyShape;
    return this;
  }

  public List<Map<String, Tensor>> inputs() {
    return trials.stream().map(trial -> trial.probe().inputs()).toList();
  }

  /**
   * Compares each form of a rewritten model with the original.
   *
   * @throws NoPlanException if one disagrees
   */
  public EquivalenceVerdict judge(List<Model> forms, Precision precision, Tolerance tolerance) {
    List<Supplier<Plan>> plans =
        forms.stream().<Supplier<Plan>>map(form -> () -> Reference.open(form)).toList();
    return accept(examine(plans, precision, tolerance), OVERRIDES);
  }

  /**
   * Returns the verdict on a model that passes.
   *
   * @param options those by which the user can have one that does not
   * @throws NoPlanException if it does not
   */
  public EquivalenceVerdict accept(Finding finding, String options) {
    return switch (finding) {
      case Finding.Agrees(EquivalenceVerdict verdict) -> verdict;
      case Finding.Differs(String how) ->
          throw new NoPlanException(
              "nothing was written, as the result disagrees with the original: %s. %sTo accept the difference, use %s"
                  .formatted(
                      how,
                      generated
                          ? "If seeded inputs do not suit the model, give real ones (--input). "
                          : "",
                      options));
    };
  }

  /** Opens each form of a rewritten model in turn, and compares it with the original. */
  public Finding examine(List<Supplier<Plan>> forms, Precision precision, Tolerance given) {
    Tolerance tolerance = precision.isLossy() ? given : widened(given);
    double worst = 0;
    Set<Integer> invalid = new HashSet<>();
    List<String> also = List.of();
    for (Supplier<Plan> form : forms) {
      try (Plan plan = form.get()) {
        for (int i = 0; i < trials.size(); i++) {
          Trial trial = trials.get(i);
          Parity.Result result;
          try (Tensors outputs = plan.run(trial.probe().inputs())) {
            result =
                noise.compare(trial.probe(), comparable(outputs.asMap()), precision, tolerance);
          }
          if (result.passed()) {
            worst = Math.max(worst, result.relativeL2());
          } else if (isOutsideDomain(trial)) {
            invalid.add(i);
          } else {
            return new Finding.Differs(
                "on " + trial.label() + ", " + result.failure().orElseThrow());
          }
        }
        if (unlike != null && !precision.isLossy() && invalid.size() < trials.size()) {
          // A file cannot repeat a call in a wider type.
          var claim = new UnlikeCheck.Claim(precision, precision == Precision.FP32, anyShape);
          UnlikeCheck.Outcome outcome = unlike.run(plan, claim, tolerance);
          if (outcome.fault().isPresent()) {
            UnlikeCheck.Fault fault = outcome.fault().get();
            telling.put(fault.kind(), new Trial(fault.probe(), true, fault.kind().phrase()));
            return new Finding.Differs(unlike.describe(fault));
          }
          also = outcome.passed().stream().map(unlike.inputs()::describe).toList();
        }
      } catch (BadInputException e) {
        return new Finding.Differs(String.valueOf(e.getMessage()));
      }
    }
    return new Finding.Agrees(
        verdict(trials.size() - invalid.size(), worst, also, precision, tolerance));
  }

  /**
   * If a model passed only by a quantized original's wider limit, holds whatever made it to the
   * usual limit between the original's quantizers.
   *
   * @param making does to the original, as it is cut, what was done to the whole
   */
  public Finding examineBetweenQuantizers(
      EquivalenceVerdict passed,
      Function<OnnxModel, Plan> making,
      Precision precision,
      Tolerance given) {
    if (Objects.requireNonNullElse(passed.relativeL2(), 0.0) <= Tolerance.usualLimit(precision)
        || leeway().l2Limit(precision).isEmpty()) {
      return new Finding.Agrees(passed);
    }
    Probe call = unlike == null ? trials.getFirst().probe() : unlike.inputs().base();
    try {
      QuantizerCuts cuts =
          new QuantizerCuts(original, new Probe(call.inputs(), comparable(call.outputs())));
      try (Plan plan = making.apply(cuts.model().onnx())) {
        return cuts.fault(plan, precision, given.mismatchShare())
            .<Finding>map(why -> new Finding.Differs("between quantizers, " + why))
            .orElse(new Finding.Agrees(passed));
      }
    } catch (BadInputException e) {
      return new Finding.Differs("it cannot be checked between quantizers: " + e.getMessage());
    }
  }

  /** Returns what the checks so far have allowed a quantized original. */
  public QuantizedTolerance leeway() {
    return Objects.requireNonNullElse(leeway, QuantizedTolerance.NONE);
  }

  /** The file may be for any machine, so what this one's kernels do to it takes no leeway away. */
  private Tolerance widened(Tolerance given) {
    if (leeway == null) {
      leeway = SelfDistance.measure(original, answers, given);
    }
    return given.with(leeway);
  }

  /**
   * Says how far a plan is from the original, for ranking: the largest relative L2 error, or share
   * of an output that is out of bounds.
   *
   * @param more inputs that the plan takes beyond the original's
   */
  public double distance(Plan plan, Map<String, Tensor> more) {
    double worst = 0;
    for (Trial trial : Stream.concat(trials.stream(), telling.values().stream()).toList()) {
      if (!isOutsideDomain(trial)) {
        Probe probe = trial.probe();
        Parity.Result result = run(plan, probe, more);
        worst = result.outputs().size() < probe.outputs().size() ? BROKEN : worst;
        for (Parity.Output output : result.outputs()) {
          long size = Objects.requireNonNull(probe.outputs().get(output.name())).shape().size();
          double share = (double) output.outliers() / (double) Math.max(size, 1);
          worst = Math.max(worst, Math.min(output.relativeL2() + share, BROKEN));
        }
      }
    }
    return worst;
  }

  /** There, a right rewrite may turn an infinity into a NaN. */
  private static boolean isOutsideDomain(Trial trial) {
    return trial.madeUp() && !Oracle.isFinite(trial.probe());
  }

  private EquivalenceVerdict verdict(
      int agreed, double worst, List<String> also, Precision precision, Tolerance tolerance) {
    if (random.size() == graph.outputs().size()) {
      return EquivalenceVerdict.unchecked("every output depends on a random operator");
    }
    if (agreed == 0) {
      return EquivalenceVerdict.unchecked(
          "the model gives NaN or infinity on seeded inputs: give real ones (--input)");
    }
    Set<String> warnings = new LinkedHashSet<>();
    for (Answers each : answers) {
      // Other cases make up for a second input that one lacks.
      warnings.addAll(
          answers.size() > 1
              ? BlindSpots.ofSample(each, precision, tolerance)
              : BlindSpots.of(each, precision, tolerance));
    }
    tolerance.leeway().describe(List.of(precision)).ifPresent(warnings::add);
    noise.describe().ifPresent(warnings::add);
    random.forEach(name -> warnings.add("output '" + name + "' is random, so it was not compared"));
    return new EquivalenceVerdict(agreed, worst, also, null, List.copyOf(warnings));
  }

  private Parity.Result run(Plan plan, Probe probe, Map<String, Tensor> more) {
    Map<String, Tensor> inputs = new LinkedHashMap<>(probe.inputs());
    inputs.putAll(more);
    try (Tensors outputs = plan.run(inputs)) {
      return Parity.compare(probe.outputs(), comparable(outputs.asMap()), Precision.FP16);
    }
  }

  private Map<String, Tensor> comparable(Map<String, Tensor> outputs) {
    Map<String, Tensor> kept = new LinkedHashMap<>(outputs);
    for (String name : random) {
      Container.partsOf(graph, name, outputs.keySet()).forEach(kept::remove);
    }
    return kept;
  }
}
