package io.lathe.internal.verify;

import io.lathe.internal.onnx.Container;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.verify.Oracle.Answers;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** Finds where the reference's answers are too poor for parity to show a fault. */
public final class BlindSpots {
  private static final String NO_SECOND_INPUT =
      "no second valid input could be derived, so the check used one only";

  private BlindSpots() {}

  /** Does what {@link #of} does for a case that has the user's outputs, and so no second input. */
  public static List<String> ofSample(Answers answers, Precision precision, Tolerance tolerance) {
    return of(answers, precision, tolerance).stream()
        .filter(each -> !each.equals(NO_SECOND_INPUT))
        .toList();
  }

  /** Returns a warning for each, given the loosest precision among the candidates. */
  public static List<String> of(Answers answers, Precision precision, Tolerance tolerance) {
    List<String> warnings = new ArrayList<>();
    List<Probe> probes = answers.probes();
    if (probes.size() < 2) {
      warnings.add(NO_SECOND_INPUT);
    }
    for (Map.Entry<String, Tensor> entry : probes.getFirst().outputs().entrySet()) {
      Tensor output = entry.getValue();
      // The length of a sequence may depend on the input.
      Tensor second = probes.get(Math.min(probes.size() - 1, 1)).outputs().get(entry.getKey());
      String subject = "the reference's output '" + entry.getKey() + "' ";
      long size = output.shape().size();
      if (size == 0) {
        warnings.add(subject + "is empty, so only its type and shape were checked");
        continue;
      }
      if (Summary.appliesTo(output)) {
        Summary summary = Summary.of(output);
        Tensor zeros = Tensor.zeros(output.dataType(), output.shape());
        if (summary.finite() < size) {
          warnings.add(
              subject
                  + "is NaN or infinite in %s of %s elements"
                      .formatted(size - summary.finite(), size));
        } else if (size > 1 && summary.min() == summary.max()) {
          warnings.add(subject + "is constant: every element is " + (float) summary.min());
        } else if (tolerance.allclose().isPresent()
            && passes(entry.getKey(), output, zeros, precision, tolerance)) {
          warnings.add(subject + "is so small that all zeros would pass this tolerance");
        }
      }
      if (probes.size() < 2 || second == null || entry.getKey().endsWith(Container.KEYS)) {
        continue;
      }
      if (Parity.identical(output, second)) {
        warnings.add(subject + "does not depend on the input: two different ones gave the same");
      } else if (passes(entry.getKey(), second, output, precision, tolerance)) {
        warnings.add(
            subject
                + "hardly depends on the input: a plan that ignored it could pass at the tolerance"
                + " for "
                + precision);
      }
    }
    return warnings;
  }

  private static boolean passes(
      String name, Tensor reference, Tensor other, Precision precision, Tolerance tolerance) {
    return reference.type().equals(other.type())
        && Parity.compare(name, reference, other, precision, tolerance).failure() == null;
  }
}
