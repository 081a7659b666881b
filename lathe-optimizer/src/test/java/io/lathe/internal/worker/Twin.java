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
 * {@code slow}, it dawdles over calls that have that many inputs.
 */
public class Twin implements Provider {
  private static final long DAWDLE_NANOS = 100_000_000;

  private final Provider real = new DefaultProvider();
  private int slowInputs = -1;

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
    slowInputs = Integer.parseInt(options.get("slow"));
    return this;
  }

  @Override
  public Candidate build(BuildRequest request) {
    Candidate built = real.build(request);
    return slowInputs < 0 ? built : new Dawdler(built, slowInputs);
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return real.open(folder, progress);
  }

  private record Dawdler(Candidate real, int slowInputs) implements Candidate, Plan {
    @Override
    public Plan plan() {
      return this;
    }

    @Override
    public void save(Path folder) throws IOException {
      real.save(folder);
    }

    @Override
    public Signature signature() {
      return real.plan().signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      LockSupport.parkNanos(inputs.size() == slowInputs ? DAWDLE_NANOS : 0);
      return real.plan().run(inputs);
    }

    @Override
    public void close() {
      real.plan().close();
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
