package io.lathe.internal.select;

import io.lathe.error.NoPlanException;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.report.ConfirmationRun;
import io.lathe.internal.report.Environment;
import io.lathe.internal.report.Report;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.util.Background;
import io.lathe.internal.util.Json;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;

/** One run of the pipeline. Closing it closes every plan but the winner's. */
final class Contest implements AutoCloseable {
  private final Pipeline pipeline;
  private final Settings settings;
  private final Model original;
  private final Model model;
  private final Mix workload;
  private final List<Case> cases;
  private final Rules rules;
  private final Journal journal;
  private final Preparation preparation;
  private final Yardstick yardstick;
  private final KernelReviews reviews;
  private final long start;
  private final List<Entrant> entrants = new ArrayList<>();

  /** One for each device on which a plan passed parity. */
  private final List<Selection> selections = new ArrayList<>();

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
    this.yardstick = new Yardstick(original, cases, settings, journal);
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
      journal.notice(
          "using the CPU, as there is no CUDA plan: " + new Refusals(rows()).briefly("; "));
      entrants.forEach(Entrant::close);
      on(Device.CPU).ifPresent(selections::add);
    }
    reviews.conclude(winner(), entrants);
    new Caveats(settings, cases, rules, yardstick, journal).tell(entrants, last());
    if (winner().isEmpty()) {
      Refusals refusals = new Refusals(rows());
      String device = settings.device().map(only -> Report.label(only) + " ").orElse("");
      String reason =
          "No %splan meets the checks and limits. %s.".formatted(device, refusals.briefly(". "));
      throw new NoPlanException(
          "no " + device + "plan is valid:\n  " + refusals.inFull("\n  "),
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

  /** Takes one device's providers through the stages of an optimization. */
  private Optional<Selection> on(Device device) {
    List<Provider> providers =
        pipeline.providers().stream()
            .filter(p -> p.device() == device && settings.admits(p, model))
            .toList();
    List<Entrant> field = enterRegulars(providers);
    List<Provider> reserves =
        providers.stream().filter(p -> p.role() instanceof ProviderRole.Reserve).toList();
    if (valid(field).isEmpty() && reserves.isEmpty()) {
      return Optional.empty();
    }
    startReference(device);
    preparation.profile(valid(field));
    preparation.rewrite();
    build(field);
    Verifier verifier = verify(field, device);
    field.addAll(rescue(providers, field, device));
    return measureAndSelect(field, reserves, verifier, device);
  }

  /** Their workers start while the model is rewritten. */
  private List<Entrant> enterRegulars(List<Provider> providers) {
    try (var _ = new Background().start(preparation::rewriteAhead)) {
      return enter(providers.stream().filter(p -> p.role().alwaysCompetes()).toList());
    }
  }

  /**
   * The reference takes every core for seconds: it may overlap work on a GPU, but no CPU timing.
   */
  private void startReference(Device device) {
    var _ = yardstick.startOracle();
    if (device == Device.CPU) {
      yardstick.answers();
    }
  }

  private List<Entrant> rescue(List<Provider> providers, List<Entrant> field, Device device) {
    List<Entrant> rescuers =
        enter(
            providers.stream()
                .filter(p -> Rescue.isCalledFor(p, field) && !Oracle.isUsers(cases))
                .toList());
    build(rescuers);
    verify(rescuers, device);
    return rescuers;
  }

  private Optional<Selection> measureAndSelect(
      List<Entrant> field, List<Provider> allReserves, Verifier verifier, Device device) {
    List<Provider> reserves = allReserves;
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
      Optional<Selection> selection;
      try (SavedCopies copies = new SavedCopies(race, journal)) {
        selection =
            Selection.of(
                runners,
                race,
                copies,
                rules,
                first -> mayRoute ? route(first, verifier, routed) : Optional.empty());
      }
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
    build(called);
    verify(called, device);
    for (Entrant reserve : valid(called)) {
      for (Entrant baseline : fallen) {
        journal.warn(reserve.name() + " is the baseline, because " + baseline.verdict());
      }
    }
    return called;
  }

  private void build(List<Entrant> field) {
    for (Entrant entrant : valid(field)) {
      if (yardstick.startOracle().state() == Future.State.FAILED) {
        break;
      }
      journal.step("Building " + entrant.name(), 0, 1);
      BuildRequest request =
          preparation.request(
              settings.budget(),
              settings.kernels().tuning(),
              yardstick.allowance(entrant.provider().precision()));
      Provider provider = entrant.provider();
      entrant.build(
          () ->
              provider.build(
                  Rescue.requestFor(provider, request, original, cases, settings.tolerance())),
          pipeline.clock());
      reviews.built(entrant, request);
    }
  }

  private Verifier verify(List<Entrant> field, Device device) {
    Verifier verifier = new Verifier(yardstick.answers(), yardstick.tolerance(device));
    List<Entrant> built = valid(field);
    for (int i = 0; i < built.size(); i++) {
      journal.step("Verifying", i, built.size());
      built.get(i).verify(verifier);
      yardstick.further().apply(built.get(i), yardstick.tolerance(device));
    }
    return verifier;
  }

  private static List<Entrant> valid(List<Entrant> field) {
    return field.stream().filter(Entrant::isValid).toList();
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
            yardstick.reported(),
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
    yardstick.close();
  }
}
