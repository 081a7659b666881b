import io.lathe.bundle.Bundle;
import io.lathe.internal.ort.DefaultProvider;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.util.IdleThreads;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.workload.SampleFiles;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.management.ManagementFactory;
import java.lang.management.ThreadMXBean;

/**
 * Times bundles, and ONNX files in ONNX Runtime's default session, in turns in one process. For the
 * N-th it writes OUT/N.npz: "millis", its median in each round, "rows", its outputs, and for a file
 * "solo", the processor time of a session with one thread, which other work disturbs far less.
 *
 * <pre>
 * scripts/java bench/Interleave.java CALLS OUT ROUNDS PLAN...
 * </pre>
 */
static final int CALLS_A_TURN = 3;

static final ThreadMXBean THREADS = ManagementFactory.getThreadMXBean();

void main(String[] arguments) {
  List<Plan> plans = Stream.of(arguments).skip(3).map(name -> open(Path.of(name))).toList();
  List<Map<String, Tensor>> calls =
      SampleFiles.read(Path.of(arguments[0]), plans.getFirst().signature(), System.err::println);
  List<Tensor> rows = plans.stream().map(plan -> outputs(plan, calls)).toList();
  int rounds = Integer.parseInt(arguments[2]);
  float[][] millis = new float[plans.size()][rounds];
  float[][] solo = new float[plans.size()][rounds];
  List<Optional<Runner>> singles =
      Stream.of(arguments).skip(3).map(name -> singleThreaded(Path.of(name))).toList();
  List<Integer> order = new ArrayList<>(IntStream.range(0, plans.size()).boxed().toList());
  Random random = new Random(0);
  for (int round = 0; round < rounds; round++) {
    Collections.shuffle(order, random);
    for (int i : order) {
      Map<String, Tensor> call = calls.get(round % calls.size());
      millis[i][round] = turn(() -> plans.get(i).run(call).close(), System::nanoTime);
      solo[i][round] =
          singles
              .get(i)
              .map(single -> turn(() -> single.run(call), THREADS::getCurrentThreadCpuTime))
              .orElse(Float.NaN);
    }
  }
  for (int i = 0; i < plans.size(); i++) {
    Npz.write(
        Path.of(arguments[1], i + ".npz"),
        Map.of(
            "millis", Tensor.of(Shape.of(rounds), millis[i]),
            "solo", Tensor.of(Shape.of(rounds), solo[i]),
            "rows", rows.get(i)));
    singles.get(i).ifPresent(Runner::close);
    plans.get(i).close();
  }
}

Plan open(Path path) {
  if (Files.isDirectory(path)) {
    return Bundle.open(path);
  }
  Model model = Model.read(path);
  Profile none = new Profile("", List.of());
  return new DefaultProvider()
      .build(new BuildInputs(model, model, List.of(), none, Duration.ZERO, Progress.NONE))
      .plan();
}

Optional<Runner> singleThreaded(Path path) {
  SessionSettings shipped = new SessionSettings(SessionSettings.Level.ALL, 1, false, true);
  return Files.isDirectory(path)
      ? Optional.empty()
      : Optional.of(Runner.loaded(Model.read(path), shipped, List.of()));
}

Tensor outputs(Plan plan, List<Map<String, Tensor>> calls) {
  FloatBuffer all = null;
  long width = 0;
  for (Map<String, Tensor> call : calls) {
    try (Tensors outputs = plan.run(call)) {
      Tensor first = outputs.asMap().firstEntry().getValue();
      width = first.shape().dim(-1);
      all = all == null ? FloatBuffer.allocate(calls.size() * (int) first.shape().size()) : all;
      all.put(first.toFloats());
    }
  }
  return Tensor.of(Shape.of(all.capacity() / width, width), all.array());
}

/** Waits for the last plan's threads to stop spinning, and does not count the call that wakes. */
float turn(Runnable call, LongSupplier nanos) {
  IdleThreads.await();
  call.run();
  double[] millis = new double[CALLS_A_TURN];
  for (int i = 0; i < millis.length; i++) {
    long start = nanos.getAsLong();
    call.run();
    millis[i] = (nanos.getAsLong() - start) / 1e6;
  }
  return (float) Quantiles.median(Arrays.stream(millis));
}
