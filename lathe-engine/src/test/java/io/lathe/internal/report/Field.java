package io.lathe.internal.report;

import io.lathe.error.NoPlanException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.select.Settings;
import io.lathe.internal.util.Json;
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
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;

/** Makes real reports quickly: the pipeline itself, with plans whose time is simulated. */
final class Field implements Clock {
  private static final int UNIT = 16;

  final List<Provider> plans = new ArrayList<>();
  Goal goal = Goal.NONE;
  private final List<CaseSpec> cases = new ArrayList<>();
  private final Random random = new Random(1);
  private final String label;
  private final Model model;
  private long nanos;

  /** Starts a field in which the workload, a node and the model's output have this name. */
  Field(String label) {
    this.label = label;
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"))));
    graph.add(
        new Node(label, "", "Relu", List.of(graph.op("Identity", x)), List.of(label), Map.of()));
    model = Model.of(ShapeInference.infer(graph.build(label)));
  }

  /** Adds a case, whose batch size is its number from 1. */
  void traffic(String name, double weight) {
    cases.add(
        new CaseSpec(name, weight, Map.of(), Map.of("x", Shape.of(UNIT * (cases.size() + 1L)))));
  }

  /** Adds a plan. The first is the baseline. */
  Simulated plan(String name, double fixedMillis, double millisPerItem, double setUpSeconds) {
    Simulated plan = new Simulated(name, fixedMillis, millisPerItem, setUpSeconds);
    plans.add(plan);
    return plan;
  }

  String decide() {
    try {
      return Json.write(pipeline().run(model, model, workload()).report());
    } catch (NoPlanException e) {
      return e.reportJson().orElseThrow();
    }
  }

  String decideAndHitTheCache() {
    Report stored = pipeline().run(model, model, workload()).report();
    Revalidation check =
        pipeline().revalidate(model, model, workload(), stored, Simulated.class::cast).check();
    return Json.write(stored.asCacheHit(check));
  }

  private Pipeline pipeline() {
    Settings settings =
        new Settings(Optional.of(Device.CPU), Settings.DEFAULT_BUDGET, Tolerance.DEFAULT, goal);
    return new Pipeline(settings, plans, Progress.NONE, this);
  }

  private Mix workload() {
    return new Mix(label, 100_000L, cases);
  }

  @Override
  public long nanos() {
    return nanos;
  }

  @Override
  public void awaitIdle() {}

  final class Simulated implements Provider, Candidate, Plan {
    private final String name;
    private final double fixedMillis;
    private final double millisPerItem;
    private final double setUpSeconds;
    Precision precision = Precision.FP32;
    float error = 2e-7f;
    RuntimeException obstacle;

    private Simulated(String name, double fixedMillis, double millisPerItem, double setUpSeconds) {
      this.name = name;
      this.fixedMillis = fixedMillis;
      this.millisPerItem = millisPerItem;
      this.setUpSeconds = setUpSeconds;
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      float[] values = inputs.get("x").toFloats();
      double noise = Math.exp(0.03 * random.nextGaussian()) * (random.nextInt(40) == 0 ? 1.4 : 1);
      nanos += (long) (1e6 * noise * (fixedMillis + millisPerItem * values.length / UNIT));
      for (int i = 0; i < values.length; i++) {
        values[i] = Math.max(values[i], 0) * (1 + error);
      }
      return Tensors.of(
          new LinkedHashMap<>(Map.of(label, Tensor.of(Shape.of(values.length), values))));
    }

    @Override
    public Candidate build(BuildRequest request) {
      if (obstacle != null) {
        throw obstacle;
      }
      nanos += (long) (1e9 * setUpSeconds);
      return this;
    }

    @Override
    public Optional<Profile> profile(
        Model original, Map<String, Tensor> inputs, Progress progress) {
      return Optional.of(
          new Profile(
              "Simulated by " + name + ".",
              List.of(
                  new Profile.Entry(label, "Relu", 0.8), new Profile.Entry("copy", label, 0.2))));
    }

    @Override
    public Map<String, String> configuration() {
      return Map.of("onnxruntime", "1.29.0", label, name);
    }

    @Override
    public List<Placement> placements() {
      return List.of(new Placement(List.of(label), Device.CPU, name));
    }

    @Override
    public boolean isBaseline() {
      return this == plans.getFirst();
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public Precision precision() {
      return precision;
    }

    @Override
    public Device device() {
      return Device.CPU;
    }

    @Override
    public Signature signature() {
      return model.signature();
    }

    @Override
    public Plan plan() {
      return this;
    }

    @Override
    public Plan open(Path folder, Progress progress) {
      return this;
    }

    @Override
    public void save(Path folder) {}

    @Override
    public void close() {}
  }
}
