package io.lathe.internal.kernel.cpu;

import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.device.WholePlanTrial;
import io.lathe.internal.kernel.device.WholePlans;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Problems;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.tune.Result;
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
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;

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
  private final Catalog catalog;
  private final List<CpuIndex.Session> sessions = new ArrayList<>();
  private final Map<String, byte[]> code = new HashMap<>();
  private final Set<Placement> placements = new LinkedHashSet<>();

  CpuBuild(BuildRequest request, Supplier<Compiler> compiler) {
    this.request = request;
    this.progress = request.progress();
    this.templates = UserKernels.read(request.tuning().templates(), Device.CPU);
    this.libraries = new Libraries(Map.of(), compiler);
    this.catalog = CpuFamilies.catalog(templates, cpu.target());
  }

  Candidate run() {
    Model model = request.rewritten();
    long shapes = request.samples().stream().map(Schedule::shapes).distinct().count();
    int limit = CustomOperator.anyIn(model.onnx()) ? Integer.MAX_VALUE : MAX_SESSIONS;
    if (limit < shapes) {
      progress.notice(
          "%s tunes the first %s of %s shapes; plain ONNX Runtime serves the others"
              .formatted(CpuProvider.NAME, limit, shapes));
    }
    List<CpuDevice.Sampled> calls = CpuDevice.Sampled.of(model, request.samples(), limit);
    CpuDevice device = new CpuDevice(catalog, libraries, calls);
    Duration part = request.budget().dividedBy(BUDGET_PARTS);
    List<Result> results =
        Tuner.search(
            device,
            device.matched(CpuDevice.Sampled.tasks(calls)),
            task -> Problems.share(task, request.profile()),
            request.tuning(),
            part.multipliedBy(BUDGET_PARTS - 2),
            progress);
    // Each session has its own workers, which must not spin while another one runs.
    SessionSettings start = calls.size() == 1 ? cpu.settings() : cpu.settings().withoutSpinning();
    for (CpuDevice.Sampled call : calls) {
      add(call, choose(device, call.model(), results), start, part.dividedBy(calls.size()));
    }
    List<String> chosen =
        sessions.stream().flatMap(session -> session.choices().values().stream()).toList();
    List<Template> used = UserKernels.used(templates, chosen);
    SavedPlan<CpuIndex> saved =
        new SavedPlan<>(CpuIndex.FORMAT, model, new CpuIndex(cpu, sessions), used, code);
    return saved.candidate(
        new CpuPlan(saved, libraries, OpenOptions.defaults().withProgress(progress)),
        results,
        configuration(results),
        List.copyOf(placements));
  }

  /** Returns the kernels that a model needs, and those winners with which it is no slower. */
  private Map<String, String> choose(CpuDevice device, Specialized model, List<Result> results) {
    Map<String, Result> byKey =
        results.stream().collect(Collectors.toMap(Result::key, result -> result));
    Map<String, String> needed = new HashMap<>();
    List<Result> winners = new ArrayList<>();
    for (Task task : model.tasks()) {
      Result result = byKey.get(task.key());
      if (!CpuFamilies.isStandard(task.operation())) {
        if (result == null) {
          throw CpuPlan.unmatched(task);
        }
        Tuner.requireKernel(device, result);
        needed.put(task.key(), result.best().variant());
      } else if (result != null
          && result.best().micros() != null
          && !result.best().variant().equals(CpuFamilies.RUNTIME)) {
        winners.add(result);
      }
    }
    if (winners.isEmpty()) {
      return needed;
    }
    SequencedMap<String, String> byGain = new LinkedHashMap<>();
    winners.stream()
        .sorted(
            Comparator.comparingDouble(
                r -> r.count() * (r.best().microsOrInfinity() - runtimeMicros(r))))
        .forEachOrdered(winner -> byGain.put(winner.key(), winner.best().variant()));
    try (WholePlans<?> plans = device.wholePlans(model.schedule());
        WholePlanTrial<?> trial =
            new WholePlanTrial<>(plans, WholePlanTrial.Rule.NO_SLOWER, needed)) {
      trial.tryInGroups(byGain, progress);
      return trial.choices();
    }
  }

  /** Tunes the settings of a session with these choices, and adds it to the plan. */
  private void add(
      CpuDevice.Sampled call, Map<String, String> choices, SessionSettings start, Duration budget) {
    Specialized model = call.model();
    Graft graft = model.with(catalog, choices);
    SessionSettings settings =
        TunedProvider.tune(
            Model.of(graft.model()),
            graft.operators(libraries),
            call.sample(),
            start,
            budget,
            progress);
    sessions.add(CpuIndex.Session.of(model.shapes(), settings, choices));
    code.putAll(libraries.code(graft.units()));
    // The first session is shown whole, and the others by what their kernels add.
    graft.placements().stream()
        .filter(each -> sessions.size() == 1 || Template.isUsers(each.implementation()))
        .forEach(placements::add);
  }

  private static double runtimeMicros(Result result) {
    return result.trials().stream()
        .filter(trial -> trial.variant().equals(CpuFamilies.RUNTIME))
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
    configuration.putAll(Result.effort(results));
    return configuration;
  }
}
