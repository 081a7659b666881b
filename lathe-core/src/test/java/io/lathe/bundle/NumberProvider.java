package io.lathe.bundle;

import io.lathe.internal.bundle.BundleWriter;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** A provider whose plans answer with the number in their one file. */
public final class NumberProvider implements Provider {
  static final String FILE = "weights/number.txt";
  static final Signature SIGNATURE =
      new Signature(
          List.of(), List.of(new Port("n", TensorType.of(DataType.INT64, Shape.of()), false)));

  record Answer(long number) implements Candidate, Plan {
    @Override
    public Plan plan() {
      return this;
    }

    @Override
    public void save(Path folder) throws IOException {
      Files.createDirectories(folder.resolve(FILE).getParent());
      Files.writeString(folder.resolve(FILE), Long.toString(number));
      if (number < 0) {
        throw new IOException("No space left on device");
      }
    }

    @Override
    public Signature signature() {
      return SIGNATURE;
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      return Tensors.of(Map.of("n", Tensor.ofLongs(Shape.of(), number)));
    }

    @Override
    public void close() {}
  }

  static void save(Path folder, long number) {
    BundleWriter.write(
        folder,
        "number",
        SIGNATURE,
        new Answer(number),
        Map.of("report.json", Long.toString(number)));
  }

  @Override
  public String name() {
    return "number";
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
  public Candidate build(BuildRequest request) {
    return new Answer(0);
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    return new Answer(Long.parseLong(Files.readString(folder.resolve(FILE))));
  }
}
