package io.lathe.internal.verify;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.compress.Jitter;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.noise.RandomOutputs;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.Fill;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.MemorySegment;
import java.util.DoubleSummaryStatistics;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * Excuses a plan on those elements at which the reference is itself rounding noise, such as a
 * sigmoid near zero or a tie in a TopK. They are the ones that leave FP32's tolerance when only the
 * last bits of the reference's values change. All other elements keep the usual rule, and a plan's
 * own precision gains it nothing.
 */
public final class ReferenceNoise {
  /** Two sums of the same floats in different orders are about so far apart. */
  private static final double RELATIVE = 1e-6;

  /** A sigmoid or a tanh is accurate to the last bits of 1. */
  private static final double ABSOLUTE = 2e-7;

  /** A tie falls the other way in only some draws, while any other noise shows in each. */
  private static final Set<String> CHOICES =
      Set.of("ArgMax", "ArgMin", "Hardmax", "NonMaxSuppression", "TopK");

  private static final int FEW_DRAWS = 3;

  /** A right plan is one more draw, so as a whole it is at most so many times as far off. */
  private static final double TOGETHER = 2;

  /** Among millions of elements, one moves so many times less than it might in a few draws. */
  private static final double LUCK = 300;

  private final OnnxModel model;
  private final IdentityHashMap<Probe, Map<String, Spread>> measured = new IdentityHashMap<>();
  private final Set<String> excused = new TreeSet<>();

  public ReferenceNoise(OnnxModel model) {
    this.model = model;
  }

  /** Says which outputs a plan has passed on only by this, if there are any. */
  public synchronized Optional<String> describe() {
    return Optional.of(excused)
        .filter(names -> !names.isEmpty())
        .map(
            names ->
                "the reference is rounding noise at some elements of '%s', so plans were held there only to how far that noise reaches"
                    .formatted(String.join("' and '", names)));
  }

  /** Compares as {@link Parity} does. The reference runs again only if that fails. */
  public Parity.Result compare(
      Probe probe, Map<String, Tensor> actual, Precision precision, Tolerance tolerance) {
    Parity.Result plain = Parity.compare(probe.outputs(), actual, precision, tolerance);
    boolean comparable = plain.outputs().size() == probe.outputs().size();
    if (plain.passed() || !comparable || precision.isLossy() || tolerance.isUsers()) {
      return plain;
    }
    synchronized (this) {
      Map<String, Spread> spreads = measured.computeIfAbsent(probe, this::measure);
      List<String> failed =
          plain.outputs().stream()
              .filter(each -> each.failure() != null)
              .map(Parity.Output::name)
              .toList();
      Map<String, Tensor> mended = new LinkedHashMap<>(actual);
      for (String name : failed) {
        Optional.ofNullable(spreads.get(name))
            .ifPresent(spread -> mended.computeIfPresent(name, (_, got) -> spread.excuse(got)));
      }
      if (!Parity.compare(probe.outputs(), mended, precision, tolerance).passed()) {
        return plain;
      }
      excused.addAll(failed);
      return new Parity.Result(
          plain.outputs().stream()
              .map(
                  all ->
                      new Parity.Output(
                          all.name(), all.relativeL2(), all.maxAbsError(), all.outliers(), null))
              .toList(),
          Optional.empty());
    }
  }

  /** A quantized model has a rule of its own, and a random one would pass for noise throughout. */
  private Map<String, Spread> measure(Probe probe) {
    if (Jitter.of(model).isPresent()
        || !RandomOutputs.randomOutputs(model.graph()).isEmpty()
        || CustomOperator.anyIn(model)) {
      return Map.of();
    }
    boolean chooses = Subgraphs.anyNode(model.graph(), node -> CHOICES.contains(node.op()));
    Map<String, Spread> spreads = new HashMap<>();
    try (Plan plan = Reference.open(Model.of(RoundingNoise.addTo(model, RELATIVE, ABSOLUTE)))) {
      for (int draw = 0; draw < (chooses ? Conditioning.DRAWS : FEW_DRAWS); draw++) {
        try (Tensors outputs = plan.run(probe.inputs())) {
          probe
              .outputs()
              .forEach(
                  (name, want) -> {
                    Tensor moved = outputs.asMap().get(name);
                    if (moved != null
                        && moved.type().equals(want.type())
                        && Spread.appliesTo(want)) {
                      spreads.computeIfAbsent(name, _ -> new Spread(want)).add(moved);
                    }
                  });
        }
      }
    } catch (BadInputException | UnsupportedModelException _) {
      // What cannot be measured is not granted.
      return Map.of();
    }
    return spreads;
  }

  /** Which elements of one output are noise, and how far they have moved. */
  private static final class Spread {
    private final Tensor reference;
    private final double share;
    private final double rms;

    /** The furthest move of each element that is noise, and 0 for the others. */
    private final float[] moves;

    private final DoubleSummaryStatistics seen = new DoubleSummaryStatistics();
    private double reach;

    /** The largest sum of {@link #weight} over the elements in one draw. */
    private double total;

    Spread(Tensor reference) {
      this.reference = reference;
      this.moves = new float[(int) reference.shape().size()];
      boolean real = reference.dataType().isFloat();
      this.share =
          real
              ? Tolerance.usualLimit(Parity.precisionOf(reference.dataType(), Precision.FP32)) / 2
              : 0;
      this.rms = real ? Summary.of(reference).rms() : 0;
    }

    static boolean appliesTo(Tensor output) {
      return output.dataType().bits() >= Byte.SIZE
          && (output.dataType().isFloat() || Fill.isInteger(output.dataType()))
          && output.shape().size() <= Integer.MAX_VALUE;
    }

    /** Floats count by the square of a difference, and integers by whether there is one. */
    private double weight(double difference) {
      return reference.dataType().isFloat()
          ? difference * difference
          : Math.abs(Math.signum(difference));
    }

    void add(Tensor moved) {
      double sum = 0;
      for (int i = 0; i < moves.length; i++) {
        double want = reference.getDouble(i);
        double move = Math.abs(moved.getDouble(i) - want);
        if (Double.isFinite(move) && move > share * (Math.abs(want) + rms)) {
          moves[i] = Math.max(moves[i], (float) move);
          reach = Math.max(reach, move);
          seen.accept(want);
          seen.accept(moved.getDouble(i));
          sum += weight(move);
        }
      }
      total = Math.max(total, sum);
    }

    /**
     * Returns a plan's output with the reference's value wherever noise explains the difference.
     */
    Tensor excuse(Tensor actual) {
      int[] explained =
          IntStream.range(0, moves.length)
              .filter(i -> moves[i] > 0 && explains(i, actual.getDouble(i)))
              .toArray();
      double sum =
          IntStream.of(explained)
              .mapToDouble(i -> weight(actual.getDouble(i) - reference.getDouble(i)))
              .sum();
      if (sum > TOGETHER * TOGETHER * total) {
        return actual;
      }
      Tensor mended = actual.copy();
      long bytes = reference.dataType().byteSize(1);
      for (int i : explained) {
        MemorySegment.copy(reference.data(), i * bytes, mended.data(), i * bytes, bytes);
      }
      return mended;
    }

    private boolean explains(int index, double got) {
      return reference.dataType().isFloat()
          ? Math.abs(got - reference.getDouble(index))
              <= Math.min(Conditioning.FACTOR * reach, LUCK * moves[index])
          : got >= seen.getMin() && got <= seen.getMax();
    }
  }
}
