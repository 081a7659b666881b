package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.Once;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.SizeClasses;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.size.Size;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * A model with open sizes on the GPU. Each call runs in the variants of a size class near it, by
 * preference a larger one, and one that leaves its range is repeated in a wide form of the same
 * kind, which is built when first needed. Safe from many threads.
 */
public final class GeneralForm implements AutoCloseable {
  /**
   * A class's tiles fit the GPU at its own size and may need another wave just above it, so a call
   * rather takes a class that is larger, by up to this factor.
   */
  private static final double REACH_DOWN = 1.6;

  private final Engine engine;
  private final Schedule open;
  private final List<Binding> classes;
  private final Size work;
  private final double[] typicalWork;
  private final List<OpenProgram> programs;
  private final boolean slow;
  private final Once<Optional<GeneralForm>> wide = new Once<>(this::widened);
  private volatile Optional<GeneralForm> builtWide = Optional.empty();

  /** {@code choices} gives variants' ids by the keys of the classes' tasks. */
  public GeneralForm(
      Engine engine, Schedule open, List<Binding> classes, Map<String, String> choices) {
    this.engine = engine;
    this.open = open;
    this.classes = classes;
    this.work = work(open);
    this.typicalWork = classes.stream().mapToDouble(each -> (double) each.value(work)).toArray();
    SizeClasses sized = new SizeClasses(open, classes);
    Backend backend = engine.backend().with(sized.forCalls(engine.backend().catalog()));
    List<LoadedSteps> built = Collections.synchronizedList(new ArrayList<>());
    try (Modules modules = backend.newModules()) {
      this.programs =
          Parallel.map(
              IntStream.range(0, classes.size()).boxed().toList(),
              i -> {
                LoadedSteps loaded =
                    new LoadedSteps(
                        backend,
                        sized.schedules().get(i),
                        open,
                        choices,
                        engine.weights(),
                        modules.share());
                built.add(loaded);
                return new OpenProgram(loaded, open, classes.get(i), engine);
              });
    } catch (RuntimeException | Error e) {
      built.forEach(LoadedSteps::close);
      throw e;
    }
    this.slow = built.stream().anyMatch(CudaFamilies::hasSlowStep);
  }

  /** Returns the measure by which calls are near or far: the elements that all steps write. */
  public static Size work(Schedule open) {
    return open.steps().stream()
        .map(step -> step.operation().output().dims().size())
        .reduce(Size.ONE, Size::plus);
  }

  /** Returns a step for which no variant takes its open sizes at run time. */
  public static Optional<Step> uncovered(Backend backend, Schedule open, Binding typical) {
    SizeClasses sized = new SizeClasses(open, List.of(typical));
    Catalog catalog = sized.forCalls(backend.catalog());
    return sized.schedules().getFirst().steps().stream()
        .filter(step -> !catalog.byPreference(step.operation()).iterator().hasNext())
        .findFirst();
  }

  public Schedule schedule() {
    return open;
  }

  /** Returns the id of each task's variant, by the task's key. */
  public Map<String, String> choices() {
    Map<String, String> all = new HashMap<>();
    programs.forEach(program -> all.putAll(program.loaded().choices()));
    return all;
  }

  public Map<String, byte[]> code() {
    Map<String, byte[]> all = new HashMap<>();
    programs.forEach(program -> all.putAll(program.loaded().code()));
    return all;
  }

  /** Whether the form that now serves has a step that only a kernel for one shape does well. */
  public boolean isSlow() {
    return builtWide.filter(_ -> engine.repeats().queuesWide()).orElse(this).slow;
  }

  /** Sets aside the memory for calls up to the largest class. */
  public void makeRoom() {
    at(classes.getLast()).map(HostCall::inRing).ifPresent(engine::makeRoom);
  }

  public boolean admits(Binding binding) {
    return at(binding).isPresent();
  }

  private Optional<Executable> at(Binding binding) {
    double wanted = (double) binding.value(work);
    double[] distances = new double[typicalWork.length];
    for (int i = 0; i < distances.length; i++) {
      double ratio = typicalWork[i] / wanted;
      distances[i] =
          ratio >= 1 && ratio <= REACH_DOWN ? ratio - REACH_DOWN : Math.abs(Math.log(ratio));
    }
    for (int tried = 0; tried < distances.length; tried++) {
      int nearest = 0;
      for (int i = 1; i < distances.length; i++) {
        nearest = distances[i] < distances[nearest] ? i : nearest;
      }
      Optional<Executable> call = programs.get(nearest).at(binding);
      if (call.isPresent()) {
        return call;
      }
      distances[nearest] = Double.POSITIVE_INFINITY;
    }
    return Optional.empty();
  }

  /** Runs a call from the host. Returns nothing if neither this form nor its wide one can. */
  public Optional<Tensors> run(Binding binding, Map<String, Tensor> inputs) {
    return at(binding)
        .flatMap(
            call ->
                engine.runChecked(
                    HostCall.inRing(call),
                    open.safeguards(),
                    inputs,
                    () -> wide.get().flatMap(form -> form.run(binding, inputs))));
  }

  /** Returns the call that is to be queued, in the wide form if that serves such calls. */
  Optional<Executable> queued(Binding binding) {
    return open.safeguards().wider().isPresent() && engine.repeats().queuesWide()
        ? wide.get().flatMap(form -> form.at(binding))
        : at(binding);
  }

  /** Queues a call on device tensors, and returns whether this form could. */
  public boolean enqueue(Binding binding, Map<Buffer, Long> edges, long stream) {
    Optional<Executable> call = queued(binding);
    call.ifPresent(each -> engine.enqueue(each, edges, stream));
    return call.isPresent();
  }

  private Optional<GeneralForm> widened() {
    Schedule wider = open.safeguards().wider().orElseThrow().get();
    List<Binding> one = List.of(classes.get(classes.size() / 2));
    if (uncovered(engine.backend(), wider, one.getFirst()).isEmpty()) {
      builtWide = Optional.of(new GeneralForm(engine, wider, one, Map.of()));
    }
    return builtWide;
  }

  /** No thread may be using it. */
  @Override
  public void close() {
    programs.forEach(OpenProgram::close);
    builtWide.ifPresent(GeneralForm::close);
  }
}
