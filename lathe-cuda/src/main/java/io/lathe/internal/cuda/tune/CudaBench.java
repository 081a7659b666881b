package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.kernel.device.TargetDevice;
import io.lathe.internal.kernel.lower.Merged;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Problems;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.kernel.tune.TrialBench.Attempt;
import io.lathe.internal.util.Parallel;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Compiles and tries the variants of a plan's tasks on the GPU. */
final class CudaBench implements TargetDevice.TaskBench {
  /** A task with its variants by id, and the one with whose output all others must agree. */
  private static final class Subject {
    final Operation operation;
    final Map<String, Variant> variants = new LinkedHashMap<>();
    @Nullable Implementation reference;

    Subject(Operation operation) {
      this.operation = operation;
    }
  }

  private record Built(Attempt attempt, Implementation implementation) {}

  private final Backend backend;
  private final MeasuringStream instruments;
  private final DeviceMemory scratch;
  private final Modules references;
  private final Map<String, Subject> subjects = new ConcurrentHashMap<>();

  CudaBench(Backend backend) {
    this.backend = backend;
    this.instruments = new MeasuringStream(backend);
    this.scratch = new DeviceMemory(backend.gpu());
    this.references = backend.newModules();
  }

  @Override
  public Problem problem(Task task, double share, List<Variant> variants) {
    Subject subject = new Subject(task.operation());
    variants.forEach(variant -> subject.variants.putIfAbsent(variant.id(), variant));
    subjects.putIfAbsent(task.key(), subject);
    return Problems.of(task, backend.catalog().target(), share, subject.variants.values());
  }

  @Override
  public String machine() {
    Gpu gpu = backend.gpu();
    return "%s (%s multiprocessors)".formatted(gpu.name(), gpu.multiprocessors());
  }

  @Override
  public int parallelism() {
    return Parallel.COUNT;
  }

  @Override
  public void run(List<Attempt> wave, Observer observer) {
    List<Built> built = new ArrayList<>();
    try (Modules modules = backend.newModules()) {
      try {
        Parallel.map(wave, attempt -> build(attempt, modules, observer))
            .forEach(each -> each.ifPresent(built::add));
        Map<Subject, List<Built>> bySubject = new LinkedHashMap<>();
        for (Built each : built) {
          bySubject.computeIfAbsent(subject(each.attempt), _ -> new ArrayList<>()).add(each);
        }
        Parallel.map(
            List.copyOf(bySubject.entrySet()),
            entry -> reference(entry.getKey(), entry.getValue()));
        bySubject.forEach((subject, field) -> race(subject, field, observer));
      } finally {
        built.forEach(each -> each.implementation.close());
      }
    }
  }

  private Subject subject(Attempt attempt) {
    return Objects.requireNonNull(subjects.get(attempt.problem().key()));
  }

  private Optional<Built> build(Attempt attempt, Modules modules, Observer observer) {
    String id = attempt.choice().id();
    synchronized (this) {
      if (observer.isOver()) {
        return Optional.empty();
      }
    }
    try {
      Variant variant = Objects.requireNonNull(subject(attempt).variants.get(id));
      return Optional.of(new Built(attempt, Implementation.of(variant, modules)));
    } catch (CudaException declined) {
      synchronized (this) {
        observer.finished(attempt, Trial.failed(id, String.valueOf(declined.getMessage())));
      }
      return Optional.empty();
    }
  }

  /**
   * The reference is the first of our own variants to be tried, so that none runs unannounced. A
   * user's is the reference only for an operator that nothing of ours computes. Merged steps must
   * agree with the same steps apart.
   */
  private Implementation reference(Subject subject, List<Built> field) {
    if (subject.reference == null && subject.operation instanceof Merged merged) {
      subject.reference = Implementation.apart(merged, backend.catalog(), references);
    }
    if (subject.reference == null) {
      List<String> ids = field.stream().map(each -> each.implementation.id()).toList();
      boolean custom = subject.variants.keySet().stream().allMatch(Template::isUsers);
      subject.reference =
          ids.stream()
              .filter(id -> custom || !Template.isUsers(id))
              .findFirst()
              .map(
                  id ->
                      Implementation.of(
                          Objects.requireNonNull(subject.variants.get(id)), references))
              .orElseGet(
                  () -> Implementation.preferred(subject.operation, backend.catalog(), references));
    }
    return subject.reference;
  }

  private void race(Subject subject, List<Built> field, Observer observer) {
    Implementation reference = reference(subject, field);
    List<Implementation> all = new ArrayList<>(List.of(reference));
    field.forEach(each -> all.add(each.implementation));
    Deque<Built> waiting = new ArrayDeque<>(field);
    field.stream()
        .filter(each -> each.implementation.id().equals(reference.id()) && waiting.remove(each))
        .forEach(waiting::addFirst);
    while (!waiting.isEmpty()) {
      try (TrialHarness harness =
          new TrialHarness(backend, instruments, scratch, subject.operation, all)) {
        boolean intact = false;
        do {
          Built next = waiting.removeFirst();
          observer.starting(next.attempt);
          if (!intact) {
            harness.prime(reference);
          }
          Trial trial = harness.trial(next.implementation);
          observer.finished(next.attempt, trial);
          intact = trial.micros() != null;
        } while (intact && !waiting.isEmpty());
      }
    }
  }

  @Override
  public void close() {
    subjects.values().stream()
        .flatMap(subject -> Stream.ofNullable(subject.reference))
        .forEach(Implementation::close);
    references.close();
    scratch.close();
    instruments.close();
  }
}
