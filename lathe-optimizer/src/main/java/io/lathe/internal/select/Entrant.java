package io.lathe.internal.select;

import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.measure.LocalMeter;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.worker.RemoteCandidate;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * One provider's way through the pipeline. Whatever it throws ends here, and costs only its row.
 */
final class Entrant implements Race.Runner {
  private static final System.Logger LOG = System.getLogger(Entrant.class.getName());

  private final Provider provider;
  private final List<Verifier.Check> checks = new ArrayList<>();
  private Status status = Status.VALID;
  private @Nullable String reason;
  private @Nullable Candidate candidate;
  private @Nullable Plan plan;
  private @Nullable Meter meter;
  private @Nullable Timings timings;
  private @Nullable Double buildSeconds;
  private @Nullable Long deviceBytes;
  private Map<String, String> configuration = Map.of();
  private List<Placement> placements = List.of();

  /** Enters a provider, which is out at once if it is not available. */
  Entrant(Provider provider) {
    this.provider = provider;
    attempt(provider::checkAvailable);
  }

  /** Runs a provider's code, and returns what it threw. */
  static Optional<Throwable> guard(Runnable work) {
    try {
      work.run();
      return Optional.empty();
    } catch (Exception | LinkageError | AssertionError | VirtualMachineError e) {
      LOG.log(System.Logger.Level.DEBUG, "Lathe went on after this failure", e);
      return Optional.of(e);
    }
  }

  /** Words a failure for the user; only Lathe's own messages are complete without their class. */
  static String describe(Throwable failure) {
    String message = failure.getMessage();
    return failure instanceof LatheException && message != null ? message : failure.toString();
  }

  Provider provider() {
    return provider;
  }

  String name() {
    return provider.name();
  }

  /** Whether nothing has counted against this provider so far. */
  boolean isValid() {
    return status == Status.VALID;
  }

  /** Returns why this provider is out. */
  String reason() {
    return Objects.requireNonNull(reason);
  }

  /** Returns the name, the status and the reason of a provider that is out. */
  String verdict() {
    return name() + " " + status.phrase() + ": " + reason();
  }

  Candidate candidate() {
    return Objects.requireNonNull(candidate);
  }

  Timings timings() {
    return Objects.requireNonNull(timings);
  }

  void timed(Timings measured) {
    timings = measured;
  }

  void build(BuildRequest request, Clock clock) {
    long start = clock.nanos();
    var metering = LocalMeter.start(clock);
    attempt(
        () -> {
          Candidate built = Objects.requireNonNull(provider.build(request), "it built nothing");
          candidate = built;
          plan = built.plan();
          meter = metering.apply(plan);
          configuration = new LinkedHashMap<>(built.configuration());
          placements = List.copyOf(built.placements());
        });
    buildSeconds = (clock.nanos() - start) / 1e9;
  }

  /**
   * Moves a winner from its worker into this process, and returns whether there was one to move. It
   * is then another plan, which has to be verified.
   */
  boolean bringHome() {
    if (!(candidate instanceof RemoteCandidate remote)) {
      return false;
    }
    attempt(
        () -> {
          Candidate home = remote.bringHome();
          candidate = home;
          plan = home.plan();
          meter = LocalMeter.start(Clock.SYSTEM).apply(home.plan());
        });
    return true;
  }

  /** Makes one of the verifier's two checks, and rejects the plan if it fails. */
  void verify(BiFunction<Plan, Precision, List<Verifier.Check>> verification) {
    attempt(
        () -> {
          List<Verifier.Check> made =
              verification.apply(Objects.requireNonNull(plan), provider.precision());
          checks.removeIf(Verifier.Check::afterTiming);
          checks.addAll(made);
          if (plan instanceof DevicePlan onDevice) {
            deviceBytes = onDevice.deviceBytes();
          }
          made.stream()
              .flatMap(check -> check.failure().stream())
              .findFirst()
              .ifPresent(failure -> drop(Status.REJECTED, failure));
        });
  }

  @Override
  public Optional<Double> call(Map<String, Tensor> inputs) {
    List<Double> millis = new ArrayList<>();
    attempt(() -> millis.addAll(Objects.requireNonNull(meter).time(inputs, new Meter.Block(0, 1))));
    return millis.stream().findFirst();
  }

  void close() {
    Plan open = plan;
    plan = null;
    if (open != null) {
      // A loser that cannot even close has nothing left to spoil.
      guard(open::close);
    }
  }

  Report.Row row(Optional<Entrant> baseline) {
    Timings valid = isValid() ? timings : null;
    return new Report.Row(
        name(),
        status,
        reason,
        Report.label(provider.device()),
        Report.label(provider.precision()),
        valid == null ? null : valid.latency(),
        null,
        null,
        null,
        false,
        valid == null ? null : baseline.map(b -> valid.over(b.timings()).median()).orElse(null),
        null,
        valid == null
            ? List.of()
            : valid.cases().stream()
                .map(
                    s ->
                        new Report.Samples(
                            s.name(),
                            s.samples(),
                            null,
                            null,
                            null,
                            null,
                            null,
                            null,
                            null,
                            null,
                            null,
                            List.of(),
                            null))
                .toList(),
        checks.stream().map(Report.Check::of).toList(),
        buildSeconds,
        null,
        null,
        null,
        null,
        deviceBytes,
        null,
        List.of(),
        List.of(),
        configuration,
        placements.stream().map(Report.Step::of).toList());
  }

  private void attempt(Runnable work) {
    if (isValid()) {
      guard(work)
          .ifPresent(
              failure ->
                  drop(
                      failure instanceof UnavailableException ? Status.UNAVAILABLE : Status.FAILED,
                      describe(failure)));
    }
  }

  private void drop(Status outcome, String why) {
    status = outcome;
    reason = why;
    close();
  }
}
