package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.util.Parallel;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Puts tuned choices to the test in the plan itself. A trial times a step alone, with its operands
 * in the cache; in a plan it meets cold weights, and neighbours with which it may overlap.
 */
final class WholePlanTrial implements AutoCloseable {
  /** A challenger must win nearly all of these, which noise alone seldom does. */
  private static final int ROUNDS = 12;

  private static final int WINS_NEEDED = 11;

  private final Backend backend;
  private final Schedule schedule;
  private final Merges merges;
  private final MeasuringStream instruments;
  private final Modules modules;
  private final Weights weights;
  private final IdentityHashMap<Step, Built> built = new IdentityHashMap<>();
  private Arrangement current;

  /** A step's key, and its implementations by the ids that were asked for. */
  private record Built(String key, Map<Optional<String>, Implementation> byId) {}

  /** Captures the plan with the given variant for each task's key. */
  WholePlanTrial(
      Backend backend,
      MeasuringStream instruments,
      Schedule schedule,
      Merges merges,
      Map<String, String> choices) {
    this.backend = backend;
    this.schedule = schedule;
    this.merges = merges;
    this.instruments = instruments;
    this.modules = backend.newModules();
    this.weights = new Weights(backend.gpu());
    try {
      this.current = capture(implement(choices), usual());
    } catch (RuntimeException e) {
      release();
      throw e;
    }
  }

  /** Changes to other choices if the plan is then clearly faster, and says if it is. */
  boolean adopts(Map<String, String> choices) {
    List<Implementation> steps = implement(choices);
    if (steps.equals(current.steps())) {
      return false;
    }
    Arrangement loser = capture(steps, usual());
    try {
      long wins = Stream.of(race(loser, ROUNDS)).filter(round -> round[1] < round[0]).count();
      if (wins >= WINS_NEEDED) {
        Arrangement winner = loser;
        loser = current;
        current = winner;
      }
      return wins >= WINS_NEEDED;
    } finally {
      loser.close();
    }
  }

  /** Returns the microseconds of the present plan and of another, round by round. */
  double[][] race(Arrangement other, int rounds) {
    return instruments.alternate(current::launch, other::launch, rounds);
  }

  Arrangement.Manner usual() {
    return new Arrangement.Manner(backend.launchesEarly(), true);
  }

  boolean prefetches() {
    return current.prefetches();
  }

  Arrangement capture(List<Implementation> steps, Arrangement.Manner manner) {
    return new Arrangement(
        backend, instruments, weights, schedule.inputs().values(), steps, manner);
  }

  /** Returns what runs under some choices. The same step and choice give the same object. */
  List<Implementation> implement(Map<String, String> choices) {
    List<Step> steps = merges.arrange(choices::containsKey);
    Map<Boolean, List<Step>> ready =
        steps.stream()
            .collect(Collectors.partitioningBy(s -> built(s).byId.containsKey(id(s, choices))));
    Parallel.map(ready.getOrDefault(false, List.of()), step -> implement(step, choices));
    return steps.stream().map(step -> implement(step, choices)).toList();
  }

  private Implementation implement(Step step, Map<String, String> choices) {
    return built(step)
        .byId
        .computeIfAbsent(
            id(step, choices),
            id ->
                Implementation.chosen(
                    step.operation(), id.orElse(null), backend.catalog(), modules));
  }

  private Optional<String> id(Step step, Map<String, String> choices) {
    return Optional.ofNullable(choices.get(built(step).key));
  }

  private synchronized Built built(Step step) {
    return built.computeIfAbsent(
        step, _ -> new Built(Task.key(step.operation()), new ConcurrentHashMap<>()));
  }

  @Override
  public void close() {
    current.close();
    release();
  }

  private void release() {
    built.values().forEach(step -> step.byId.values().forEach(Implementation::close));
    modules.close();
  }
}
