package io.lathe.internal.parity;

import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * What a model that arrives quantized is allowed beyond the usual limits. A sum that differs in its
 * last bit can round to the next integer, and each later quantizer turns that step into many, so
 * two right plans need not agree. The optimizer measures by how much.
 *
 * @param moves only those that widen a limit
 * @param saturates whether this CPU's integer kernels get the model wrong. A wider limit could hide
 *     that, so plans on the CPU then have none
 */
public record QuantizedTolerance(List<Move> moves, boolean saturates) {
  public static final QuantizedTolerance NONE = new QuantizedTolerance(List.of(), false);

  /** The share of a precision's usual limit by which the quantizers' inputs are changed. */
  public static final double JITTER = 0.1;

  /** A right plan is one more draw like the few that were measured, and may lie beyond them. */
  public static final double FACTOR = 2;

  /** However sensitive the model, a plan keeps a cosine of about 0.97 with the reference. */
  public static final double CAP = 0.25;

  /** What decides the limits, beside the model, the workload and the machine. */
  public static final String RULE = "jitter " + JITTER + ", factor " + FACTOR + ", cap " + CAP;

  public static final String SATURATION =
      "this CPU's integer kernels saturate on the model's 8-bit weights, which is a fault and not rounding, so its plans keep the usual limits. Use a CPU with VNNI, or quantize the FP32 model again: 'lathe quantize' avoids it";

  /**
   * How far one output of the reference moves from itself.
   *
   * @param half whether under the rounding of TF32 and FP16 plans, and not that of FP32 ones
   * @param peak the largest change of an element, over the output's RMS
   */
  public record Move(String output, boolean half, double relativeL2, double peak) {
    private double usual() {
      return Tolerance.usualLimit(half ? Precision.FP16 : Precision.FP32);
    }

    double l2Limit() {
      return Math.clamp(FACTOR * relativeL2, usual(), CAP);
    }

    /** One value that rounds otherwise is off by a whole step, however small the L2 error is. */
    Tolerance.Allclose elementBound(double rms) {
      double rtol = Tolerance.ELEMENT_FACTOR * usual();
      double share = Math.clamp(FACTOR * peak, rtol, Tolerance.ELEMENT_FACTOR * CAP);
      return new Tolerance.Allclose(rtol, Math.min(share * rms, Double.MAX_VALUE));
    }

    public boolean widens() {
      return FACTOR * relativeL2 > usual() || FACTOR * peak > Tolerance.ELEMENT_FACTOR * usual();
    }
  }

  /** Returns what is left of this for plans on a device. */
  public QuantizedTolerance on(Device device) {
    return saturates && device == Device.CPU ? new QuantizedTolerance(List.of(), true) : this;
  }

  /** Lossy plans have limits of their own, and so no moves. */
  private List<Move> of(Precision precision) {
    return moves.stream()
        .filter(move -> !precision.isLossy() && move.half() == (precision != Precision.FP32))
        .toList();
  }

  Optional<Move> of(String output, Precision precision) {
    return of(precision).stream().filter(move -> move.output().equals(output)).findFirst();
  }

  /** Returns the widest limit on the relative L2 error of any output, if one is widened. */
  public Optional<Double> l2Limit(Precision precision) {
    return of(precision).stream().map(Move::l2Limit).max(Double::compare);
  }

  /** States the limits for plans of these precisions, if any is widened. */
  public Optional<String> describe(List<Precision> precisions) {
    List<String> limits = new ArrayList<>();
    for (Precision precision : precisions.stream().distinct().sorted().toList()) {
      for (Move move : of(precision)) {
        limits.add(
            String.format(
                Locale.ROOT,
                "in %s '%s' moves by %.1e and is held to %.1e",
                precision,
                move.output(),
                move.relativeL2(),
                move.l2Limit()));
      }
    }
    int shown = Math.min(limits.size(), 4);
    return limits.isEmpty()
        ? Optional.empty()
        : Optional.of(
            "the model is quantized, so rounding alone moves the reference's outputs, and their limits are twice that, up to a relative L2 error of %s: %s%s. --rel-l2 sets a limit of your own"
                .formatted(
                    CAP,
                    String.join("; ", limits.subList(0, shown)),
                    shown < limits.size() ? "; and " + (limits.size() - shown) + " more" : ""));
  }
}
