package io.lathe.internal.worker;

import io.lathe.internal.ort.DefaultProvider;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.locks.LockSupport;

/**
 * ONNX Runtime as shipped, under its class's name; {@link A} is the baseline. With the option
 * {@code slow}, it dawdles over calls that have that many inputs. With {@code stretch}, every call
 * takes that many times as long.
 */
public class Twin implements Provider {
  private static final long DAWDLE_NANOS = 30_000_000;

  private final Provider real = new DefaultProvider();
  private int slowInputs = -1;
  private double stretch = 1;

  @Override
  public String name() {
    return getClass().getSimpleName();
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
    return this instanceof A;
  }

  @Override
  public Provider withOptions(Map<String, String> options) {
    slowInputs = Integer.parseInt(options.getOrDefault("slow", "-1"));
    stretch = Double.parseDouble(options.getOrDefault("stretch", "1"));
    return this;
  }

  @Override
  public Candidate build(BuildRequest request) {
    Candidate built = real.build(request);
    Plan plan = new Slowed(built.plan(), slowInputs, stretch);
    return new Candidate() {
      @Override
      public Plan plan() {
        return plan;
      }

      @Override
      public void save(Path folder) throws IOException {
        built.save(folder);
      }
    };
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return new Slowed(real.open(folder, progress), slowInputs, stretch);
  }

  private record Slowed(Plan real, int slowInputs, double stretch) implements Plan {
    @Override
    public Signature signature() {
      return real.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      LockSupport.parkNanos(inputs.size() == slowInputs ? DAWDLE_NANOS : 0);
      long start = System.nanoTime();
      Tensors outputs = real.run(inputs);
      long nanos = (long) (stretch * (System.nanoTime() - start));
      while (System.nanoTime() - start < nanos) {
        Thread.onSpinWait();
      }
      return outputs;
    }

    @Override
    public void close() {
      real.close();
    }
  }

  // ServiceLoader makes one provider of each class.
  public static final class A extends Twin {}

  public static final class B extends Twin {}

  public static final class C extends Twin {}

  public static final class D extends Twin {}

  public static final class E extends Twin {}

  public static final class F extends Twin {}

  public static final class G extends Twin {}

  public static final class H extends Twin {}
}
