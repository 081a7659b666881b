package io.lathe.internal.select;

import io.lathe.error.NoPlanException;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.Environment;
import io.lathe.internal.report.Report;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.util.Background;
import io.lathe.internal.util.Json;
import io.lathe.internal.verify.BlindSpots;
import io.lathe.internal.verify.Leeway;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.Parity;
import io.lathe.internal.verify.SelfDistance;
import io.lathe.internal.verify.Tolerance;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One run of the pipeline. Closing it closes every plan but the winner's. */
final class Contest implements AutoCloseable {
  private static final double NOISY_SPREAD = 1.3;

  /** With fewer calls than this, a P99 is just the slowest of them. */
  private static final int TAIL_CALLS = 100;

  private final Pipeline pipeline;
  private final Settings settings;
  private final Model original;
  private final Model model;
  private final Mix workload;
  private final List<Case> cases;
  private final Rules rules;
  private final Journal journal;
  private final Preparation preparation;
  private final KernelReviews reviews;
  private final long start;
  private final List<Entrant> entrants = new ArrayList<>();

  /** One for each device on which a plan passed parity. */
  private final List<Selection> selections = new ArrayList<>();

  private @Nullable CompletableFuture<List<Oracle.Answers>> oracle;
  private @Nullable Leeway leeway;

  Contest(
      Pipeline pipeline,
      Model original,
      Model model,
      Mix workload,
      List<Case> cases,
      Journal journal) {
    this.pipeline = pipeline;
    this.settings = pipeline.settings();
    this.original = original;
    this.model = model;
    this.workload = workload;
    this.cases = cases;
    this.rules = pipeline.rules(workload, cases);
    this.journal = journal;
    this.preparation = new Preparation(model, cases, journal);
    this.reviews = new KernelReviews(settings.kernels(), journal);
    this.start = pipeline.clock().nanos();
  }

  Pipeline.Outcome decide() {
    if (Oracle.isUsers(cases)) {
      journal.notice(
          "the model has custom operators, so the reference is your sample outputs, and only plans with your kernels compete");
    }
    on(settings.device().orElse(Device.CUDA)).ifPresent(selections::add);
    if (winner().isEmpty() && settings.device().isEmpty()) {
      journal.notice("using the CPU, as there is no CUDA plan: " + reasons("; ", Contest::gist));
      entrants.forEach(Entrant::close);
      on(Device.CPU).ifPresent(selections::add);
    }
    reviews.conclude(winner(), entrants);
    last().ifPresent(this::warnOfWeakEvidence);
    tellOfLossyPlans();
    tellOfLeeway();
    if (winner().isEmpty()) {
      String device = settings.device().map(only -> Report.label(only) + " ").orElse("");
      String reason =
          "No %splan meets the checks and limits. %s."
              .formatted(device, reasons(". ", Contest::gist));
      throw new NoPlanException(
          "no " + device + "plan is valid:\n  " + reasons("\n  ", UnaryOperator.identity()),
          Json.write(report(reason)));
    }
    Entrant winner = winner().get();
    // A loser that hangs or crashes on closing belongs in the report.
    List<Entrant> kept = winner.routing().map(Routing::members).orElse(List.of());
    entrants.stream().filter(e -> !e.equals(winner) && !kept.contains(e)).forEach(Entrant::close);
    Report report = report(new Verdict(selections.getLast(), rules).reason());
    entrants.remove(winner);
    entrants.removeAll(kept);
    return new Pipeline.Outcome(winner.candidate(), report);
  }

  private Optional<Selection> last() {
    return selections.reversed().stream().findFirst();
  }

  private Optional<Entrant> winner() {
    return last().flatMap(Selection::winner);
  }

  private Optional<Selection> on(Device device) {
    List<Provider> here =
        pipeline.providers().stream()
            .filter(p -> p.device() == device && settings.admits(p, model))
            .toList();
    List<Entrant> field;
    try (var _ = new Background().start(preparation::rewriteAhead)) {
      field = enter(here.stream().filter(Pipeline::startsAtOnce).toList());
    }
    List<Provider> reserves = here.stream().filter(Pipeline::isReserve).toList();
    if (valid(field).isEmpty() && reserves.isEmpty()) {
      return Optional.empty();
    }
    // The oracle takes every core for seconds: it may overlap work on a GPU, but no CPU timing.
    var _ = startOracle();
    if (device == Device.CPU) {
      answers();
    }
    preparation.profile(valid(field));
    preparation.rewrite();
    Verifier verifier = buildAndVerify(field, device);
    if (Rescue.isNeeded(field) && !Oracle.isUsers(cases)) {
      List<Entrant> rescuers = enter(here.stream().filter(Rescue::isRescuer).toList());
      buildAndVerify(rescuers, device);
      field.addAll(rescuers);
    }
    Race race = new Race(cases, rules.pace(device), pipeline.clock(), journal);
    // A routing plan is made anew in each pass, unless one has failed.
    List<Entrant> routed = new ArrayList<>();
    // A pass either ends in a selection or loses a plan, whose times must then count for nothing.
    while (true) {
      routed.stream().filter(Entrant::isValid).forEach(entrants::remove);
      routed.removeIf(Entrant::isValid);
      List<Entrant> baselines = field.stream().filter(e -> e.provider().isBaseline()).toList();
      if (valid(baselines).isEmpty() && !reserves.isEmpty()) {
        field.addAll(callUp(reserves, baselines, device));
        reserves = List.of();
      }
      List<Entrant> runners = valid(field);
      if (runners.isEmpty()) {
        return Optional.empty();
      }
      boolean mayRoute = routed.isEmpty();
      Optional<Selection> selection =
          Selection.of(
              runners,
              race,
              rules,
              first -> mayRoute ? route(first, verifier, routed) : Optional.empty());
      runners.forEach(runner -> runner.verifyAgain(verifier));
      if (selection.isPresent() && valid(runners).equals(runners)) {
        routed.forEach(routing -> routing.verifyAgain(verifier));
        Set<Entrant> finalists = selection.get().fresh().keySet();
        if (finalists.stream().allMatch(Entrant::isValid)
            && selection.get().winner().map(winner -> winner.bringHome(verifier)).orElse(true)) {
          return selection;
        }
      }
    }
  }

  /** Enters the routing plan that a race suggests, and returns it if it passes parity. */
  private Optional<Entrant> route(
      Map<Entrant, Timings> race, Verifier verifier, List<Entrant> routed) {
    Optional<Entrant> routing = Routing.suggestedBy(rules, race, pipeline.clock()).map(Entrant::of);
    routing.ifPresent(
        entrant -> {
          entrants.add(entrant);
          routed.add(entrant);
          entrant.verify(verifier);
        });
    return routing.filter(Entrant::isValid);
  }

  private List<Entrant> enter(List<Provider> providers) {
    List<Entrant> entered = new ArrayList<>();
    providers.forEach(provider -> entered.add(new Entrant(provider)));
    entrants.addAll(entered);
    return entered;
  }

  private List<Entrant> callUp(List<Provider> reserves, List<Entrant> fallen, Device device) {
    List<Entrant> called = enter(reserves);
    buildAndVerify(called, device);
    for (Entrant reserve : valid(called)) {
      for (Entrant baseline : fallen) {
        journal.warn(reserve.name() + " is the baseline, because " + baseline.verdict());
      }
    }
    return called;
  }

  private Verifier buildAndVerify(List<Entrant> field, Device device) {
    for (Entrant entrant : valid(field)) {
      if (startOracle().state() == Future.State.FAILED) {
        break;
      }
      journal.step("Building " + entrant.name(), 0, 1);
      BuildRequest request =
          preparation.request(
              settings.budget(),
              settings.kernels().tuning(),
              allowance(entrant.provider().precision()));
      Provider provider = entrant.provider();
      entrant.build(
          () ->
              provider.build(
                  Rescue.isRescuer(provider)
                      ? Rescue.repaired(request, original, cases, settings.tolerance())
                      : request),
          pipeline.clock());
      reviews.built(entrant, request);
    }
    Verifier verifier = new Verifier(answers(), tolerance(device));
    List<Entrant> built = valid(field);
    for (int i = 0; i < built.size(); i++) {
      journal.step("Verifying", i, built.size());
      built.get(i).verify(verifier);
    }
    return verifier;
  }

  /** Returns the user's tolerance, with the leeway that a quantized model has on the device. */
  private Tolerance tolerance(Device device) {
    if (leeway == null) {
      leeway = SelfDistance.measure(original, answers(), settings.tolerance());
    }
    return settings.tolerance().with(leeway.on(device));
  }

  private void tellOfLeeway() {
    for (Device device : Device.values()) {
      List<Precision> checked =
          entrants.stream()
              .filter(each -> each.provider().device() == device && !each.checks().isEmpty())
              .map(each -> each.provider().precision())
              .toList();
      if (!checked.isEmpty()) {
        Leeway given = tolerance(device).leeway();
        given.describe(checked).ifPresent(journal::notice);
        if (given.saturates() && device == Device.CPU) {
          journal.warn(Leeway.SATURATION);
        }
      }
    }
  }

  /**
   * Gives a lossy provider its own copies of the samples, and the limit that it will be held to.
   */
  private Allowance allowance(Precision precision) {
    if (!precision.isLossy()) {
      return Allowance.NONE;
    }
    List<Map<String, Tensor>> checked =
        answers().stream()
            .flatMap(each -> each.probes().stream())
            .map(Oracle.Probe::inputs)
            .toList();
    Samples.Split split = settings.calibration().split(new Samples(checked));
    Tolerance tolerance = settings.tolerance();
    return new Allowance(
        tolerance.l2Limit(precision).orElse(Allowance.DEFAULT_MAX_ERROR),
        tolerance.mismatchShare(),
        split.calibration().stream().map(Case::copy).toList(),
        split.heldOut().stream().map(Case::copy).toList());
  }

  private CompletableFuture<List<Oracle.Answers>> startOracle() {
    if (oracle == null) {
      oracle =
          CompletableFuture.supplyAsync(
              () -> Oracle.answer(original, cases),
              work -> Thread.ofPlatform().name("lathe-oracle").start(work));
    }
    return oracle;
  }

  private List<Oracle.Answers> answers() {
    if (!startOracle().isDone()) {
      journal.step("Running the reference", 0, 1);
    }
    try {
      return startOracle().join();
    } catch (CompletionException e) {
      switch (e.getCause()) {
        case RuntimeException cause -> throw cause;
        case Error cause -> throw cause;
        case null, default -> throw e;
      }
    }
  }

  private static List<Entrant> valid(List<Entrant> field) {
    return field.stream().filter(Entrant::isValid).toList();
  }

  /** Says why each provider is out, naming together those that share a reason. */
  private String reasons(String separator, UnaryOperator<String> wording) {
    if (entrants.isEmpty()) {
      return "no provider for the device is on the class path";
    }
    Map<String, String> names = new LinkedHashMap<>();
    // Those that were rejected come first: what is merely not installed seldom explains the end.
    for (Report.Row row :
        rows().stream().sorted(Comparator.comparing(Report.Row::status)).toList()) {
      String reason = wording.apply(Objects.requireNonNull(row.reason()));
      names.merge(reason, row.name(), (a, b) -> a + ", " + b);
    }
    return names.entrySet().stream()
        .map(entry -> entry.getValue() + ": " + entry.getKey())
        .collect(Collectors.joining(separator));
  }

  /** Returns a reason's first sentence. The rest, such as the remedy, follows the table. */
  private static String gist(String reason) {
    return reason.split("\\.(\\s|$)|\\R", 2)[0];
  }

  private void tellOfLossyPlans() {
    for (Precision allowed : settings.tolerance().lossy()) {
      if (!settings.lossyOnlyShown()
          && entrants.stream().noneMatch(each -> each.provider().precision() == allowed)) {
        journal.notice(
            "no provider offers %s for this model and device".formatted(Report.label(allowed)));
      }
    }
    if (winner().filter(each -> each.provider().precision().isLossy()).isPresent()
        && settings.calibration().calls().isEmpty()) {
      journal.warn(
          "the plan is lossy, and was judged on the workload's inputs alone: give more real ones with --calibration");
    }
  }

  private void warnOfWeakEvidence(Selection selection) {
    Precision loosest =
        selection.race().keySet().stream()
            .map(each -> each.provider().precision())
            .max(Comparator.naturalOrder())
            .orElseThrow();
    Device device = selection.race().keySet().iterator().next().provider().device();
    if (Oracle.isUsers(cases)
        && cases.stream()
            .allMatch(each -> Parity.identical(each.sample(), cases.getFirst().sample()))) {
      journal.warn(
          "the plan was checked on one sample only: add cases with other inputs and their outputs, at weight 0 if they are not traffic");
    }
    for (Oracle.Answers each : answers()) {
      String prefix = cases.size() > 1 ? "in case '" + each.name() + "', " : "";
      (Oracle.isUsers(cases)
              ? BlindSpots.ofSample(each, loosest, settings.tolerance())
              : BlindSpots.of(each, loosest, tolerance(device)))
          .forEach(warning -> journal.warn(prefix + warning));
    }
    if (selection.race().values().stream().anyMatch(each -> each.spread() > NOISY_SPREAD)) {
      journal.warn(
          "times varied widely between rounds; if the machine was busy, optimize again when it is quiet, as another plan may then win");
    }
    Optional<Timings> chosen =
        selection.winner().map(winner -> selection.raceOf(winner).get(winner));
    int calls =
        chosen.stream()
            .flatMap(timings -> timings.cases().stream())
            .filter(each -> each.share() > 0)
            .mapToInt(each -> each.samples().size())
            .min()
            .orElse(TAIL_CALLS);
    if (rules.watchesTail() && calls < TAIL_CALLS) {
      journal.warn("P99 rests on only %s calls of a case, so it may be too low".formatted(calls));
    }
  }

  private List<Report.Row> rows() {
    Optional<Entrant> baseline = last().flatMap(each -> each.standings().baseline());
    return entrants.stream()
        .map(entrant -> new Evidence(entrant, rules, raceOf(entrant), baseline).row())
        .toList();
  }

  private Map<Entrant, Timings> raceOf(Entrant entrant) {
    return selections.stream()
        .map(selection -> selection.raceOf(entrant))
        .filter(race -> !race.isEmpty())
        .findFirst()
        .orElse(Map.of());
  }

  private Report report(String reason) {
    List<Report.Row> rows = rows();
    return new Report(
        Report.SCHEMA,
        winner().map(Entrant::name).orElse(null),
        last().flatMap(each -> each.standings().baseline()).map(Entrant::name).orElse(null),
        reason,
        last().flatMap(Selection::decidingDuel).map(ConfirmationRun.Duel::speedup).orElse(null),
        last().flatMap(Selection::confirmationRun).orElse(null),
        false,
        null,
        journal.warnings(),
        journal.notes(),
        original
            .source()
            .map(file -> file.getFileName().toString())
            .orElse(original.onnx().graph().name()),
        workload.name(),
        workload.expectedCalls(),
        cases.stream().map(Report.Traffic::of).toList(),
        Report.Policy.of(
            settings.budget(),
            settings.tolerance().with(Objects.requireNonNullElse(leeway, Leeway.NONE)),
            rules.goal().objectiveInForce(),
            rules.minSpeedup(),
            rules.limits()),
        (pipeline.clock().nanos() - start) / 1e9,
        rows,
        preparation.profile(),
        preparation.rewrites(),
        Environment.current(original, rows));
  }

  @Override
  public void close() {
    entrants.forEach(Entrant::close);
    if (oracle != null) {
      // Native code that is still running when the JVM exits can crash it.
      oracle.exceptionally(_ -> List.of()).join();
    }
  }
}
