package io.lathe.internal.cuda;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.kernel.lower.BatchSlice;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Sections;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.util.Quantiles;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.function.Supplier;

/** Decides whether a plan's large calls from the host run in slices, and makes them do so. */
final class Slicer {
  private static final long MIN_BYTES = 8 << 20;
  private static final int MAX_SLICES = 8;

  private static final double WORTH_KEEPING = 0.98;
  private static final int ROUNDS = 15;

  /** Half of what the verifier allows an FP16 plan, as is the bound on each element. */
  private static final Tolerance TOLERANCE =
      new Tolerance(OptionalDouble.of(5e-3), Optional.empty(), 0);

  /** Calls in slices, timed in turn with whole ones. */
  private record Trial(Slicing slicing, double millis, double wholeMillis) {
    double ratio() {
      return millis / wholeMillis;
    }
  }

  private final CudaPlan plan;
  private final SliceChoices choices;
  private final Map<String, Double> taskMillis = new HashMap<>();
  private final List<Slicing> kept = new ArrayList<>();
  private final Map<String, byte[]> code = new HashMap<>();
  private final List<String> verdicts = new ArrayList<>();

  /** {@code choices} and {@code tuning} are those of the plan's whole programs. */
  Slicer(Backend backend, CudaPlan plan, Map<String, String> choices, List<Result> tuning) {
    this.plan = plan;
    this.choices = new SliceChoices(backend, choices);
    tuning.stream()
        .filter(task -> task.best().micros() != null)
        .forEach(task -> taskMillis.put(task.key(), task.best().microsOrInfinity() / 1e3));
  }

  /** Makes an opened plan slice as it was decided, unless {@code LATHE_SLICES} is "off". */
  static void restore(CudaPlan plan, List<Slicing> slicings) {
    if (!"off".equals(System.getenv("LATHE_SLICES"))) {
      slicings.forEach(each -> plan.slice(each.shapes(), each.cut(), each.choices()));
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
    List<Integer> counts = counts(whole);
    if (counts.isEmpty()) {
      return "1 (the batch does not divide into provably independent slices)";
    }
    Map<String, Tensor> sample = samples.getFirst();
    double alone = medians(List.of(() -> plan.runUnsliced(sample)))[0];
    SliceCosts costs = SliceCosts.of(in, out, alone, timed(plan.prepare(shapes)));
    Trial best = bestCut(sample, costs, counts.getFirst());
    for (int count : counts.subList(1, counts.size())) {
      Trial fewer = bestCut(sample, costs, count);
      if (fewer.ratio() < best.ratio()) {
        best = fewer;
      } else if (best.ratio() <= WORTH_KEEPING) {
        break;
      }
    }
    return keep(best, samples);
  }

  /** Returns the most slices that the batch divides into, and then ever fewer by halves. */
  private static List<Integer> counts(Schedule whole) {
    List<Integer> counts = new ArrayList<>();
    for (int count = MAX_SLICES; count > 1; count--) {
      if ((counts.isEmpty() || count <= counts.getLast() / 2)
          && BatchSlice.of(whole, count).isPresent()) {
        counts.add(count);
      }
    }
    return counts;
  }

  private List<SliceCosts.Timed> timed(Program program) {
    return program.steps().stream()
        .map(
            step ->
                new SliceCosts.Timed(
                    step.span(), taskMillis.getOrDefault(Task.key(step.operation()), 0.0)))
        .toList();
  }

  /** Slices ever more of the steps, for as long as that helps. */
  private Trial bestCut(Map<String, Tensor> sample, SliceCosts costs, int count) {
    Schedule whole = plan.lowered(Schedule.shapes(sample));
    List<Cut> cuts =
        costs.worthTrying(count).stream()
            .map(cut -> Sections.of(whole, cut).isPresent() ? cut : Cut.all(count))
            .distinct()
            .toList();
    Trial best = trial(sample, whole, cuts.getFirst());
    for (Cut cut : cuts.subList(1, cuts.size())) {
      Trial longer = trial(sample, whole, cut);
      if (longer.ratio() >= best.ratio()) {
        break;
      }
      best = longer;
    }
    return best;
  }

  private Trial trial(Map<String, Tensor> sample, Schedule whole, Cut cut) {
    Map<String, Shape> shapes = Schedule.shapes(sample);
    List<Program> programs = plan.slice(shapes, cut, choices.at(whole, cut));
    double[] millis = medians(List.of(() -> plan.runUnsliced(sample), () -> plan.run(sample)));
    return new Trial(new Slicing(shapes, cut, Program.choices(programs)), millis[1], millis[0]);
  }

  /** Leaves the plan as a bundle will open it, if the trial won and its outputs agree. */
  private String keep(Trial best, List<Map<String, Tensor>> samples) {
    Slicing slicing = best.slicing;
    String cut = slicing.cut().describe(plan.lowered(slicing.shapes()).steps().size());
    String times =
        String.format(
            Locale.ROOT, "%.2f ms in %s, %.2f ms in one", best.millis, cut, best.wholeMillis);
    if (best.ratio() > WORTH_KEEPING) {
      plan.unslice(slicing.shapes());
      return "1 (%s)".formatted(times);
    }
    List<Program> programs = plan.slice(slicing.shapes(), slicing.cut(), slicing.choices());
    if (!samples.stream().allMatch(this::agrees)) {
      plan.unslice(slicing.shapes());
      return "1 (the outputs of %s differ too much)".formatted(cut);
    }
    code.putAll(Program.code(programs));
    kept.add(slicing);
    return "%s (%s)".formatted(slicing.cut().count(), times);
  }

  /** The verifier sees only the sliced call, and so this is what vouches for the whole program. */
  private boolean agrees(Map<String, Tensor> sample) {
    try (Tensors whole = plan.runUnsliced(sample);
        Tensors sliced = plan.run(sample)) {
      return whole.asMap().keySet().stream().allMatch(y -> agree(whole.get(y), sliced.get(y)));
    }
  }

  static boolean agree(Tensor whole, Tensor sliced) {
    return Parity.compare("", sliced, whole, Precision.FP16, TOLERANCE).failure() == null;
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
    return Arrays.stream(millis).map(Arrays::stream).mapToDouble(Quantiles::median).toArray();
  }

  private static long bytes(Map<String, View> edges) {
    return edges.values().stream().mapToLong(view -> view.buffer().bytes()).sum();
  }
}
