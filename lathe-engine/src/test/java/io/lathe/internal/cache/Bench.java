package io.lathe.internal.cache;

import io.lathe.error.UnavailableException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.measure.Clock;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.select.Settings;
import io.lathe.internal.worker.Lineup;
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
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongToDoubleFunction;

/** The real cache, pipeline and oracle, on a simulated clock, for a model that scales a vector. */
final class Bench implements Clock, Progress {
  final Path folder;
  final List<String> notices = new ArrayList<>();
  final Scaler scaler = new Scaler("scaler");
  final List<Provider> providers = new ArrayList<>(List.of(scaler));
  Model model = scaling(Tensor.of(Shape.of(), 2));
  Mix workload = given("only", 1, 3, -4);
  Settings settings =
      new Settings(Optional.of(Device.CPU), Duration.ZERO, Tolerance.DEFAULT, Goal.NONE);
  Map<String, Map<String, String>> options = Map.of();
  private long nanos;

  Bench(Path folder) {
    this.folder = folder;
  }

  static Model scaling(Tensor factor) {
    GraphBuilder graph = new GraphBuilder(17);
    String x = graph.input("x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Symbol("n"))));
    return Model.of(ShapeInference.infer(graph.build(graph.op("Mul", x, graph.constant(factor)))));
  }

  static Mix given(String name, double weight, float... values) {
    return Mix.of(
        new CaseSpec(
            name, weight, Map.of("x", Tensor.of(Shape.of(values.length), values)), Map.of()));
  }

  private Pipeline pipeline() {
    return new Pipeline(settings, providers, this, this);
  }

  private Lineup lineup() {
    return new Lineup(List.of(), options, false, Lineup.DEFAULT_TIMEOUT);
  }

  CacheKey key() {
    return CacheKey.of(model, model, workload, pipeline(), lineup());
  }

  Path entry() {
    return new CacheFolder(folder).entry(key().id());
  }

  /** Decides, and fails unless the plan gives the right answer. */
  Pipeline.Outcome run() {
    notices.clear();
    Pipeline.Outcome outcome =
        new PlanCache(new CacheFolder(folder), pipeline(), lineup()).run(model, model, workload);
    Tensors outputs = outcome.winner().plan().run(Map.of("x", Tensor.of(Shape.of(1), 1)));
    if (outputs.asMap().firstEntry().getValue().getDouble(0) != factor()) {
      throw new AssertionError("a wrong plan");
    }
    return outcome;
  }

  boolean hits() {
    return run().report().cacheHit();
  }

  private double factor() {
    return model.onnx().graph().initializers().values().iterator().next().getDouble(0);
  }

  @Override
  public long nanos() {
    return nanos;
  }

  @Override
  public void awaitIdle() {}

  @Override
  public void notice(String message) {
    notices.add(message);
  }

  /** Its plan is the factor, which it keeps in a file among others of {@code ballast} bytes. */
  final class Scaler implements Provider {
    private final String name;
    Map<String, String> fingerprint = Map.of("library", "1");
    LongToDoubleFunction millis = _ -> 5;
    LongToDoubleFunction openedMillis = size -> millis.applyAsDouble(size);
    double openedError;
    int ballast;
    int builds;
    int closings;

    Scaler(String name) {
      this.name = name;
    }

    @Override
    public String name() {
      return name;
    }

    @Override
    public Device device() {
      return Device.CPU;
    }

    @Override
    public Precision precision() {
      return Precision.FP32;
    }

    @Override
    public boolean isBaseline() {
      return equals(scaler);
    }

    @Override
    public Map<String, String> fingerprint() {
      if (fingerprint.isEmpty()) {
        throw new UnavailableException("there is no library");
      }
      return fingerprint;
    }

    @Override
    public Candidate build(BuildRequest request) {
      builds++;
      return new Scaled(factor(), millis);
    }

    @Override
    public Plan open(Path plan, Progress progress) throws IOException {
      double factor = Double.parseDouble(Files.readString(plan.resolve("data/factor")));
      return new Scaled(factor + openedError, openedMillis);
    }

    private final class Scaled implements Candidate, Plan {
      private final double factor;
      private final LongToDoubleFunction cost;

      Scaled(double factor, LongToDoubleFunction cost) {
        this.factor = factor;
        this.cost = cost;
      }

      @Override
      public Plan plan() {
        return this;
      }

      @Override
      public void save(Path plan) throws IOException {
        Files.writeString(
            Files.createDirectory(plan.resolve("data")).resolve("factor"), "" + factor);
        for (int i = 0; i < 4; i++) {
          Files.write(plan.resolve("ballast" + i), new byte[ballast]);
        }
      }

      @Override
      public Signature signature() {
        return model.signature();
      }

      @Override
      public Tensors run(Map<String, Tensor> inputs) {
        float[] values = inputs.get("x").toFloats();
        nanos += (long) (cost.applyAsDouble(values.length) * 1e6);
        for (int i = 0; i < values.length; i++) {
          values[i] = (float) (values[i] * factor);
        }
        return Tensors.of(Map.of("Mul_0_out", Tensor.of(Shape.of(values.length), values)));
      }

      @Override
      public void close() {
        closings++;
      }
    }
  }
}
