package io.lathe.internal.verify;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.util.TimeLimit;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.RangedCalls;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/** Computes the right answers, once for all candidates. */
public final class Oracle {
  /** A Loop that ends on the sample may not on a guess, which is soon given up. */
  private static final Duration GUESS_LIMIT = Duration.ofSeconds(3);

  private static final int GUESS_SLOWDOWN = 20;

  private Oracle() {}

  /**
   * A case's probes: its sample, then a different input of the same shapes if there is one, then
   * calls from all over its ranges.
   */
  public record Answers(String name, List<Probe> probes) {}

  public static List<Answers> answer(Model model, List<Case> cases) {
    if (isUsers(cases)) {
      return cases.stream()
          .map(each -> new Answers(each.name(), List.of(new Probe(each.sample(), each.expected()))))
          .toList();
    }
    try (Plan reference = Reference.open(model)) {
      List<Answers> answers = new ArrayList<>();
      for (Case each : cases) {
        try {
          answers.add(answer(reference, each));
        } catch (BadInputException e) {
          throw cases.size() == 1
              ? e
              : new BadInputException("in case '" + each.name() + "', " + e.getMessage(), e);
        }
      }
      return answers;
    } catch (UnsupportedModelException e) {
      throw new BadInputException("the reference cannot run the model: " + e.getMessage(), e);
    }
  }

  /** Whether the user's sample outputs are the answers, as ONNX Runtime cannot run the model. */
  public static boolean isUsers(List<Case> cases) {
    return cases.stream().noneMatch(each -> each.expected().isEmpty());
  }

  private static Answers answer(Plan reference, Case each) {
    List<Probe> probes = new ArrayList<>();
    long start = System.nanoTime();
    try {
      probes.add(Probe.of(reference, each.sample()));
    } catch (BadInputException e) {
      if (each.ranged().isPresent()) {
        throw inRange(each.sample(), e);
      }
      if (!each.generated()) {
        throw e;
      }
      throw new BadInputException(
          "the model fails on the inputs that Lathe made up, %s; give its shapes (--shape) or real inputs (--input). %s"
              .formatted(each.sample(), e.getMessage()),
          e);
    }
    TimeLimit.atMost(patience(start), () -> second(reference, each, probes.getFirst()))
        .ifPresent(probes::add);
    for (Map<String, Tensor> call : each.ranged().map(RangedCalls::probes).orElse(List.of())) {
      try {
        probes.add(Probe.of(reference, call));
      } catch (BadInputException e) {
        throw inRange(call, e);
      }
    }
    return new Answers(each.name(), probes);
  }

  private static BadInputException inRange(Map<String, Tensor> call, BadInputException cause) {
    return new BadInputException(
        ("the model fails on %s, which is within the ranges: narrow them, or give a step if it takes"
                + " only multiples of a size, as in 256..1024:32. %s")
            .formatted(call, cause.getMessage()),
        cause);
  }

  /** Returns how long a guess may take, if the sample's call began at {@code start}. */
  static Duration patience(long start) {
    return GUESS_LIMIT.plusNanos(GUESS_SLOWDOWN * (System.nanoTime() - start));
  }

  /** Takes the boldest variant that stays within the model's domain, or else any that runs. */
  private static Optional<Probe> second(Plan reference, Case each, Probe first) {
    Optional<Probe> outsideDomain = Optional.empty();
    for (Supplier<Map<String, Tensor>> variant : each.variants()) {
      Map<String, Tensor> inputs = variant.get();
      if (Parity.identical(inputs, first.inputs())) {
        continue;
      }
      try {
        Probe probe = Probe.of(reference, inputs);
        if (isFinite(probe) || !isFinite(first)) {
          return Optional.of(probe);
        }
        outsideDomain = Optional.of(probe);
      } catch (LatheException _) {
        // The variant is Lathe's guess, so the model's refusal of it is not the user's error.
      }
    }
    return outsideDomain;
  }

  /** Whether no output holds a NaN or an infinity. */
  public static boolean isFinite(Probe probe) {
    return probe.outputs().values().stream()
        .filter(Summary::appliesTo)
        .allMatch(output -> Summary.of(output).finite() == output.shape().size());
  }
}
