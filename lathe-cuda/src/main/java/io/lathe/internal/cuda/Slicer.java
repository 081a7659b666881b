package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Workers;
import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.BatchSlice;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Decides whether a plan's large calls from the host run in slices, and makes them do so. */
final class Slicer {
  private static final long MIN_BYTES = 8 << 20;
  private static final int MAX_SLICES = 8;

  private static final double WORTH_KEEPING = 0.98;
  private static final int ROUNDS = 15;

  /** Half of what the verifier allows an FP16 plan, as is the bound on each element. */
  private static final double RELATIVE_L2 = 5e-3;

  private static final double ELEMENT_ERROR = 10 * RELATIVE_L2;

  /** Calls in slices, timed in turn with whole ones. */
  private record Trial(
      Slicing slicing, Map<String, byte[]> code, double millis, double wholeMillis) {
    double ratio() {
      return millis / wholeMillis;
    }

    String times() {
      return String.format(
          Locale.ROOT,
          "%.2f ms in %s slices, %.2f ms in one",
          millis,
          slicing.count(),
          wholeMillis);
    }
  }

  private final Backend backend;
  private final CudaPlan plan;
  private final Map<String, String> choices;
  private final List<Slicing> kept = new ArrayList<>();
  private final Map<String, byte[]> code = new HashMap<>();
  private final List<String> verdicts = new ArrayList<>();

  /** {@code choices} are those of the plan's whole programs. */
  Slicer(Backend backend, CudaPlan plan, Map<String, String> choices) {
    this.backend = backend;
    this.plan = plan;
    this.choices = choices;
  }

  /** Makes an opened plan slice as it was decided, unless {@code LATHE_SLICES} is "off". */
  static void restore(CudaPlan plan, List<Slicing> slicings) {
    if (!"off".equals(System.getenv("LATHE_SLICES"))) {
      slicings.forEach(each -> plan.slice(each.shapes(), each.count(), each.choices()));
    }
  }

  /** Tries slices for each set of shapes among the samples. */
  void decide(List<Map<String, Tensor>> samples) {
    for (Map<String, Shape> shapes : samples.stream().map(Schedule::shapes).distinct().toList()) {
      try {
        verdicts.add(
            decide(
                shapes, samples.stream().filter(s -> Schedule.shapes(s).equals(shapes)).toList()));
      } catch (CudaException e) {
        plan.unslice(shapes);
        verdicts.add("1 (slices failed: " + e.getMessage() + ")");
      }
    }
  }

  List<Slicing> kept() {
    return kept;
  }

  /** Returns the machine code of the slices that were kept. */
  Map<String, byte[]> code() {
    return code;
  }

  /** Returns the number of slices for each set of shapes, with the reason. */
  String describe() {
    return String.join("; ", verdicts);
  }

  private String decide(Map<String, Shape> shapes, List<Map<String, Tensor>> samples) {
    Schedule whole = plan.lowered(shapes);
    long in = bytes(whole.inputs());
    long out = bytes(whole.outputs());
    if (in + out < MIN_BYTES) {
      return "1 (a call moves little)";
    }
    List<Integer> counts =
        IntStream.rangeClosed(2, MAX_SLICES)
            .filter(count -> BatchSlice.of(whole, count).isPresent())
            .boxed()
            .toList();
    if (counts.isEmpty()) {
      return "1 (the batch does not divide into provably independent slices)";
    }
    Map<String, Tensor> sample = samples.getFirst();
    double alone = medians(List.of(() -> plan.runUnsliced(sample)))[0];
    List<Trial> trials = new ArrayList<>();
    int launches = plan.prepare(shapes).launches().size();
    for (int count : SliceCosts.of(in, out, alone, launches).worthTrying(counts)) {
      Map<String, String> carried = carry(whole, BatchSlice.of(whole, count).orElseThrow());
      Map<String, byte[]> own = plan.slice(shapes, count, carried).orElseThrow().code();
      if (!samples.stream().allMatch(this::agrees)) {
        plan.unslice(shapes);
        return "1 (the outputs of %s slices differ too much)".formatted(count);
      }
      double[] millis = medians(List.of(() -> plan.runUnsliced(sample), () -> plan.run(sample)));
      trials.add(new Trial(new Slicing(shapes, count, carried), own, millis[1], millis[0]));
    }
    return trials.isEmpty()
        ? "1 (slices would cost more in launches than they hide in copies)"
        : keepBest(trials);
  }

  /** The plan is still sliced as in the last of the trials. */
  private String keepBest(List<Trial> trials) {
    Trial best = Collections.min(trials, Comparator.comparingDouble(Trial::ratio));
    Slicing slicing = best.slicing;
    if (best.ratio() > WORTH_KEEPING) {
      plan.unslice(slicing.shapes());
      return "1 (%s)".formatted(best.times());
    }
    if (slicing.count() != trials.getLast().slicing.count()) {
      var _ = plan.slice(slicing.shapes(), slicing.count(), slicing.choices()).orElseThrow();
    }
    code.putAll(best.code);
    kept.add(slicing);
    return "%s (%s)".formatted(slicing.count(), best.times());
  }

  /** Gives each of a slice's tasks the variant of the same step of the whole, or one like it. */
  private Map<String, String> carry(Schedule whole, Schedule slice) {
    Map<List<Node>, Step> merges = new HashMap<>();
    backend.catalog().merges(slice).all().forEach(m -> merges.put(m.step().nodes(), m.step()));
    IdentityHashMap<Step, Step> twins = new IdentityHashMap<>();
    for (int i = 0; i < whole.steps().size(); i++) {
      twins.put(whole.steps().get(i), slice.steps().get(i));
    }
    Map<String, String> wanted = new HashMap<>();
    List<Step> steps = new ArrayList<>();
    for (Step step : backend.catalog().arrange(whole, choices)) {
      Step twin = twins.getOrDefault(step, merges.get(step.nodes()));
      String id = choices.get(Task.key(step.operation()));
      if (twin != null && id != null) {
        wanted.putIfAbsent(Task.key(twin.operation()), id);
        steps.add(twin);
      }
    }
    Map<String, String> carried = new ConcurrentHashMap<>();
    try (Modules modules = backend.newModules()) {
      Workers.map(
          Task.ofSteps(steps),
          task ->
              Optional.ofNullable(wanted.get(task.key()))
                  .flatMap(id -> nearest(task.operation(), id, modules))
                  .map(id -> carried.put(task.key(), id)));
    }
    return carried;
  }

  /** Returns this id if it can be built for the operation, or else its family's first that can. */
  private Optional<String> nearest(Operation operation, String id, Modules modules) {
    Stream<Variant> kin =
        backend.catalog().contenders(operation).stream()
            .filter(family -> family.owns(id))
            .flatMap(family -> family.variants(operation, backend.catalog().target()).stream());
    return Stream.concat(backend.catalog().find(operation, id).stream(), kin)
        .filter(variant -> builds(variant, modules))
        .map(Variant::id)
        .findFirst();
  }

  private static boolean builds(Variant variant, Modules modules) {
    try {
      Implementation.of(variant, modules).close();
      return true;
    } catch (CudaException declined) {
      return false;
    }
  }

  /** The verifier sees only the sliced call, and so this is what vouches for the whole program. */
  private boolean agrees(Map<String, Tensor> sample) {
    try (Tensors whole = plan.runUnsliced(sample);
        Tensors sliced = plan.run(sample)) {
      return whole.asMap().keySet().stream().allMatch(y -> agree(whole.get(y), sliced.get(y)));
    }
  }

  static boolean agree(Tensor whole, Tensor sliced) {
    if (!whole.dataType().isFloat()) {
      return whole.data().mismatch(sliced.data()) < 0;
    }
    long size = whole.shape().size();
    double squares = 0;
    for (long i = 0; i < size; i++) {
      double value = sliced.getDouble(i);
      squares += Double.isFinite(value) ? value * value : 0;
    }
    double rms = Math.sqrt(squares / (double) size);
    double errors = 0;
    for (long i = 0; i < size; i++) {
      double a = whole.getDouble(i);
      double b = sliced.getDouble(i);
      if (Double.compare(a, b) != 0) {
        if (!Double.isFinite(b) || !(Math.abs(a - b) <= ELEMENT_ERROR * (rms + Math.abs(b)))) {
          return false;
        }
        errors += (a - b) * (a - b);
      }
    }
    return errors <= RELATIVE_L2 * RELATIVE_L2 * squares;
  }

  /** Times calls in turn, and returns the median milliseconds of each. */
  private static double[] medians(List<Supplier<Tensors>> calls) {
    double[][] millis = new double[calls.size()][ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
      for (int i = 0; i < calls.size(); i++) {
        long start = System.nanoTime();
        calls.get(i).get().close();
        millis[i][round] = (double) (System.nanoTime() - start) / 1e6;
      }
    }
    return Arrays.stream(millis)
        .mapToDouble(each -> Arrays.stream(each).sorted().toArray()[ROUNDS / 2])
        .toArray();
  }

  private static long bytes(Map<String, View> edges) {
    return edges.values().stream().mapToLong(view -> view.buffer().bytes()).sum();
  }
}
