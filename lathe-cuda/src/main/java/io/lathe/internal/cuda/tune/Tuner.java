package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Catalog;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Workers;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/**
 * Chooses each task's variant by timing. Work goes in waves: the variants that are worth most are
 * compiled on all cores, then timed on an otherwise idle GPU against their task's leader.
 */
public final class Tuner {
  private static final int WAVE = 8 * Workers.COUNT;
  private static final int MAX_TRIALS_PER_TASK = 16;

  /**
   * A baseline picks among the libraries' first proposals, as a framework's benchmark mode does.
   */
  private static final int BASELINE_TRIALS_PER_TASK = 3;

  /** A task that the profile does not mention still counts for this much of the whole. */
  private static final double MIN_SHARE = 1e-3;

  record Entry(Contest contest, Variant variant) {}

  private record Leader(Implementation implementation, Trial trial) {}

  private final Backend backend;
  private final Modules modules;
  private final TrialBench bench;
  private final Map<Contest, Leader> leaders = new ConcurrentHashMap<>();

  private Tuner(Backend backend, Modules modules, TrialBench bench) {
    this.backend = backend;
    this.modules = modules;
    this.bench = bench;
  }

  /**
   * Returns a record for each distinct task of the schedules. Once the budget is spent, no more
   * variants are built; each task's preferred variant is built and timed in any case.
   */
  public static List<TuningRecord> tune(
      Backend backend,
      List<Schedule> schedules,
      Profile profile,
      Duration budget,
      Progress progress) {
    try (Modules modules = backend.newModules();
        TrialBench bench = new TrialBench(backend)) {
      Tuner tuner = new Tuner(backend, modules, bench);
      try {
        return tuner.run(Task.of(schedules), profile, budget, progress);
      } finally {
        tuner.leaders.values().forEach(leader -> leader.implementation.close());
      }
    }
  }

  /** Returns a task's part of the profiled time. A fused step inherits that of all its nodes. */
  static double share(Task task, Profile profile) {
    Map<String, Double> millis =
        profile.entries().stream()
            .collect(Collectors.toMap(Profile.Entry::node, Profile.Entry::millis, Double::sum));
    double own =
        task.steps().stream()
            .flatMap(step -> step.nodes().stream())
            .mapToDouble(node -> millis.getOrDefault(node.name(), 0.0))
            .sum();
    return own > 0 ? Math.max(own / profile.totalMillis(), MIN_SHARE) : MIN_SHARE;
  }

  private List<TuningRecord> run(
      List<Task> tasks, Profile profile, Duration budget, Progress progress) {
    long start = System.nanoTime();
    String work = backend.catalog().style().fuses() ? "Tuning kernels" : "Timing the libraries";
    int seconds = Math.clamp(budget.toSeconds(), 1, Integer.MAX_VALUE);
    progress.step(work, 0, seconds);
    List<Contest> contests = Workers.map(tasks, task -> open(task, share(task, profile)));
    contests.forEach(contest -> race(contest, List.of()));
    PriorityQueue<Contest> open = Contest.queue(contests);
    int trialsPerTask =
        backend.catalog().style().fuses() ? MAX_TRIALS_PER_TASK : BASELINE_TRIALS_PER_TASK;
    while (!open.isEmpty() && since(start).compareTo(budget) < 0) {
      progress.step(work, (int) Math.min(since(start).toSeconds(), seconds - 1), seconds);
      List<Entry> wave = nextWave(open, WAVE, trialsPerTask);
      List<Optional<Implementation>> built =
          Workers.map(
              wave, entry -> since(start).compareTo(budget) < 0 ? build(entry) : Optional.empty());
      Map<Contest, List<Implementation>> challengers = new LinkedHashMap<>();
      for (int i = 0; i < wave.size(); i++) {
        Contest contest = wave.get(i).contest;
        built.get(i).ifPresent(challengers.computeIfAbsent(contest, _ -> new ArrayList<>())::add);
      }
      challengers.forEach(this::race);
    }
    progress.step(work, seconds, seconds);
    return contests.stream().map(contest -> contest.result(leader(contest).trial)).toList();
  }

  private static Duration since(long start) {
    return Duration.ofNanos(System.nanoTime() - start);
  }

  private Contest open(Task task, double share) {
    Catalog catalog = backend.catalog();
    // Only outputs of floats can be compared, and nothing else has a choice of variants.
    List<Family> families =
        task.operation().output().type().isFloat()
            ? catalog.contenders(task.operation())
            : List.of();
    Contest contest =
        new Contest(
            task,
            share,
            families.stream()
                .map(family -> family.variants(task.operation(), catalog.target()))
                .toList());
    Implementation first = Implementation.preferred(task.operation(), catalog, modules);
    contest.exclude(first.id());
    leaders.put(contest, new Leader(first, Trial.failed(first.id(), "not timed")));
    return contest;
  }

  static List<Entry> nextWave(PriorityQueue<Contest> open, int size, int trialsPerTask) {
    List<Entry> wave = new ArrayList<>();
    while (wave.size() < size && !open.isEmpty()) {
      Contest contest = open.remove();
      Optional<Variant> variant = contest.next();
      if (variant.isPresent()) {
        wave.add(new Entry(contest, variant.get()));
        if (contest.started() < trialsPerTask) {
          open.add(contest);
        }
      }
    }
    return wave;
  }

  private Optional<Implementation> build(Entry entry) {
    try {
      return Optional.of(Implementation.of(entry.variant, modules));
    } catch (CudaException declined) {
      synchronized (entry.contest) {
        entry.contest.record(
            List.of(Trial.failed(entry.variant.id(), String.valueOf(declined.getMessage()))));
      }
      return Optional.empty();
    }
  }

  /** Times challengers beside the leader, keeps the fastest and frees the others. */
  private void race(Contest contest, List<Implementation> challengers) {
    List<Implementation> field = new ArrayList<>(challengers);
    field.addFirst(leader(contest).implementation);
    List<Trial> trials = bench.run(contest.task.operation(), field);
    contest.record(trials);
    Trial best = Contest.best(trials);
    leaders.put(contest, new Leader(field.remove(trials.indexOf(best)), best));
    field.forEach(Implementation::close);
  }

  private Leader leader(Contest contest) {
    return Objects.requireNonNull(leaders.get(contest));
  }
}
