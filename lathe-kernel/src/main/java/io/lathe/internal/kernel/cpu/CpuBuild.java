package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.PlanFiles;
import io.lathe.internal.kernel.template.Problems;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Search;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.ort.TunedProvider;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** One build: the search of each task, and then the test of its winners in each whole session. */
final class CpuBuild {
  /** Each session holds its own packed copy of the weights. */
  private static final int MAX_SESSIONS = 4;

  /** The search leaves one such part of the budget to the whole plan, and one to the threads. */
  private static final int BUDGET_PARTS = 8;

  private final BuildRequest request;
  private final Progress progress;
  private final Cpu cpu = Cpu.current();
  private final List<Template> templates;
  private final Libraries libraries;
  private final CpuCatalog catalog;
  private final CpuBench bench;
  private final List<SavedCpuPlan.Session> sessions = new ArrayList<>();
  private final Map<String, byte[]> code = new HashMap<>();
  private final Set<Placement> placements = new LinkedHashSet<>();

  private record Built(
      Plan plan,
      SavedCpuPlan saved,
      List<Result> results,
      Map<String, String> configuration,
      List<Placement> placements)
      implements Candidate {
    @Override
    public void save(Path folder) throws IOException {
      saved.write(folder);
      PlanFiles.writeTuning(folder, results);
    }
  }

  CpuBuild(BuildRequest request, Supplier<Compiler> compiler) {
    this.request = request;
    this.progress = request.progress();
    this.templates = UserKernels.read(request.tuning().templates(), Device.CPU);
    this.libraries = new Libraries(Map.of(), compiler);
    this.catalog = new CpuCatalog(templates, cpu.target());
    this.bench = new CpuBench(catalog, libraries);
  }

  Candidate run() {
    Model model = request.rewritten();
    Map<Map<String, Shape>, Map<String, Tensor>> samples = Specialized.byShapes(request.samples());
    int count =
        CustomOperator.anyIn(model.onnx())
            ? samples.size()
            : Math.min(samples.size(), MAX_SESSIONS);
    if (count < samples.size()) {
      progress.notice(
          "%s tunes the first %s of %s shapes; plain ONNX Runtime serves the others"
              .formatted(CpuProvider.NAME, count, samples.size()));
    }
    List<Specialized> fixed =
        samples.keySet().stream()
            .limit(count)
            .map(shapes -> Specialized.of(model.onnx(), shapes))
            .toList();
    List<Problem> problems =
        bench.problems(
            Specialized.tasks(fixed), fixed, task -> Problems.share(task, request.profile()));
    Duration part = request.budget().dividedBy(BUDGET_PARTS);
    List<Result> results =
        Search.run(
            problems, bench, request.tuning(), part.multipliedBy(BUDGET_PARTS - 2), progress);
    // Each session has its own workers, which must not spin while another one runs.
    SessionSettings start = count == 1 ? cpu.settings() : cpu.settings().withoutSpinning();
    for (Specialized each : fixed) {
      decide(
          each,
          Objects.requireNonNull(samples.get(each.shapes())),
          results,
          start,
          part.dividedBy(count));
    }
    List<String> chosen =
        sessions.stream().flatMap(session -> session.choices().values().stream()).toList();
    List<Template> used = UserKernels.used(templates, chosen);
    SavedCpuPlan saved = new SavedCpuPlan(model, cpu, used, sessions, code);
    return new Built(
        new CpuPlan(saved, libraries, OpenOptions.defaults().withProgress(progress)),
        saved,
        results,
        configuration(results),
        List.copyOf(placements));
  }

  private void decide(
      Specialized model,
      Map<String, Tensor> sample,
      List<Result> results,
      SessionSettings start,
      Duration budget) {
    Map<String, Result> byKey =
        results.stream().collect(Collectors.toMap(Result::key, result -> result));
    List<String> needed = new ArrayList<>();
    List<Result> winners = new ArrayList<>();
    for (Task task : Specialized.tasks(List.of(model))) {
      Result result = byKey.get(task.key());
      if (!CpuCatalog.isStandard(task.operation())) {
        if (result == null) {
          throw CpuPlan.unmatched(task);
        }
        if (result.best().micros() == null) {
          throw new BadInputException(
              "no kernel works for %s: %s".formatted(result.task(), result.best().problem()));
        }
        needed.add(task.key());
      } else if (result != null
          && result.best().micros() != null
          && !result.best().variant().equals(CpuCatalog.RUNTIME)) {
        winners.add(result);
      }
    }
    winners.sort(
        Comparator.comparingDouble(
            r -> r.count() * (r.best().microsOrInfinity() - runtimeMicros(r))));
    Function<List<String>, Map<String, String>> choosing =
        keys ->
            Stream.concat(needed.stream(), keys.stream())
                .collect(
                    Collectors.toMap(
                        key -> key,
                        key -> Objects.requireNonNull(byKey.get(key)).best().variant()));
    List<String> kept =
        WholeModelTrial.confirm(
            winners.stream().map(Result::key).toList(),
            keys -> {
              progress.step("Trying kernels in the whole model", keys.size(), winners.size() + 1);
              return WholeModelTrial.of(
                  model
                      .with(catalog, choosing.apply(keys))
                      .open(libraries, start.withoutSpinning()),
                  sample);
            });
    Map<String, String> choices = choosing.apply(kept);
    Graft graft = model.with(catalog, choices);
    SessionSettings settings =
        TunedProvider.tune(
            Model.of(graft.model()), graft.operators(libraries), sample, start, budget, progress);

    sessions.add(SavedCpuPlan.Session.of(model.shapes(), settings, choices));
    code.putAll(libraries.code(graft.units()));
    // The first session is shown whole, and the others by what their kernels add.
    graft.placements().stream()
        .filter(each -> sessions.size() == 1 || Template.isUsers(each.implementation()))
        .forEach(placements::add);
  }

  private static double runtimeMicros(Result result) {
    return result.trials().stream()
        .filter(trial -> trial.variant().equals(CpuCatalog.RUNTIME))
        .mapToDouble(Trial::microsOrInfinity)
        .findFirst()
        .orElse(Double.POSITIVE_INFINITY);
  }

  private Map<String, String> configuration(List<Result> results) {
    Map<String, String> configuration = new LinkedHashMap<>();
    configuration.put("cpu", cpu.describe());
    configuration.put("compiler", libraries.compiler().version());
    configuration.put("onnxruntime", Fallback.version());
    sessions.forEach(
        session ->
            configuration.put("session for " + session.shapes(), session.settings().describe()));
    configuration.put("tasks", Integer.toString(results.size()));
    configuration.put(
        "trials", Integer.toString(results.stream().mapToInt(Result::newTrials).sum()));
    configuration.put(
        "trials from records",
        Integer.toString(results.stream().mapToInt(Result::recordedTrials).sum()));
    return configuration;
  }
}
