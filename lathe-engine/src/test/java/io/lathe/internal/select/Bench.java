package io.lathe.internal.select;

import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.measure.LocalMeter;
import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Meter;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntToDoubleFunction;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;

/**
 * The real pipeline, with plans that are their own meters, as a worker's are. A test scripts their
 * times and memory by the size of the input, and simulated time passes without any work.
 */
final class Bench implements Clock {
  /** Gives {@code y = x}, for any length. */
  static final Model MODEL = model();

  final List<Provider> providers = new ArrayList<>();

  /** Each timed turn, by the plan's name. */
  final List<String> turns = new ArrayList<>();

  Mix workload = cases(null, 1);
  Goal goal = Goal.NONE;
  Device device = Device.CPU;
  boolean busy;
  private long nanos;

  private static Model model() {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"))));
    return Model.of(ShapeInference.infer(graph.build(graph.op("Identity", x))));
  }

  /** Returns cases of these weights, named n2, n3 and so on after the size of their input. */
  static Mix cases(Long expectedCalls, double... weights) {
    List<CaseSpec> cases = new ArrayList<>();
    for (double weight : weights) {
      int size = cases.size() + 2;
      cases.add(new CaseSpec("n" + size, weight, Map.of(), Map.of("x", Shape.of(size))));
    }
    return new Mix(null, expectedCalls, cases);
  }

  @Override
  public long nanos() {
    return nanos;
  }

  @Override
  public void awaitIdle() {}

  @Override
  public boolean isBusy() {
    return busy;
  }

  double spend(double millis) {
    nanos += Math.round(millis * 1e6);
    return millis;
  }

  /** Adds a plan with a time for each case; other sizes take the last. */
  Simulated add(String name, double... millis) {
    Simulated plan = new Simulated(name);
    plan.millis = size -> millis[Math.clamp(size - 2, 0, millis.length - 1)];
    providers.add(plan);
    return plan;
  }

  Simulated baseline(String name, double... millis) {
    Simulated plan = add(name, millis);
    plan.baseline = true;
    return plan;
  }

  Pipeline pipeline() {
    Settings settings =
        new Settings(Optional.ofNullable(device), Settings.DEFAULT_BUDGET, Tolerance.DEFAULT, goal);
    return new Pipeline(settings, providers, Progress.NONE, this);
  }

  Pipeline.Outcome decide() {
    return pipeline().run(MODEL, MODEL, workload);
  }

  Report run() {
    return decide().report();
  }

  NoPlanException refusal() {
    try {
      throw new AssertionError("selected " + run().selected());
    } catch (NoPlanException e) {
      return e;
    }
  }

  final class Simulated implements Provider, Candidate, Plan, Meter {
    private final String name;
    private final Set<Integer> sizes = new HashSet<>();
    Device where = device;
    boolean baseline;
    IntToDoubleFunction millis;
    UnaryOperator<Tensor> answer = Tensor::copy;
    double setupSeconds;

    /** What the first call of each size takes on top. */
    double lazyMillis;

    /** Each size that has been called adds 1000 to it. Null for a plan that cannot tell. */
    Long bytes = 0L;

    /** What opening its files gives. */
    Supplier<Simulated> reopened = () -> this;

    /** How many cores it keeps at work. */
    int threads = 1;

    /** The size of each drawn call that was timed. */
    final List<Integer> drawn = new ArrayList<>();

    int runs;
    boolean closed;

    private Simulated(String name) {
      this.name = name;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public Device device() {
      return where;
    }

    @Override
    public Precision precision() {
      return Precision.FP32;
    }

    @Override
    public boolean isBaseline() {
      return baseline;
    }

    @Override
    public Candidate build(BuildRequest request) {
      return this;
    }

    @Override
    public Plan open(Path folder, Progress progress) {
      Simulated opened = reopened.get();
      opened.closed = false;
      return opened;
    }

    /** Returns another instance, whose calls take so many times as long. */
    Simulated copy(double factor) {
      Simulated copy = new Simulated(name);
      copy.millis = size -> factor * millis.applyAsDouble(size);
      return copy;
    }

    @Override
    public Plan plan() {
      return this;
    }

    @Override
    public void save(Path folder) {}

    @Override
    public Signature signature() {
      return MODEL.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      if (closed) {
        throw new IllegalStateException("the plan is closed");
      }
      runs++;
      String output = MODEL.signature().outputs().getFirst().name();
      return Tensors.of(Map.of(output, answer.apply(inputs.get("x"))));
    }

    @Override
    public Call first(Map<String, Tensor> inputs) {
      int size = size(inputs);
      return new Call(
          run(inputs), spend(millis.applyAsDouble(size) + (sizes.add(size) ? lazyMillis : 0)));
    }

    @Override
    public List<Double> time(Map<String, Tensor> inputs, Block block) {
      int size = size(inputs);
      double lead = 0;
      for (int i = 0; i < LocalMeter.MAX_LEAD_CALLS && lead < block.leadMillis(); i++) {
        lead += spend(millis.applyAsDouble(size));
      }
      turns.add(name);
      List<Double> times = new ArrayList<>();
      while (times.size() < block.calls()) {
        if (block.draws().isEmpty()) {
          times.add(spend(millis.applyAsDouble(size)));
        } else {
          int own = size(block.draws().get(times.size()));
          drawn.add(own);
          times.add(spend(millis.applyAsDouble(own) + (sizes.add(own) ? lazyMillis : 0)));
        }
      }
      return times;
    }

    private static int size(Map<String, Tensor> inputs) {
      return (int) inputs.get("x").shape().size();
    }

    /** As long as one poll for sleeping threads takes. */
    @Override
    public void awaitIdle() {
      spend(15);
    }

    @Override
    public Duration cpuTime() {
      return Duration.ofNanos(threads * nanos);
    }

    @Override
    public double setupSeconds() {
      return setupSeconds;
    }

    @Override
    public Memory memory() {
      Long held = bytes == null ? null : bytes + 1000L * sizes.size();
      return where == Device.CPU
          ? new Memory(held, held, null, null)
          : new Memory(0L, 0L, held, held);
    }

    @Override
    public void close() {
      closed = true;
    }
  }
}
