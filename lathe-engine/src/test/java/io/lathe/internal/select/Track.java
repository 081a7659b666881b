package io.lathe.internal.select;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.report.Report;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Goal;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Consumer;
import java.util.function.DoubleSupplier;

/** The real pipeline and oracle, with providers whose answers and times a test scripts. */
final class Track implements Clock {
  static final int SIZE = 4096;
  static final float TINY = 1e-9f;

  /** Gives {@code y = relu(x)} and {@code tiny = 1e-9 x}. */
  static final Model MODEL = model();

  final List<Provider> providers = new ArrayList<>();
  Mix workload = Mix.of(new CaseSpec("only", 1, Map.of(), Map.of()));
  Device device;
  Goal goal = Goal.NONE;
  private long nanos;

  /** Changes the right answer to a call, which counts from 1. */
  interface Fault {
    void apply(int call, Tensor x, SequencedMap<String, Tensor> outputs);
  }

  private static Model model() {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", SIZE);
    String scale = graph.constant(Tensor.of(Shape.of(), TINY));
    graph.add(
        new Node("relu", "", "Relu", List.of(graph.op("Identity", x)), List.of("y"), Map.of()));
    graph.add(new Node("scale", "", "Mul", List.of(x, scale), List.of("tiny"), Map.of()));
    return Model.of(ShapeInference.infer(graph.build("y", "tiny")));
  }

  @Override
  public long nanos() {
    return nanos;
  }

  @Override
  public void awaitIdle() {}

  Scripted add(String name, double millis) {
    Scripted provider = new Scripted(name, millis);
    providers.add(provider);
    return provider;
  }

  Scripted baseline(String name, double millis) {
    Scripted provider = add(name, millis);
    provider.baseline = true;
    return provider;
  }

  Report run() {
    Settings settings =
        new Settings(Optional.ofNullable(device), Settings.DEFAULT_BUDGET, Tolerance.DEFAULT, goal);
    return new Pipeline(settings, providers, Progress.NONE, this)
        .run(MODEL, MODEL, workload)
        .report();
  }

  static Report.Row row(Report report, String name) {
    return report.candidates().stream().filter(r -> r.name().equals(name)).findAny().orElseThrow();
  }

  final class Scripted implements Provider, Candidate, Plan {
    private final String name;
    Device where = Device.CPU;
    Precision precision = Precision.FP32;
    boolean baseline;
    ProviderRole role = new ProviderRole.Regular();
    DoubleSupplier millis;
    Fault fault = (_, _, _) -> {};
    Runnable onCheck = () -> {};
    Consumer<BuildRequest> onBuild = _ -> {};
    Profile profile;
    List<Placement> placements = List.of();
    BuildRequest request;
    int calls;
    boolean closed;

    /** The input of the call in progress, on which a time may depend. */
    Tensor given;

    private Scripted(String name, double millis) {
      this.name = name;
      this.millis = () -> millis;
    }

    Scripted onGpu() {
      where = Device.CUDA;
      return this;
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
      return precision;
    }

    @Override
    public ProviderRole role() {
      return role;
    }

    @Override
    public boolean isBaseline() {
      return baseline;
    }

    @Override
    public void checkAvailable() {
      onCheck.run();
    }

    @Override
    public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
      return Optional.ofNullable(profile);
    }

    @Override
    public Candidate build(BuildRequest asked) {
      request = asked;
      onBuild.accept(asked);
      return this;
    }

    @Override
    public Plan open(Path folder, Progress progress) {
      return this;
    }

    @Override
    public Plan plan() {
      return this;
    }

    @Override
    public List<Placement> placements() {
      return placements;
    }

    @Override
    public void save(Path folder) {}

    @Override
    public Signature signature() {
      return MODEL.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      given = inputs.get("x");
      nanos += (long) (millis.getAsDouble() * 1e6);
      float[] y = inputs.get("x").toFloats();
      float[] tiny = new float[SIZE];
      for (int i = 0; i < SIZE; i++) {
        tiny[i] = y[i] * TINY;
        y[i] = Math.max(y[i], 0);
      }
      SequencedMap<String, Tensor> outputs = new LinkedHashMap<>();
      outputs.put("y", Tensor.of(Shape.of(SIZE), y));
      outputs.put("tiny", Tensor.of(Shape.of(SIZE), tiny));
      fault.apply(++calls, inputs.get("x"), outputs);
      return Tensors.of(outputs);
    }

    @Override
    public void close() {
      closed = true;
    }
  }
}
