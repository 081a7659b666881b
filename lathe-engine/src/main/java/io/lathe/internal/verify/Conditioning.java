package io.lathe.internal.verify;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.compress.Jitter;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * How far the reference moves on one input under {@link RoundingNoise}. That is measured only once
 * a plan has missed its limit there, and only until the miss is explained.
 */
final class Conditioning {
  /** A tie falls the other way in about every second draw. */
  static final int DRAWS = 12;

  /** A right plan is one more draw, and may lie beyond those that were made. */
  static final double FACTOR = 3;

  private final OnnxModel model;
  private final Probe probe;
  private final Precision precision;
  private final Map<String, Parity.Output> furthest = new HashMap<>();

  /** Whether a draw has changed a shape, or made the model fail. */
  private boolean chaotic;

  private boolean exhausted;

  Conditioning(OnnxModel model, Probe probe, Precision precision) {
    this.model = model;
    this.probe = probe;
    this.precision = precision;
  }

  /** Whether rounding alone could take a plan this far from the reference. */
  boolean explains(Parity.Result miss) {
    if (!covers(miss) && !exhausted) {
      OnnxModel noisy = RoundingNoise.addTo(model, precision);
      // The sum inside a quantized operator is no value, so its noise goes on the scale.
      Optional<Jitter> jitter = Jitter.of(noisy);
      try (Plan plan = Reference.open(Model.of(jitter.map(Jitter::model).orElse(noisy)))) {
        for (int draw = 0; draw < DRAWS && !covers(miss); draw++) {
          Map<String, Tensor> inputs = new LinkedHashMap<>(probe.inputs());
          float amount = (float) RoundingNoise.amount(precision) * (draw % 2 == 0 ? 1 : -1);
          jitter.ifPresent(each -> inputs.put(each.amount(), Tensor.of(Shape.of(), amount)));
          draw(plan, inputs);
        }
      } catch (BadInputException | UnsupportedModelException _) {
        // What cannot be measured is not granted.
      }
      exhausted = !covers(miss);
    }
    return covers(miss);
  }

  private void draw(Plan plan, Map<String, Tensor> inputs) {
    try (Tensors outputs = plan.run(inputs)) {
      Map<String, Tensor> compared = new LinkedHashMap<>(outputs.asMap());
      compared.keySet().retainAll(probe.outputs().keySet());
      Parity.Result moved = Parity.compare(probe.outputs(), compared, precision);
      chaotic |= moved.outputs().size() < probe.outputs().size();
      moved.outputs().forEach(each -> furthest.merge(each.name(), each, Conditioning::further));
    } catch (BadInputException _) {
      chaotic = true;
    }
  }

  private static Parity.Output further(Parity.Output a, Parity.Output b) {
    return new Parity.Output(
        a.name(),
        Math.max(a.relativeL2(), b.relativeL2()),
        Math.max(a.maxAbsError(), b.maxAbsError()),
        Math.max(a.outliers(), b.outliers()),
        null);
  }

  private boolean covers(Parity.Result miss) {
    return chaotic
        || (miss.outputs().size() == probe.outputs().size()
            && miss.outputs().stream().allMatch(each -> each.failure() == null || covers(each)));
  }

  private boolean covers(Parity.Output miss) {
    Parity.Output moved = furthest.get(miss.name());
    if (moved == null) {
      return false;
    }
    if (!Objects.requireNonNull(probe.outputs().get(miss.name())).dataType().isFloat()) {
      return moved.outliers() > 0 && (double) miss.outliers() <= FACTOR * (double) moved.outliers();
    }
    return miss.relativeL2() / FACTOR <= moved.relativeL2()
        && (miss.outliers() == 0 || miss.maxAbsError() / FACTOR <= moved.maxAbsError());
  }
}
