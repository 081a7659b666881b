package io.lathe.internal.select;

import io.lathe.error.NoPlanException;
import io.lathe.internal.measure.Race;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.noise.RandomOutputs;
import io.lathe.internal.noise.SeededNoise;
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
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Future;

/** One run of the pipeline. Closing it closes every plan but the winner's. */
final class OptimizationRun implements AutoCloseable {
  private final Pipeline pipeline;
  private final Settings settings;

  /** The model as it was read, which the report names. */
  private final Model file;

  private final PaddingPolicy padding;
  private final Model original;
  private final Model model;
  private final Mix workload;
  private final List<Case> cases;
  private final Rules rules;
  private final ProgressLog journal;
  private final Preparation preparation;
  private final ReferenceOutputs referenceOutputs;
  private final KernelReviews reviews;
  private final long start;
  private final List<CandidateRun> candidateRuns = new ArrayList<>();

  /** One for each device on which a plan passed parity. */
  private final List<Selection> selections = new ArrayList<>();

  /** One for each device whose plans have been built. */
  private final Map<Device, Verifier> verifiers = new EnumMap<>(Device.class);

  OptimizationRun(
      Pipeline pipeline,
      Model original,
      Model model,
      Mix workload,
      List<Case> cases,
      ProgressLog journal) {
    this.pipeline = pipeline;
    this.settings = pipeline.settings();
    this.file = original;
    Model seeded = SeededNoise.in(model);
    this.padding = PaddingPolicy.of(seeded, cases, settings.on(workload).goal(), journal::notice);
    this.model = padding.applyTo(seeded);
    this.original = model.equals(original) ? this.model : padding.applyTo(SeededNoise.in(original));
    this.workload = workload;
    this.cases = padding.applyTo(cases);
    this.rules = pipeline.rules(workload, cases);
    this.journal = journal;
    this.preparation = new Preparation(this.model, this.cases, journal);
    this.referenceOutputs =
        new ReferenceOutputs(
            this.original,
            this.cases,
            padding.packedBy(this.model, cases, journal::notice),
            settings,
            journal);
    this.reviews = new KernelReviews(settings.kernels(), journal);
    this.start = pipeline.clock().nanos();
  }

  Pipeline.Outcome decide() {
    if (Oracle.isUsers(cases)) {
      journal.notice(
          "the model has custom operators, so the reference is your sample outputs, and only plans with your kernels compete");
    }
    on(settings.device().orElse(Device.CUDA)).ifPresent(selections::add);
    if (winner().isEmpty() && settings.device().isEmpty() && !verifiers.containsKey(Device.CPU)) {
      journal.notice(
          "using the CPU, as there is no CUDA plan: " + new Refusals(rows()).briefly("; "));
      candidateRuns.forEach(CandidateRun::close);
      on(Device.CPU).ifPresent(selections::add);
    }
    reviews.conclude(winner(), candidateRuns);
    new Caveats(settings, cases, rules, referenceOutputs, journal).tell(candidateRuns, last());
    if (winner().isEmpty()) {
      Refusals refusals = new Refusals(rows());
      String device = settings.device().map(only -> Report.label(only) + " ").orElse("");
      String reason =
          "No %splan meets the checks and limits. %s.".formatted(device, refusals.briefly(". "));
      throw new NoPlanException(
          "no " + device + "plan is valid:\n  " + refusals.inFull("\n  ") + randomness(),
          Json.write(report(reason)));
    }
    CandidateRun winner = winner().get();
    // A loser that hangs or crashes on closing belongs in the report.
    List<CandidateRun> kept = winner.routing().map(Routing::members).orElse(List.of());
    candidateRuns.stream()
        .filter(e -> !e.equals(winner) && !kept.contains(e))
        .forEach(CandidateRun::close);
    Report report = report(new VerdictText(selections.getLast(), rules).reason());
    candidateRuns.remove(winner);
    candidateRuns.removeAll(kept);
    return new Pipeline.Outcome(winner.candidate(), report);
  }

  /** Names the cause that every plan has in common, if the model has noise that no seed decides. */
  private String randomness() {
    List<String> random = RandomOutputs.randomOutputs(original.onnx().graph());
    return random.isEmpty()
        ? ""
        : ("\n  the outputs %s are random, so two runs need not agree. Lathe can share the noise of RandomNormal, RandomUniform and Bernoulli,"
                + " from opset 11 on and outside loops: export the model so, or with its noise as an input")
            .formatted(random);
  }

  private Optional<Selection> last() {
    return selections.reversed().stream().findFirst();
  }

  private Optional<CandidateRun> winner() {
    return last().flatMap(Selection::winner);
  }

  /** Takes one device's providers through the stages of an optimization. */
  private Optional<Selection> on(Device device) {
    List<CandidateRun> field = enterRegulars(providers(device));
    if (valid(field).isEmpty() && reserves(device).isEmpty()) {
      return Optional.empty();
    }
    startReference(device);
    preparation.profile(valid(field));
    preparation.rewrite();
    qualify(field, device);
    if (device == Device.CPU || settings.device().isPresent() || !allFallBack(valid(field))) {
      return measureAndSelect(field, reserves(device), device);
    }
    journal.notice("each CUDA plan leaves nodes to the CPU, so the CPU's own plans compete too");
    List<CandidateRun> both = enterRegulars(providers(Device.CPU));
    qualify(both, Device.CPU);
    both.addAll(field);
    return measureAndSelect(both, reserves(Device.CPU), Device.CPU);
  }

  private List<Provider> providers(Device device) {
    return pipeline.providers().stream()
        .filter(p -> p.device() == device && settings.admits(p, model))
        .toList();
  }

  private List<Provider> reserves(Device device) {
    return providers(device).stream()
        .filter(p -> p.role() instanceof ProviderRole.Reserve)
        .toList();
  }

  /** Builds and verifies a device's plans, and adds any that their failures call for. */
  private void qualify(List<CandidateRun> field, Device device) {
    build(field);
    verify(field, device);
    field.addAll(rescue(providers(device), field, device));
  }

  private static boolean allFallBack(List<CandidateRun> field) {
    return !field.isEmpty()
        && field.stream()
            .allMatch(
                run -> run.placements().stream().anyMatch(step -> step.device() == Device.CPU));
  }

  /** Their workers start while the model is rewritten. */
  private List<CandidateRun> enterRegulars(List<Provider> providers) {
    try (var _ = new Background().start(preparation::rewriteAhead)) {
      return enter(providers.stream().filter(p -> p.role().alwaysCompetes()).toList());
    }
  }

  /**
   * The reference takes every core for seconds: it may overlap work on a GPU, but no CPU timing.
   */
  private void startReference(Device device) {
    var _ = referenceOutputs.startOracle();
    if (device == Device.CPU) {
      referenceOutputs.answers();
    }
  }

  private List<CandidateRun> rescue(
      List<Provider> providers, List<CandidateRun> field, Device device) {
    List<CandidateRun> rescuers =
        enter(
            providers.stream()
                .filter(p -> Fp16Rescue.isCalledFor(p, field) && !Oracle.isUsers(cases))
                .toList());
    build(rescuers);
    verify(rescuers, device);
    return rescuers;
  }

  private Optional<Selection> measureAndSelect(
      List<CandidateRun> field, List<Provider> allReserves, Device device) {
    List<Provider> reserves = allReserves;
    Race race = new Race(cases, rules.pace(device), pipeline.clock(), journal);
    // A routing plan is made anew in each pass, unless one has failed.
    List<CandidateRun> routed = new ArrayList<>();
    // A pass either ends in a selection or loses a plan, whose times must then count for nothing.
    while (true) {
      routed.stream().filter(CandidateRun::isValid).forEach(candidateRuns::remove);
      routed.removeIf(CandidateRun::isValid);
      List<CandidateRun> baselines = field.stream().filter(e -> e.provider().isBaseline()).toList();
      if (valid(baselines).isEmpty() && !reserves.isEmpty()) {
        field.addAll(callUp(reserves, baselines, device));
        reserves = List.of();
      }
      List<CandidateRun> runners = valid(field);
      if (runners.isEmpty()) {
        return Optional.empty();
      }
      boolean mayRoute =
          routed.isEmpty() && runners.stream().allMatch(each -> each.provider().device() == device);
      Optional<Selection> selection;
      try (SavedCopies copies = new SavedCopies(race, journal)) {
        selection =
            Selection.of(
                runners,
                race,
                copies,
                rules,
                first -> mayRoute ? route(first, verifier(device), routed) : Optional.empty());
      }
      runners.forEach(runner -> runner.verifyAgain(verifier(runner)));
      if (selection.isPresent() && valid(runners).equals(runners)) {
        routed.forEach(routing -> routing.verifyAgain(verifier(device)));
        Set<CandidateRun> finalists = selection.get().fresh().keySet();
        if (finalists.stream().allMatch(CandidateRun::isValid)
            && selection
                .get()
                .winner()
                .map(winner -> winner.bringHome(verifier(winner)))
                .orElse(true)) {
          return selection;
        }
      }
    }
  }

  /** Enters the routing plan that a race suggests, and returns it if it passes parity. */
  private Optional<CandidateRun> route(
      Map<CandidateRun, Timings> race, Verifier verifier, List<CandidateRun> routed) {
    Optional<CandidateRun> routing =
        Routing.suggestedBy(rules, race, pipeline.clock()).map(CandidateRun::of);
    routing.ifPresent(
        candidateRun -> {
          candidateRuns.add(candidateRun);
          routed.add(candidateRun);
          candidateRun.verify(verifier);
        });
    return routing.filter(CandidateRun::isValid);
  }

  private List<CandidateRun> enter(List<Provider> providers) {
    List<CandidateRun> entered = new ArrayList<>();
    providers.forEach(provider -> entered.add(new CandidateRun(provider)));
    candidateRuns.addAll(entered);
    return entered;
  }

  private List<CandidateRun> callUp(
      List<Provider> reserves, List<CandidateRun> fallen, Device device) {
    List<CandidateRun> called = enter(reserves);
    build(called);
    verify(called, device);
    for (CandidateRun reserve : valid(called)) {
      for (CandidateRun baseline : fallen) {
        journal.warn(reserve.name() + " is the baseline, because " + baseline.verdict());
      }
    }
    return called;
  }

  private void build(List<CandidateRun> field) {
    for (CandidateRun candidateRun : valid(field)) {
      if (referenceOutputs.startOracle().state() == Future.State.FAILED) {
        break;
      }
      journal.step("Building " + candidateRun.name(), 0, 1);
      BuildRequest request =
          preparation.request(
              settings.budget(),
              settings.kernels().tuning(),
              referenceOutputs.allowance(candidateRun.provider().precision()));
      Provider provider = candidateRun.provider();
      candidateRun.build(
          () ->
              provider.build(
                  Fp16Rescue.requestFor(provider, request, original, cases, settings.tolerance())),
          pipeline.clock());
      reviews.built(candidateRun, request);
    }
  }

  private Verifier verifier(CandidateRun candidateRun) {
    return verifier(candidateRun.provider().device());
  }

  private Verifier verifier(Device device) {
    return verifiers.computeIfAbsent(
        device,
        _ ->
            new Verifier(
                referenceOutputs.answers(),
                referenceOutputs.tolerance(device),
                referenceOutputs.noise()));
  }

  private void verify(List<CandidateRun> field, Device device) {
    Verifier verifier = verifier(device);
    List<CandidateRun> built = valid(field);
    for (int i = 0; i < built.size(); i++) {
      journal.step("Verifying", i, built.size());
      built.get(i).verify(verifier);
      referenceOutputs.further().apply(built.get(i), referenceOutputs.tolerance(device));
    }
  }

  private static List<CandidateRun> valid(List<CandidateRun> field) {
    return field.stream().filter(CandidateRun::isValid).toList();
  }

  private List<Report.Row> rows() {
    Optional<CandidateRun> baseline = last().flatMap(each -> each.standings().baseline());
    return candidateRuns.stream()
        .map(
            candidateRun ->
                new CandidateEvidence(candidateRun, rules, raceOf(candidateRun), baseline).row())
        .toList();
  }

  private Map<CandidateRun, Timings> raceOf(CandidateRun candidateRun) {
    return selections.stream()
        .map(selection -> selection.raceOf(candidateRun))
        .filter(race -> !race.isEmpty())
        .findFirst()
        .orElse(Map.of());
  }

  private Report report(String reason) {
    List<Report.Row> rows = rows();
    return new Report(
        Report.SCHEMA,
        winner().map(CandidateRun::name).orElse(null),
        last().flatMap(each -> each.standings().baseline()).map(CandidateRun::name).orElse(null),
        reason,
        last().flatMap(Selection::decidingDuel).map(ConfirmationRun.Duel::speedup).orElse(null),
        last().flatMap(Selection::confirmationRun).orElse(null),
        false,
        null,
        journal.warnings(),
        journal.notes(),
        file.source().map(file -> file.getFileName().toString()).orElse(file.onnx().graph().name()),
        workload.name(),
        workload.expectedCalls(),
        cases.stream().map(Report.Traffic::of).toList(),
        Report.Policy.of(
            settings.budget(),
            referenceOutputs.reported(),
            rules.goal().objectiveInForce(),
            rules.minSpeedup(),
            rules.limits(),
            padding.rows()),
        (pipeline.clock().nanos() - start) / 1e9,
        rows,
        preparation.profile(),
        preparation.rewrites(),
        Environment.current(file, rows));
  }

  @Override
  public void close() {
    candidateRuns.forEach(CandidateRun::close);
    referenceOutputs.close();
  }
}
