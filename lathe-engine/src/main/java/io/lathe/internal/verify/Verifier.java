package io.lathe.internal.verify;

import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.routing.Routes;
import io.lathe.internal.verify.Oracle.Answers;
import io.lathe.internal.workload.Case;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BiFunction;

/** Runs a plan on the oracle's inputs. The plan sees only copies, so it cannot spoil the check. */
public final class Verifier {
  private final List<Answers> answers;
  private final Tolerance tolerance;
  private final ReferenceNoise noise;

  public Verifier(List<Answers> answers, Tolerance tolerance, ReferenceNoise noise) {
    this.noise = noise;
    this.answers = answers;
    this.tolerance = tolerance;
  }

  /**
   * One compared call.
   *
   * @param input counts from 1, which is the case's own sample; or {@link #DERIVED}
   */
  public record Check(String caseName, int input, boolean afterTiming, Parity.Result result) {
    /** Stands for an input that is derived from a case's, and that the failure itself describes. */
    public static final int DERIVED = 0;

    public Optional<String> failure() {
      if (input == DERIVED) {
        return result.failure();
      }
      String when = afterTiming ? " after timing" : "";
      return result
          .failure()
          .map(why -> "on input %s of case '%s'%s, %s".formatted(input, caseName, when, why));
    }
  }

  /**
   * Makes all of a case's calls before comparing any, each with its own tensors. This also catches
   * a plan whose later calls overwrite earlier outputs, or that holds on to its first input.
   */
  public List<Check> verify(Plan plan, Precision precision) {
    return verify(plan, precision, (_, inputs) -> plan.run(inputs));
  }

  /** Does the same, but has {@code first} make each case's first call, given the case's name. */
  public List<Check> verify(
      Plan plan, Precision precision, BiFunction<String, Map<String, Tensor>, Tensors> first) {
    List<Check> checks = new ArrayList<>();
    for (Answers each : answers) {
      List<Map<String, Tensor>> inputs =
          each.probes().stream().map(probe -> Case.copy(probe.inputs())).toList();
      List<Tensors> outputs = new ArrayList<>();
      try {
        outputs.add(first.apply(each.name(), inputs.getFirst()));
        inputs.stream().skip(1).forEach(given -> outputs.add(plan.run(given)));
        for (int i = 0; i < inputs.size(); i++) {
          Parity.Result result =
              judge(each, each.probes().get(i), inputs.get(i), outputs.get(i), precision);
          checks.add(new Check(each.name(), i + 1, false, result));
        }
      } finally {
        outputs.forEach(Tensors::close);
      }
    }
    return checks;
  }

  /**
   * Checks a plan that has been timed, ending on the first input. Here one set of tensors is
   * refilled between calls, as a server does, which catches a plan that knows inputs by address.
   */
  public List<Check> verifyAgain(Plan plan, Precision precision) {
    List<Check> checks = new ArrayList<>();
    for (Answers each : answers) {
      Map<String, Tensor> inputs = new LinkedHashMap<>();
      for (int i = each.probes().size() - 1; i >= 0; i--) {
        Probe probe = each.probes().get(i);
        probe.inputs().forEach((name, tensor) -> refill(inputs, name, tensor));
        try (Tensors outputs = plan.run(inputs)) {
          checks.add(
              new Check(each.name(), i + 1, true, judge(each, probe, inputs, outputs, precision)));
        }
      }
    }
    return checks;
  }

  private static void refill(Map<String, Tensor> inputs, String name, Tensor values) {
    Tensor held = inputs.get(name);
    if (held == null
        || !held.type().equals(values.type())
        || values.dataType() == DataType.STRING) {
      inputs.put(name, values.copy());
    } else {
      held.data().copyFrom(values.data());
    }
  }

  private Parity.Result judge(
      Answers all, Probe probe, Map<String, Tensor> given, Tensors outputs, Precision precision) {
    Parity.Result result = noise.compare(probe, outputs.asMap(), precision, tolerance);
    if (!result.passed()
        && !Routes.signature(given).equals(Routes.signature(all.probes().getFirst().inputs()))) {
      String where = "which is " + given + ", ";
      return new Parity.Result(result.outputs(), result.failure().map(where::concat));
    }
    return result.passed() && !Parity.identical(probe.inputs(), given)
        ? new Parity.Result(result.outputs(), Optional.of("the plan changed its caller's inputs"))
        : result;
  }
}
