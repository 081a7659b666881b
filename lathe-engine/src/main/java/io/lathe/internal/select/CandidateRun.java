package io.lathe.internal.select;

import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.measure.LocalMeter;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.measure.Race;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.worker.RemoteCandidate;
import io.lathe.plan.Candidate;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * One provider's way through the pipeline. Whatever it throws ends here, and costs only its row.
 */
final class CandidateRun implements Race.Runner {
  private static final System.Logger LOG = System.getLogger(CandidateRun.class.getName());

  private final Provider provider;
  private final List<Verifier.Check> checks = new ArrayList<>();
  private final Map<String, SetupCosts.FirstCall> firstCalls = new LinkedHashMap<>();
  private Status status = Status.VALID;
  private @Nullable String reason;
  private @Nullable Routing routing;
  private @Nullable Candidate candidate;
  private @Nullable Plan plan;
  private @Nullable Meter meter;
  private @Nullable Double setupSeconds;
  private @Nullable Memory memory;
  private Map<String, String> configuration = Map.of();
  private List<Placement> placements = List.of();

  /** The case of the call in progress, which stays set if that call throws. */
  private @Nullable String calling;

  /** Enters a provider, which is out at once if it is not available. */
  CandidateRun(Provider provider) {
    this.provider = provider;
    attempt(provider::checkAvailable);
  }

  /** Enters a routing plan. Its members' plans stay theirs to close. */
  static CandidateRun of(Routing routing) {
    CandidateRun candidateRun =
        new CandidateRun(
            new RoutingProvider(routing.members().stream().map(CandidateRun::provider).toList()));
    candidateRun.routing = routing;
    candidateRun.firstCalls.putAll(routing.firstCalls());
    candidateRun.attempt(() -> candidateRun.adopt(routing.candidate(), _ -> routing));
    return candidateRun;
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

  boolean isBaseline() {
    return provider.isBaseline() || provider.role() instanceof ProviderRole.Reserve;
  }

  Status status() {
    return status;
  }

  /** Whether this provider has neither failed nor been wrong so far. Limits are the rules' job. */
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

  /** Returns what went wrong on one case. */
  Optional<String> failureOn(String caseName) {
    return checks.stream()
        .filter(check -> check.caseName().equals(caseName))
        .flatMap(check -> check.failure().stream())
        .findFirst()
        .or(() -> Optional.ofNullable(caseName.equals(calling) ? reason : null));
  }

  Optional<Routing> routing() {
    return Optional.ofNullable(routing);
  }

  Candidate candidate() {
    return Objects.requireNonNull(candidate);
  }

  Meter meter() {
    return Objects.requireNonNull(meter);
  }

  /** Returns the costs of a plan that has been verified. */
  SetupCosts costs() {
    return new SetupCosts(
        Objects.requireNonNull(setupSeconds), firstCalls, Objects.requireNonNull(memory));
  }

  boolean wasCalled() {
    return calling != null || !firstCalls.isEmpty();
  }

  List<Verifier.Check> checks() {
    return checks;
  }

  Map<String, SetupCosts.FirstCall> firstCalls() {
    return firstCalls;
  }

  @Nullable Double setupSeconds() {
    return setupSeconds;
  }

  @Nullable Memory memory() {
    return memory;
  }

  Map<String, String> configuration() {
    return configuration;
  }

  List<Placement> placements() {
    return placements;
  }

  /** Builds the candidate, or opens a stored one. */
  void build(Supplier<Candidate> builder, Clock clock) {
    long start = clock.nanos();
    Function<Plan, Meter> metering = LocalMeter.start(clock);
    attempt(() -> adopt(Objects.requireNonNull(builder.get(), "it built nothing"), metering));
    if (setupSeconds == null) {
      setupSeconds = (clock.nanos() - start) / 1e9;
    }
  }

  private void adopt(Candidate built, Function<Plan, Meter> metering) {
    candidate = built;
    plan = built.plan();
    meter = metering.apply(plan);
    setupSeconds = meter.setupSeconds();
    memory = meter.memory();
    configuration = new LinkedHashMap<>(built.configuration());
    placements = List.copyOf(built.placements());
  }

  /**
   * Moves a winner from its worker into this process, if it is in one. It is then another plan, and
   * is verified again.
   *
   * @return whether it is still valid
   */
  boolean bringHome(Verifier verifier) {
    Routing joined = routing;
    if (joined != null) {
      if (!joined.members().stream().allMatch(member -> member.bringHome(verifier))) {
        return false;
      }
      candidate = joined.candidate();
      plan = candidate.plan();
      verifyAgain(verifier);
    } else if (candidate instanceof RemoteCandidate remote) {
      attempt(
          () -> {
            Candidate home = remote.bringHome();
            candidate = home;
            plan = home.plan();
            meter = LocalMeter.start(Clock.SYSTEM).apply(home.plan());
          });
      verifyAgain(verifier);
    }
    return isValid();
  }

  /** Makes the plan's first calls, timed, and rejects it if an answer is wrong. */
  void verify(Verifier verifier) {
    check(
        () ->
            routing != null
                ? verifier.verify(Objects.requireNonNull(plan), provider.precision())
                : verifier.verify(Objects.requireNonNull(plan), provider.precision(), this::first));
  }

  /** Rejects the plan if a check finds a failure. The memory that this takes does not count. */
  void verifyFurther(Function<Plan, Optional<Verifier.Check>> failed) {
    attempt(
        () ->
            failed
                .apply(Objects.requireNonNull(plan))
                .ifPresent(
                    check -> {
                      checks.add(check);
                      drop(Status.REJECTED, check.failure().orElseThrow());
                    }));
  }

  /** Rejects the plan if it has gone wrong with use. */
  void verifyAgain(Verifier verifier) {
    check(() -> verifier.verifyAgain(Objects.requireNonNull(plan), provider.precision()));
  }

  private Tensors first(String caseName, Map<String, Tensor> inputs) {
    calling = caseName;
    Memory before = meter().memory();
    Meter.Call call = meter().first(inputs);
    firstCalls.put(
        caseName, new SetupCosts.FirstCall(call.millis(), meter().memory().since(before)));
    return call.outputs();
  }

  private void check(Supplier<List<Verifier.Check>> verification) {
    attempt(
        () -> {
          List<Verifier.Check> made = verification.get();
          calling = null;
          checks.removeIf(Verifier.Check::afterTiming);
          checks.addAll(made);
          // Read once, so that the figure in the report is the one that the limit was applied to.
          if (made.stream().noneMatch(Verifier.Check::afterTiming)) {
            memory = meter().memory();
          }
          made.stream()
              .flatMap(check -> check.failure().stream())
              .findFirst()
              .ifPresent(failure -> drop(Status.REJECTED, failure));
        });
  }

  @Override
  public Optional<List<Double>> time(
      String caseName, Map<String, Tensor> inputs, Meter.Block block) {
    return isValid() ? time(meter(), caseName, inputs, block) : Optional.empty();
  }

  /** Times this plan or a copy of it, whose failure is this plan's too. */
  Optional<List<Double>> time(
      Meter on, String caseName, Map<String, Tensor> inputs, Meter.Block block) {
    List<Double> millis = new ArrayList<>();
    attempt(
        () -> {
          calling = caseName;
          millis.addAll(on.time(inputs, block));
          calling = null;
        });
    return isValid() ? Optional.of(millis) : Optional.empty();
  }

  @Override
  public void awaitIdle() {
    attempt(() -> meter().awaitIdle());
  }

  void awaitIdle(Meter on) {
    attempt(on::awaitIdle);
  }

  /** Takes a provider out that has built nothing of its own. */
  void withdraw(String why) {
    drop(Status.UNAVAILABLE, why);
  }

  void close() {
    Plan open = plan;
    plan = null;
    if (open != null && routing == null) {
      // A loser that cannot even close has nothing left to spoil.
      guard(open::close);
    }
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
