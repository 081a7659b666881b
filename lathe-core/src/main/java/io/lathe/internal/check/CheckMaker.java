package io.lathe.internal.check;

import io.lathe.internal.check.ReferenceRuntime.Jittered;
import io.lathe.internal.guard.Loops;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Summary;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.internal.util.TimeLimit;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Finds seeded inputs that suit a model, the right answers to them, and fair limits. A limit is the
 * usual one, or twice the distance between answers that are all right, if that is more.
 */
public final class CheckMaker implements AutoCloseable {
  /** A Loop that ends on the user's values may never end on seeded ones. */
  private static final Duration LOOP_LIMIT = Duration.ofSeconds(10);

  private final Model model;
  private final Tolerance tolerance;
  private final Map<String, InputRole> roles;
  private final boolean opaque;
  private final boolean loops;
  private final Optional<ReferenceRuntime> runtime;

  private @Nullable Plan reference;
  private @Nullable Plan jittered;

  /** The expectations for one choice of inputs, as they stand. */
  private static final class Draft {
    private final SeededCall call;
    private final Map<String, Tensor> inputs;
    private final Map<String, Expectation> kept = new LinkedHashMap<>();
    private final List<String> all = new ArrayList<>();
    private final List<String> varied = new ArrayList<>();
    private boolean finite = true;
    private boolean quantized;

    Draft(SeededCall call, Plan source, Precision precision, Tolerance tolerance) {
      this.call = call;
      this.inputs = call.make();
      Probe.of(source, inputs)
          .outputs()
          .forEach((name, output) -> add(name, output, precision, tolerance));
    }

    private void add(String name, Tensor output, Precision precision, Tolerance tolerance) {
      all.add(name);
      kept.put(name, Expectation.of(name, output, precision, tolerance));
      long size = output.shape().size();
      if (Summary.appliesTo(output)) {
        Summary summary = Summary.of(output);
        finite &= summary.finite() == size;
        if (summary.min() < summary.max() || (size == 1 && summary.rms() > 0)) {
          varied.add(name);
        }
      } else if (size > 0) {
        varied.add(name);
      }
    }

    /** Widens the limits for another right answer, and drops the outputs on which it disagrees. */
    void allow(Map<String, OutputSketch> other) {
      for (String name : all) {
        kept.computeIfPresent(name, (_, each) -> each.allowing(other.get(name)).orElse(null));
      }
    }

    boolean isIdeal() {
      return finite && kept.size() == all.size() && !varied.isEmpty();
    }

    /** Counts an output that is compared, and more so if it would show a fault. */
    long worth() {
      return kept.size() + varied.stream().filter(kept::containsKey).count() * (finite ? 2 : 1);
    }
  }

  public CheckMaker(Model model, Tolerance tolerance) {
    this.model = model;
    this.tolerance = tolerance;
    this.roles = Roles.of(model.onnx().graph());
    this.opaque = CustomOperator.anyIn(model.onnx());
    this.loops = Loops.anyIn(model.onnx());
    this.runtime = opaque ? Optional.empty() : ReferenceRuntime.installed();
  }

  /**
   * Makes the check of a plan that has been verified on this machine.
   *
   * @param calls the exact types of each kind of call, with the precision in which it runs
   */
  public SeededCheck of(Plan verified, Map<Map<String, TensorType>, Precision> calls) {
    List<SeededCheck.Call> made = new ArrayList<>();
    List<String> gaps = new ArrayList<>();
    calls.forEach(
        (types, precision) ->
            best(types, call -> draft(call, verified, precision), gaps).ifPresent(made::add));
    return new SeededCheck(made, gaps);
  }

  private Draft draft(SeededCall call, Plan verified, Precision precision) {
    if (precision.isLossy()) {
      return lossyDraft(call, verified);
    }
    Draft draft = new Draft(call, hasReference() ? reference() : verified, precision, tolerance);
    draft.allow(sketch(verified, draft.inputs));
    allowRounding(draft, verified, precision);
    return draft;
  }

  /**
   * Seeded values may lie outside a lossy plan's calibration, so it is held to its own answers. On
   * another machine it rounds otherwise, but by no more than it is off the reference here.
   */
  private Draft lossyDraft(SeededCall call, Plan verified) {
    Tolerance usual =
        new Tolerance(OptionalDouble.empty(), Optional.empty(), tolerance.mismatchShare());
    Draft draft = new Draft(call, verified, Precision.FP16, usual);
    allowNudges(draft, verified, Precision.FP16);
    Map<String, OutputSketch> exact = hasReference() ? sketch(reference(), draft.inputs) : Map.of();
    draft.kept.replaceAll(
        (name, each) ->
            each.allowing(exact.get(name)).orElseGet(() -> each.atLeast(QuantizedTolerance.CAP)));
    return draft;
  }

  /**
   * Makes a call with the reference's answers, for a plan that has no say in its limits.
   *
   * @param measure whether to spend further calls on finding how far rounding moves the answers
   */
  Optional<SeededCheck.Call> ofReference(
      Map<String, TensorType> types, Precision precision, boolean measure, List<String> gaps) {
    return best(
        types,
        call -> {
          Draft draft = new Draft(call, reference(), precision, tolerance);
          if (measure) {
            allowRounding(draft, reference(), precision);
          }
          return draft;
        },
        gaps);
  }

  boolean hasReference() {
    return runtime.isPresent();
  }

  private Optional<SeededCheck.Call> best(
      Map<String, TensorType> types, Function<SeededCall, Draft> drafter, List<String> gaps) {
    List<Draft> drafts = new ArrayList<>();
    String why = "no values of these types can be made up";
    for (SeededCall call : SeededCall.choices(types, roles, opaque)) {
      try {
        drafts.add(
            loops ? TimeLimit.atMost(LOOP_LIMIT, () -> drafter.apply(call)) : drafter.apply(call));
        if (drafts.getLast().isIdeal()) {
          break;
        }
      } catch (RuntimeException e) {
        if (Thread.currentThread().isInterrupted()) {
          throw e;
        }
        why = "the model takes none of the seeded values (" + e.getMessage() + ")";
      }
    }
    Optional<Draft> best = drafts.stream().max(Comparator.comparingLong(Draft::worth));
    String subject = "on " + SeededCall.describe(types) + ", ";
    if (best.isEmpty()) {
      gaps.add(subject + why);
    }
    for (String name : best.map(draft -> draft.all).orElse(List.of())) {
      if (!best.get().kept.containsKey(name)) {
        gaps.add(subject + "rounding alone changes output '" + name + "' beyond comparing");
      }
    }
    return best.filter(draft -> !draft.kept.isEmpty())
        .map(
            draft ->
                new SeededCheck.Call(
                    draft.call, draft.quantized, List.copyOf(draft.kept.values())));
  }

  private void allowRounding(Draft draft, Plan plan, Precision precision) {
    allowNudges(draft, plan, precision);
    Optional<Jittered> jitter = runtime.flatMap(each -> each.jitter(model));
    if (jitter.isPresent()) {
      draft.quantized = !precision.isLossy();
      jittered = jittered == null ? runtime.orElseThrow().open(jitter.get().model()) : jittered;
      for (double share : shares(precision)) {
        Map<String, Tensor> inputs = new HashMap<>(draft.inputs);
        inputs.put(jitter.get().amount(), Tensor.of(Shape.of(), (float) share));
        draft.allow(sketch(jittered, inputs));
      }
    }
  }

  private static void allowNudges(Draft draft, Plan plan, Precision precision) {
    if (draft.call.canBeNudged()) {
      for (double share : shares(precision)) {
        draft.allow(sketch(plan, draft.call.nudge(draft.inputs, share)));
      }
    }
  }

  private static List<Double> shares(Precision precision) {
    double share = QuantizedTolerance.JITTER * Tolerance.usualLimit(precision);
    return List.of(share, -share);
  }

  private static Map<String, OutputSketch> sketch(Plan plan, Map<String, Tensor> inputs) {
    try (Tensors outputs = plan.run(inputs)) {
      Map<String, OutputSketch> sketches = new HashMap<>();
      outputs.asMap().forEach((name, output) -> sketches.put(name, OutputSketch.of(output)));
      return sketches;
    }
  }

  private Plan reference() {
    reference = reference == null ? runtime.orElseThrow().open(model) : reference;
    return reference;
  }

  @Override
  public void close() {
    Optional.ofNullable(reference).ifPresent(Plan::close);
    Optional.ofNullable(jittered).ifPresent(Plan::close);
  }
}
