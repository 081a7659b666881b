package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.kernel.device.WholePlans;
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

/** Captures one schedule under different choices. What they share is compiled and stored once. */
public final class Arrangements implements WholePlans<Arrangement> {
  private final Backend backend;
  private final Schedule schedule;
  private final Merges merges;
  private final MeasuringStream instruments;
  private final Modules modules;
  private final Weights weights;
  private final IdentityHashMap<Step, Built> built = new IdentityHashMap<>();

  /** A step's key, and its implementations by the ids that were asked for. */
  private record Built(String key, Map<Optional<String>, Implementation> byId) {}

  public Arrangements(Backend backend, Schedule schedule) {
    this.backend = backend;
    this.schedule = schedule;
    this.merges = backend.catalog().merges(schedule);
    this.instruments = new MeasuringStream(backend);
    this.modules = backend.newModules();
    this.weights = new Weights(backend.gpu());
  }

  @Override
  public Arrangement open(Map<String, String> choices) {
    return capture(implement(choices), usual());
  }

  @Override
  public boolean isSame(Arrangement plan, Map<String, String> choices) {
    return implement(choices).equals(plan.steps());
  }

  /**
   * All rounds are queued at once, so that the GPU never waits for the host. Times are in
   * microseconds.
   */
  @Override
  public Stream<Round> race(Arrangement present, Arrangement challenger, int rounds) {
    return Stream.of(instruments.alternate(present::launch, challenger::launch, rounds))
        .map(round -> new Round(round[0], round[1]));
  }

  @Override
  public void release(Arrangement plan) {
    plan.close();
  }

  public Merges merges() {
    return merges;
  }

  public Arrangement.Manner usual() {
    return new Arrangement.Manner(backend.launchesEarly(), true);
  }

  public Arrangement capture(List<Implementation> steps, Arrangement.Manner manner) {
    return new Arrangement(backend, instruments, weights, schedule, steps, manner);
  }

  /** Returns what runs under some choices. The same step and choice give the same object. */
  public List<Implementation> implement(Map<String, String> choices) {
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
    built.values().forEach(step -> step.byId.values().forEach(Implementation::close));
    modules.close();
    instruments.close();
  }
}
