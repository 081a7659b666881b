package io.lathe.spark;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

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
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.apache.spark.TaskContext;

/**
 * ONNX Runtime, posing as a GPU's provider in an executor. In the folder that {@link #FOLDER}
 * names, it lists each opening in {@code opened} and each task in {@code tasks}. The first process
 * to reach {@link #STALLING_CALL} makes {@code stalled}, with its id, and waits there to be killed.
 */
public final class ProbeProvider implements Provider {
  static final String FOLDER = "probe.folder";
  private static final int STALLING_CALL = 60;

  private final Provider real = new DefaultProvider();

  @Override
  public String name() {
    return "probe";
  }

  @Override
  public Device device() {
    return Device.CUDA;
  }

  @Override
  public Precision precision() {
    return Precision.FP32;
  }

  @Override
  public Candidate build(BuildRequest request) {
    return real.build(request);
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    String gpu = System.getProperty("lathe.cuda.device");
    note("opened", gpu);
    Plan plan = real.open(folder, progress);
    AtomicInteger calls = new AtomicInteger();
    return new Plan() {
      @Override
      public Signature signature() {
        note("tasks", TaskContext.get().resourcesJMap().get("gpu").addresses()[0]);
        return plan.signature();
      }

      @Override
      public Tensors run(Map<String, Tensor> inputs) {
        if (calls.incrementAndGet() == STALLING_CALL && file("claimed").toFile().mkdir()) {
          note("stalled", gpu);
          new Semaphore(0).acquireUninterruptibly();
        }
        return plan.run(inputs);
      }

      @Override
      public void close() {
        plan.close();
      }
    };
  }

  private static void note(String name, String gpu) {
    try {
      Files.writeString(
          file(name), ProcessHandle.current().pid() + " " + gpu + "\n", CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Path file(String name) {
    return Path.of(System.getProperty(FOLDER), name);
  }
}
