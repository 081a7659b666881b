package io.lathe.internal.portable;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.verify.BlindSpots;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.Oracle.Answers;
import io.lathe.internal.verify.Oracle.Probe;
import io.lathe.internal.verify.Parity;
import io.lathe.internal.verify.Tolerance;
import io.lathe.internal.workload.Case;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The original's answers to one case, to which rewritten models are held. */
final class Comparison {
  private final Graph graph;
  private final Case sample;
  private final List<String> random;
  private final List<Probe> probes;

  /** Runs the original, and leaves out its {@code random} outputs. */
  Comparison(Model original, Case sample, List<String> random) {
    this.graph = original.onnx().graph();
    this.sample = sample;
    this.random = random;
    this.probes =
        Oracle.answer(original, List.of(sample)).getFirst().probes().stream()
            .map(probe -> new Probe(probe.inputs(), comparable(probe.outputs())))
            .toList();
  }

  List<Map<String, Tensor>> inputs() {
    return probes.stream().map(Probe::inputs).toList();
  }

  /**
   * Compares each form of a rewritten model with the original.
   *
   * @throws NoPlanException if one disagrees
   */
  Verdict judge(List<Model> forms, Precision precision, Tolerance tolerance) {
    double worst = 0;
    Set<Integer> invalid = new HashSet<>();
    for (Model form : forms) {
      List<Parity.Result> results = run(form, precision, tolerance);
      for (int i = 0; i < results.size(); i++) {
        Parity.Result result = results.get(i);
        boolean madeUp = sample.generated() || i > 0;
        if (result.passed()) {
          worst = Math.max(worst, result.relativeL2());
        } else if (madeUp && !Oracle.isFinite(probes.get(i))) {
          // Outside the model's domain, a right rewrite may turn an infinity into a NaN.
          invalid.add(i);
        } else {
          String input = sample.generated() ? "a seeded" : madeUp ? "a derived" : "the given";
          throw refusal("on " + input + " input, " + result.failure().orElseThrow());
        }
      }
    }
    if (random.size() == forms.getFirst().onnx().graph().outputs().size()) {
      return Verdict.unchecked("every output depends on a random operator");
    }
    if (invalid.size() == probes.size()) {
      return Verdict.unchecked(
          "the model gives NaN or infinity on seeded inputs: give real ones (--input)");
    }
    List<String> warnings =
        new ArrayList<>(BlindSpots.of(new Answers(sample.name(), probes), precision, tolerance));
    random.forEach(name -> warnings.add("output '" + name + "' is random, so it was not compared"));
    return new Verdict(probes.size() - invalid.size(), worst, null, warnings);
  }

  private List<Parity.Result> run(Model form, Precision precision, Tolerance tolerance) {
    List<Parity.Result> results = new ArrayList<>();
    try (Plan plan = Reference.open(form)) {
      for (Probe probe : probes) {
        try (Tensors outputs = plan.run(probe.inputs())) {
          results.add(
              Parity.compare(probe.outputs(), comparable(outputs.asMap()), precision, tolerance));
        }
      }
    } catch (BadInputException e) {
      throw refusal(String.valueOf(e.getMessage()));
    }
    return results;
  }

  private Map<String, Tensor> comparable(Map<String, Tensor> outputs) {
    Map<String, Tensor> kept = new LinkedHashMap<>(outputs);
    for (String name : random) {
      Container.partsOf(graph, name, outputs.keySet()).forEach(kept::remove);
    }
    return kept;
  }

  private NoPlanException refusal(String why) {
    return new NoPlanException(
        "nothing was written, as the result disagrees with the original: %s. %s or --no-check"
            .formatted(
                why,
                sample.generated()
                    ? "If seeded inputs do not suit the model, give real ones (--input). To accept"
                        + " the difference, use --rel-l2, --mismatch-share"
                    : "To accept the difference, use --rel-l2, --mismatch-share"));
  }
}
