package io.lathe.internal.verify;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.compress.Jitter;
import io.lathe.internal.ort.ByteProducts;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.QuantizedTolerance.Move;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.verify.Oracle.Answers;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Measures how far a quantized model's reference is from itself when it rounds a bit otherwise. */
public final class SelfDistance {
  private SelfDistance() {}

  /** Runs nothing for a float model, or if the user has set the limits. No plan has a say in it. */
  public static QuantizedTolerance measure(
      Model model, List<Answers> answers, Tolerance tolerance) {
    Optional<Jitter> jitter = tolerance.isUsers() ? Optional.empty() : Jitter.of(model.onnx());
    if (jitter.isEmpty()) {
      return QuantizedTolerance.NONE;
    }
    List<Probe> probes = answers.stream().flatMap(each -> each.probes().stream()).toList();
    List<Move> moves = new ArrayList<>();
    try (Plan plan = Reference.open(Model.of(jitter.get().model()))) {
      for (Precision precision : List.of(Precision.FP32, Precision.FP16)) {
        moves.addAll(moves(plan, jitter.get().amount(), probes, precision));
      }
      moves.removeIf(move -> !move.widens());
      List<Map<String, Tensor>> calls = probes.stream().map(Probe::inputs).toList();
      return moves.isEmpty()
          ? QuantizedTolerance.NONE
          : new QuantizedTolerance(moves, ByteProducts.saturate(model, calls));
    } catch (BadInputException | UnsupportedModelException _) {
      // What cannot be measured is not granted.
      return QuantizedTolerance.NONE;
    }
  }

  private static Collection<Move> moves(
      Plan jittered, String amount, List<Probe> probes, Precision precision) {
    float size = (float) (QuantizedTolerance.JITTER * Tolerance.usualLimit(precision));
    Map<String, Move> worst = new LinkedHashMap<>();
    for (Probe probe : probes) {
      for (float signed : new float[] {size, -size}) {
        Map<String, Tensor> inputs = new LinkedHashMap<>(probe.inputs());
        inputs.put(amount, Tensor.of(Shape.of(), signed));
        try (Tensors outputs = jittered.run(inputs)) {
          probe
              .outputs()
              .forEach(
                  (name, want) ->
                      move(name, want, outputs.asMap().get(name), precision)
                          .ifPresent(move -> worst.merge(name, move, SelfDistance::larger)));
        }
      }
    }
    return worst.values();
  }

  /** A change of shape, or to a NaN, has no size and excuses nothing. */
  private static Optional<Move> move(
      String name, Tensor want, @Nullable Tensor got, Precision precision) {
    if (got == null || !Summary.appliesTo(want) || !got.type().equals(want.type())) {
      return Optional.empty();
    }
    Parity.Output error = Parity.compare(name, want, got, precision, Tolerance.DEFAULT);
    double peak = error.maxAbsError() / Summary.of(want).rms();
    return error.relativeL2() < Double.MAX_VALUE && Double.isFinite(peak)
        ? Optional.of(new Move(name, precision != Precision.FP32, error.relativeL2(), peak))
        : Optional.empty();
  }

  private static Move larger(Move a, Move b) {
    return new Move(
        a.output(),
        a.half(),
        Math.max(a.relativeL2(), b.relativeL2()),
        Math.max(a.peak(), b.peak()));
  }
}
