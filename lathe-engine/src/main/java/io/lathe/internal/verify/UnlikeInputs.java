package io.lathe.internal.verify;

import io.lathe.error.LatheException;
import io.lathe.internal.guard.Loops;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.pack.TokenMask;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.util.TimeLimit;
import io.lathe.internal.verify.Oracle.Answers;
import io.lathe.internal.workload.OtherSizes;
import io.lathe.internal.workload.OtherValues;
import io.lathe.internal.workload.Variation;
import io.lathe.internal.workload.Variation.Kind;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * Inputs that are unlike a workload's in one respect each, with the reference's answers to them.
 *
 * @param source the case that they are derived from
 * @param base the call whose values were varied: that case's sample, or a smaller one
 * @param probes only those that the reference accepts, and answers with finite values
 */
public record UnlikeInputs(Answers source, Probe base, Map<Kind, Probe> probes) {
  /** A model with more weights, or a call with more elements, is worth running at a small size. */
  private static final long LIGHT = 1 << 20;

  /**
   * With more elements than this, and no smaller call, only two variations are worth their time.
   */
  private static final long HEAVY = 1 << 22;

  /** Returns none, for a model that only its user can run. */
  public static UnlikeInputs none(List<Answers> answers) {
    return new UnlikeInputs(answers.getFirst(), answers.getFirst().probes().getFirst(), Map.of());
  }

  public static UnlikeInputs of(Model model, List<Answers> answers) {
    return of(model, answers, Optional.empty());
  }

  /** If plans may pack the model by a mask, one input has a ragged one that they do pack. */
  public static UnlikeInputs of(Model model, List<Answers> answers, Optional<TokenMask> mask) {
    Answers source =
        answers.stream()
            .min(
                Comparator.comparing((Answers each) -> isEmpty(each.probes().getFirst()))
                    .thenComparingLong(each -> size(each.probes().getFirst().inputs().values())))
            .orElseThrow();
    Probe sample = source.probes().getFirst();
    try (Plan reference = Reference.open(model)) {
      if (!Loops.anyIn(model.onnx())) {
        return of(model, source, mask, reference);
      }
      long start = System.nanoTime();
      reference.run(sample.inputs()).close();
      return TimeLimit.atMost(Oracle.patience(start), () -> of(model, source, mask, reference));
    }
  }

  private static UnlikeInputs of(
      Model model, Answers source, Optional<TokenMask> mask, Plan reference) {
    Probe sample = source.probes().getFirst();
    OtherValues values = new OtherValues(model.onnx().graph());
    Map<Kind, Probe> probes = new EnumMap<>(Kind.class);
    for (Variation each : new OtherSizes(model.onnx(), values, sample.inputs()).variations()) {
      answer(reference, each, sample).ifPresent(probe -> probes.put(each.kind(), probe));
    }
    // The sample's own shapes are the best to vary values at, as they have code of their own.
    long elements = size(sample.inputs().values());
    Probe odd = probes.getOrDefault(Kind.ODD_SIZES, sample);
    boolean light = elements + size(model.onnx().graph().initializers().values()) <= LIGHT;
    Probe base = elements > 0 && (light || elements <= size(odd.inputs().values())) ? sample : odd;
    for (Variation each : values.of(base.inputs())) {
      if (size(base.inputs().values()) <= HEAVY || each.kind().compareTo(Kind.SIGNS) <= 0) {
        answer(reference, each, base).ifPresent(probe -> probes.put(each.kind(), probe));
      }
    }
    mask.flatMap(each -> answer(reference, ragged(each, odd.inputs()), odd))
        .ifPresent(probe -> probes.put(Kind.RAGGED, probe));
    return new UnlikeInputs(source, base, probes);
  }

  private static Variation ragged(TokenMask mask, Map<String, Tensor> call) {
    Map<String, Tensor> ragged = new LinkedHashMap<>(call);
    ragged.computeIfPresent(mask.input(), (_, own) -> mask.ragged(own.dataType(), own.shape()));
    return new Variation(Kind.RAGGED, List.of(() -> ragged));
  }

  private static Optional<Probe> answer(Plan reference, Variation variation, Probe from) {
    for (Supplier<Map<String, Tensor>> attempt : variation.attempts()) {
      Map<String, Tensor> inputs = attempt.get();
      if (!Parity.identical(inputs, from.inputs())) {
        try {
          Probe probe = Probe.of(reference, inputs);
          if ((Oracle.isFinite(probe) || !Oracle.isFinite(from))
              && (!isEmpty(probe) || isEmpty(from))) {
            return Optional.of(probe);
          }
        } catch (LatheException e) {
          // The input is Lathe's guess, so the model's refusal of it is not the user's error.
          if (Thread.currentThread().isInterrupted()) {
            throw e;
          }
        }
      }
    }
    return Optional.empty();
  }

  private static boolean isEmpty(Probe probe) {
    return size(probe.outputs().values()) == 0;
  }

  private static long size(Collection<Tensor> tensors) {
    return tensors.stream().mapToLong(tensor -> tensor.shape().size()).sum();
  }

  /** Returns what follows "an input with", which names its shapes if they are new. */
  public String describe(Kind kind) {
    List<String> shapes = new ArrayList<>();
    Optional.ofNullable(probes.get(kind))
        .filter(_ -> kind.changesShapes())
        .ifPresent(probe -> probe.inputs().values().forEach(t -> shapes.add(t.shape().toString())));
    return shapes.isEmpty()
        ? kind.phrase()
        : kind.phrase() + " " + String.join(" and ", shapes.stream().distinct().limit(2).toList());
  }
}
