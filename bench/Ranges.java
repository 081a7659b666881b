import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.internal.ort.DefaultProvider;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.report.Environment;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.IdleThreads;
import io.lathe.internal.workload.SampleFiles;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensor;
import io.lathe.traffic.Recorder;

/**
 * Optimizes WORK/model.onnx for the calls in WORK/recorded, once from a recording and once from
 * their bare ranges, and times each bundle against the baseline on the calls in WORK/timed.
 * bench/ranges prepares the folder.
 *
 * <pre>
 * scripts/java bench/Ranges.java WORK ROUNDS [quick]
 * </pre>
 */
static final double TOLERANCE = 0.05;

static final int CALLS_A_TURN = 4;

void main(String[] arguments) {
  Path work = Path.of(arguments[0]);
  int rounds = Integer.parseInt(arguments[1]);
  boolean quick = arguments.length > 2;
  Model model = Model.read(work.resolve("model.onnx"));
  var recorded = SampleFiles.read(work.resolve("recorded"), model.signature(), IO::println);
  var timed = SampleFiles.read(work.resolve("timed"), model.signature(), IO::println);

  Recorder recorder = Recorder.of(baseline(model));
  try (Plan plan = recorder.plan()) {
    recorded.forEach(call -> plan.run(call).close());
  }
  recorder.write(work.resolve("recorded.yaml"));
  ShapeRange range = ShapeRange.parse(span(recorded, 0) + "x" + span(recorded, 1));
  Map<String, Workload> workloads = new LinkedHashMap<>();
  workloads.put("recorded", Workload.read(work.resolve("recorded.yaml")));
  workloads.put("input_ids=" + range, Workload.ofRanges(Map.of("input_ids", range)));

  Optimizer.Builder optimizer = Optimizer.builder().device(Device.CPU).quick(quick);
  if (quick) {
    optimizer.budget(Duration.ZERO);
  }
  Table table = new Table("workload", "plan", "reported", "on real sentences", "difference");
  double worst = 0;
  for (var workload : workloads.entrySet()) {
    Path bundle = work.resolve(workload.getKey().equals("recorded") ? "from-file" : "from-range");
    try (Decision decision = optimizer.build().optimize(model, workload.getValue())) {
      decision.saveBundle(bundle);
    }
    Report report = ReportFile.read(bundle).report();
    double reported =
        report.selected().equals(report.baseline()) ? 1 : report.confirmation().ratio();
    double real = speedup(model, bundle, timed, rounds);
    worst = Math.max(worst, Math.abs(reported / real - 1));
    table.add(
        workload.getKey(),
        report.selected(),
        "%.3fx".formatted(reported),
        "%.3fx".formatted(real),
        "%+.1f%%".formatted(100 * (reported / real - 1)));
  }
  IO.println(table.toText());
  Map<String, String> machine = Environment.current();
  IO.println(
      "%d rounds of %d batches, first calls included; %s, %s processors."
          .formatted(rounds, timed.size(), machine.get("cpu"), machine.get("processors")));
  System.exit(quick || worst <= TOLERANCE ? 0 : 1);
}

String span(List<Map<String, Tensor>> calls, int axis) {
  LongSummaryStatistics sizes =
      calls.stream().mapToLong(call -> call.get("input_ids").shape().dim(axis)).summaryStatistics();
  return sizes.getMin() + ".." + sizes.getMax();
}

Plan baseline(Model model) {
  Profile none = new Profile("", List.of());
  return new DefaultProvider()
      .build(new BuildInputs(model, model, List.of(), none, Duration.ZERO, Progress.NONE))
      .plan();
}

/** The plans take turns on the same few calls, and who goes first alternates. */
double speedup(Model model, Path bundle, List<Map<String, Tensor>> calls, int rounds) {
  long[] nanos = new long[2];
  for (int round = 0; round < rounds; round++) {
    try (Plan stock = baseline(model);
        Plan ours = Bundle.open(bundle)) {
      for (int first = 0; first < calls.size(); first += CALLS_A_TURN) {
        var turn = calls.subList(first, Math.min(first + CALLS_A_TURN, calls.size()));
        for (int i = 0; i < 2; i++) {
          int who = (round + first / CALLS_A_TURN + i) % 2;
          IdleThreads.await();
          long start = System.nanoTime();
          turn.forEach(call -> (who == 0 ? stock : ours).run(call).close());
          nanos[who] += System.nanoTime() - start;
        }
      }
    }
  }
  return (double) nanos[0] / nanos[1];
}
