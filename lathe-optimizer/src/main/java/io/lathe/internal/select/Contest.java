package io.lathe.internal.select;

import io.lathe.error.NoPlanException;
import io.lathe.internal.measure.Race;
import io.lathe.internal.report.Environment;
import io.lathe.internal.report.Limits;
import io.lathe.internal.report.Report;
import io.lathe.internal.verify.BlindSpots;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.Verifier;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.plan.Provider;
import io.lathe.policy.Objective;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Future;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** One run of the pipeline. Closing it closes every plan but the winner's. */
final class Contest implements AutoCloseable {
  private static final double NOISY_SPREAD = 1.3;

  private final Pipeline pipeline;
  private final Settings settings;
  private final Model original;
  private final Mix workload;
  private final List<Case> cases;
  private final Journal journal;
  private final Preparation preparation;
  private final long start;
  private final List<Entrant> entrants = new ArrayList<>();
  private @Nullable CompletableFuture<List<Oracle.Answers>> oracle;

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
    this.workload = workload;
    this.cases = cases;
    this.journal = journal;
    this.preparation = new Preparation(model, cases, journal);
    this.start = pipeline.clock().nanos();
  }

  Pipeline.Outcome decide() {
    Optional<Selection> found = on(settings.device().orElse(Device.CUDA));
    if (found.isEmpty() && settings.device().isEmpty()) {
      journal.notice("using the CPU, as there is no CUDA plan: " + reasons("; ", Contest::gist));
      found = on(Device.CPU);
    }
    if (found.isEmpty()) {
      String device = settings.device().map(only -> Report.label(only) + " ").orElse("");
      throw new NoPlanException(
          "no " + device + "plan is valid:\n  " + reasons("\n  ", UnaryOperator.identity()));
    }
    warnOfWeakEvidence();
    Selection selection = found.get();
    Pipeline.Outcome outcome =
        new Pipeline.Outcome(selection.winner().candidate(), report(selection));
    entrants.remove(selection.winner());
    return outcome;
  }

  private Optional<Selection> on(Device device) {
    List<Provider> here =
        pipeline.providers().stream()
            .filter(p -> p.device() == device && p.appliesTo(original))
            .toList();
    List<Entrant> field = enter(here.stream().filter(p -> !Pipeline.isReserve(p)).toList());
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
    Verifier verifier = buildAndVerify(field);
    Race race = new Race(cases, device, pipeline.clock(), journal);
    // A pass either ends in a selection or loses a plan, whose times must then count for nothing.
    while (true) {
      List<Entrant> baselines = field.stream().filter(e -> e.provider().isBaseline()).toList();
      if (valid(baselines).isEmpty() && !reserves.isEmpty()) {
        field.addAll(callUp(reserves, baselines));
        reserves = List.of();
      }
      List<Entrant> runners = valid(field);
      if (runners.isEmpty()) {
        return Optional.empty();
      }
      Optional<Selection> selection = Selection.of(runners, race);
      runners.forEach(runner -> runner.verify(verifier::verifyAgain));
      if (valid(runners).equals(runners)) {
        selection
            .map(Selection::winner)
            .filter(Entrant::bringHome)
            .ifPresent(winner -> winner.verify(verifier::verifyAgain));
      }
      if (valid(runners).equals(runners)) {
        return selection;
      }
    }
  }

  private List<Entrant> enter(List<Provider> providers) {
    List<Entrant> entered = new ArrayList<>();
    providers.forEach(provider -> entered.add(new Entrant(provider)));
    entrants.addAll(entered);
    return entered;
  }

  private List<Entrant> callUp(List<Provider> reserves, List<Entrant> fallen) {
    List<Entrant> called = enter(reserves);
    buildAndVerify(called);
    for (Entrant reserve : valid(called)) {
      for (Entrant baseline : fallen) {
        journal.warn(reserve.name() + " is the baseline, because " + baseline.verdict());
      }
    }
    return called;
  }

  private Verifier buildAndVerify(List<Entrant> field) {
    for (Entrant entrant : valid(field)) {
      if (startOracle().state() == Future.State.FAILED) {
        break;
      }
      journal.step("Building " + entrant.name(), 0, 1);
      entrant.build(preparation.request(settings.budget()), pipeline.clock());
    }
    Verifier verifier = new Verifier(answers(), settings.tolerance());
    List<Entrant> built = valid(field);
    for (int i = 0; i < built.size(); i++) {
      journal.step("Verifying", i, built.size());
      built.get(i).verify(verifier::verify);
    }
    return verifier;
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
    entrants.forEach(
        each -> names.merge(wording.apply(each.reason()), each.name(), (a, b) -> a + ", " + b));
    return names.entrySet().stream()
        .map(entry -> entry.getValue() + ": " + entry.getKey())
        .collect(Collectors.joining(separator));
  }

  /** Returns a reason's first sentence. The rest, such as the remedy, follows the table. */
  private static String gist(String reason) {
    return reason.split("\\.(\\s|$)|\\R", 2)[0];
  }

  private void warnOfWeakEvidence() {
    Precision loosest =
        valid(entrants).stream()
            .map(each -> each.provider().precision())
            .max(Comparator.naturalOrder())
            .orElseThrow();
    for (Oracle.Answers each : answers()) {
      String prefix = cases.size() > 1 ? "in case '" + each.name() + "', " : "";
      BlindSpots.of(each, loosest, settings.tolerance())
          .forEach(warning -> journal.warn(prefix + warning));
    }
    if (valid(entrants).stream().anyMatch(each -> each.timings().spread() > NOISY_SPREAD)) {
      journal.warn(
          "times varied widely between rounds; if the machine was busy, optimize again when it is quiet, as another plan may then win");
    }
  }

  private Report report(Selection selection) {
    return new Report(
        Report.SCHEMA,
        selection.winner().name(),
        selection.baseline().map(Entrant::name).orElse(null),
        selection.reason(),
        selection.confirmation().orElse(null),
        null,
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
            settings.budget(), settings.tolerance(), Objective.MEAN, 1.02, Limits.NONE),
        (pipeline.clock().nanos() - start) / 1e9,
        entrants.stream().map(each -> each.row(selection.baseline())).toList(),
        preparation.profile(),
        preparation.rewrites(),
        Environment.current());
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
