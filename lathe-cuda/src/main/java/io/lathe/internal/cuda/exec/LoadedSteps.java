package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.TemplateLaunch;
import io.lathe.internal.util.Parallel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** A schedule's steps with their code and their weights on the GPU. */
final class LoadedSteps implements AutoCloseable {
  /** As they run, so some may be merged. */
  final List<Step> steps;

  final List<Implementation> ordered;
  final Implementation spoilers;
  final Modules modules;
  private final MachineCode cache;
  private final Weights.Lease lease;

  /**
   * Builds each step's recorded variant, or its preferred one if there is none to be had.
   *
   * @param whole the schedule whose outputs the launches write
   * @param modules gets the code, and is closed with these steps
   */
  LoadedSteps(
      Backend backend,
      Schedule schedule,
      Schedule whole,
      Map<String, String> choices,
      Weights weights,
      Modules modules) {
    this.steps = backend.catalog().arrange(schedule, choices);
    this.modules = modules;
    this.cache = backend.code();
    List<Implementation> built = Collections.synchronizedList(new ArrayList<>());
    try {
      this.ordered =
          Parallel.map(
              steps,
              step -> {
                Implementation implementation =
                    Implementation.chosen(
                        step.operation(),
                        choices.get(Task.key(step.operation())),
                        backend.catalog(),
                        modules);
                built.add(implementation);
                return implementation;
              });
      this.spoilers = Implementation.of("spoil", spoilers(whole, launches()), modules);
      this.lease = weights.lease(launches());
    } catch (RuntimeException | Error e) {
      built.forEach(Implementation::close);
      modules.close();
      throw e;
    }
  }

  /** A failure that nothing reports as hidden has put NaN into all that depends on it. */
  private static List<Launch> spoilers(Schedule schedule, List<Launch> launches) {
    boolean carriesNan = schedule.safeguards().wider().isPresent();
    boolean hides =
        launches.stream()
            .flatMap(launch -> launch.operands().stream())
            .anyMatch(
                view -> view.isStatus() && (!carriesNan || view.offset() == Buffer.Status.HIDDEN));
    return schedule.outputs().values().stream()
        .filter(view -> hides && view.isEdge() && view.type().isFloat() && !view.dims().isEmpty())
        .map(Families::spoil)
        .toList();
  }

  List<Launch> launches() {
    return ordered.stream().flatMap(step -> step.launches().stream()).toList();
  }

  /** Returns the id of each task's variant, by the task's key. */
  Map<String, String> choices() {
    Map<String, String> choices = new HashMap<>();
    for (int i = 0; i < steps.size(); i++) {
      choices.put(Task.key(steps.get(i).operation()), ordered.get(i).id());
    }
    return choices;
  }

  /** Returns all that was compiled, as {@link MachineCode} takes it back. */
  Map<String, byte[]> code() {
    Map<String, byte[]> all = new HashMap<>();
    for (Launch launch :
        Stream.concat(launches().stream(), spoilers.launches().stream()).toList()) {
      Map<String, byte[]> own =
          launch instanceof TemplateLaunch kernel
              ? Map.of(kernel.source(), cache.get(kernel.source()))
              : ((LibraryCall) launch).code();
      own.forEach((recipe, bytes) -> all.put(cache.key(recipe), bytes));
    }
    return all;
  }

  @Override
  public void close() {
    ordered.forEach(Implementation::close);
    modules.close();
    lease.close();
  }
}
