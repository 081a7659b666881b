package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.kernel.device.TargetDevice;
import io.lathe.internal.kernel.lower.Pieces.Piece;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Problems;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.util.Parallel;
import io.lathe.internal.util.SharedCache;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Function;

/**
 * Checks and times each choice in a session that holds just its task, on real weights and noise.
 */
final class CpuBench implements TargetDevice.TaskBench {
  private static final Duration TURN = Duration.ofMillis(5);
  private static final int TURNS = 6;

  /** Samples are as large as activations, and cheap to make again. */
  private static final int SAMPLES_KEPT = 4;

  private final Cpu cpu = Cpu.current();
  private final Target target;
  private final Libraries libraries;
  private final Map<String, Piece> pieces = new HashMap<>();
  private final Map<String, Entry> entries = new ConcurrentHashMap<>();
  private final SharedCache<String, Sample> samples = new SharedCache<>(SAMPLES_KEPT, _ -> {});

  /** For operators that ONNX Runtime lacks: from the first choice that ran without a fault. */
  private final Map<String, Sample> firstResults = new HashMap<>();

  private record Entry(Piece piece, Map<String, Variant> variants) {}

  CpuBench(Target target, Libraries libraries, List<Specialized> models) {
    this.target = target;
    this.libraries = libraries;
    models.forEach(
        each -> each.pieces().forEach(piece -> pieces.putIfAbsent(Specialized.key(piece), piece)));
  }

  /** ONNX Runtime comes first among the choices, for a task that it can do. */
  @Override
  public Problem problem(Task task, double share, List<Variant> variants) {
    Map<String, Variant> byId = new LinkedHashMap<>();
    variants.forEach(variant -> byId.putIfAbsent(variant.id(), variant));
    entries.put(task.key(), new Entry(Objects.requireNonNull(pieces.get(task.key())), byId));
    List<Variant> all = new ArrayList<>(byId.values());
    if (CpuFamilies.isStandard(task.operation())) {
      String id = CpuFamilies.RUNTIME;
      all.addFirst(new Variant(id, List::of, () -> Choice.plain(id, id, Fallback.version())));
    }
    return Problems.of(task, target, share, all);
  }

  private Entry entry(String key) {
    return Objects.requireNonNull(entries.get(key), key);
  }

  @Override
  public String machine() {
    return cpu.describe() + ", " + libraries.compiler().version();
  }

  @Override
  public int parallelism() {
    return Parallel.COUNT;
  }

  @Override
  public void run(List<Attempt> wave, Observer observer) {
    BooleanSupplier isOver =
        () -> {
          synchronized (observer) {
            return observer.isOver();
          }
        };
    // A large wave is taken in parts, so that a budget is not all spent on compiling.
    for (int from = 0; from < wave.size(); from += parallelism()) {
      List<Attempt> part = wave.subList(from, Math.min(from + parallelism(), wave.size()));
      if (observer.isOver()) {
        return;
      }
      List<Graft> grafts = part.stream().map(this::graft).toList();
      libraries.compile(grafts.stream().flatMap(graft -> graft.units().stream()).toList(), isOver);
      for (int i = 0; i < part.size(); i++) {
        if (grafts.get(i).units().stream().allMatch(libraries::has)) {
          observer.finished(part.get(i), attempt(part.get(i), grafts.get(i), observer));
        }
      }
    }
  }

  private Graft graft(Attempt attempt) {
    String key = attempt.problem().key();
    String id = attempt.choice().id();
    Piece piece = entry(key).piece;
    return Graft.of(
        piece.model(), List.of(piece), _ -> Optional.ofNullable(entry(key).variants.get(id)));
  }

  private Trial attempt(Attempt attempt, Graft graft, Observer observer) {
    String id = attempt.choice().id();
    Optional<String> uncompiled =
        graft.units().stream().flatMap(unit -> libraries.failure(unit).stream()).findFirst();
    if (uncompiled.isPresent()) {
      return Trial.failed(id, uncompiled.get());
    }
    observer.starting(attempt);
    try {
      Sample sample = check(attempt.problem().key(), id, graft);
      try (Runner runner = graft.open(libraries, cpu.settings())) {
        double micros = Turns.fastest(TURNS, () -> runner.micros(sample.inputs(), TURN));
        // Only here do the jobs run side by side.
        Optional<String> fault =
            graft.units().isEmpty()
                ? Optional.empty()
                : runner.inspect(sample.inputs(), sample::fault);
        return fault
            .map(why -> Trial.failed(id, "when its jobs run in parallel, " + why))
            .orElse(Trial.timed(id, micros));
      }
    } catch (BadInputException e) {
      return Trial.failed(id, String.valueOf(e.getMessage()));
    }
  }

  /** Returns the task's sample, once the kernels have given its result between guard zones. */
  private Sample check(String key, String id, Graft graft) {
    Piece piece = entry(key).piece;
    Graph graph = piece.model().graph();
    TensorType type = graph.type(graph.outputs().getFirst()).orElseThrow();
    Map<String, Library> loaded = libraries.load(graft.units());
    Function<Map<String, Tensor>, Tensor> run =
        inputs -> Guarded.run(graft.units(), loaded, inputs, type, Tensor::copy);
    Sample sample =
        CpuFamilies.isStandard(piece.step().operation())
            ? samples.use(key, () -> sample(piece), Function.identity())
            : firstResults.computeIfAbsent(key, _ -> Sample.of(piece, run, id));
    Optional<String> fault =
        graft.units().isEmpty()
            ? Optional.empty()
            : Guarded.run(graft.units(), loaded, sample.inputs(), type, sample::fault);
    if (fault.isPresent()) {
      throw new BadInputException(fault.get());
    }
    return sample;
  }

  private static Sample sample(Piece piece) {
    try (Plan reference = Reference.open(Model.of(Transformers.expand(piece.model())))) {
      return Sample.of(
          piece, inputs -> only(Probe.of(reference, inputs).outputs()), "ONNX Runtime");
    }
  }

  private static Tensor only(Map<String, Tensor> outputs) {
    return outputs.values().iterator().next();
  }
}
