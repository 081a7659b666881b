package com.example;

import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * A private provider, written against Lathe's public API alone. META-INF/services names it, so the
 * optimizer races it in a worker process, and a bundle finds it again.
 */
public final class InHouseProvider implements Provider {
  private final int threads;

  /** ServiceLoader and each worker call this, so it loads no native library. */
  public InHouseProvider() {
    this(1);
  }

  private InHouseProvider(int threads) {
    this.threads = threads;
  }

  @Override
  public String name() {
    return "in-house";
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
  public Provider withOptions(Map<String, String> options) {
    String count = options.getOrDefault("threads", "");
    if (!options.keySet().equals(Set.of("threads")) || !count.matches("[1-9]\\d{0,3}")) {
      throw new BadInputException("in-house takes only threads, from 1 to 9999, not " + options);
    }
    return new InHouseProvider(Integer.parseInt(count));
  }

  @Override
  public Candidate build(BuildRequest request) {
    Model model = request.rewritten();
    for (List<Port> ports : List.of(model.signature().inputs(), model.signature().outputs())) {
      for (Port port : ports) {
        if (port.type().dataType() != DataType.FLOAT32 || port.optional()) {
          throw new UnsupportedModelException("it takes only required float32 tensors: " + port);
        }
      }
    }
    Plan plan = load(model);
    return new Candidate() {
      @Override
      public Plan plan() {
        return plan;
      }

      @Override
      public void save(Path folder) throws IOException {
        model.write(folder.resolve("model.onnx"));
        Files.writeString(folder.resolve("threads"), Integer.toString(threads));
      }

      @Override
      public Map<String, String> configuration() {
        return Map.of("threads", Integer.toString(threads));
      }
    };
  }

  /** The runtime reads only files. */
  private Plan load(Model model) {
    try {
      Path file = Files.createTempFile("in-house", ".onnx");
      try {
        model.write(file);
        return new InHousePlan(file, model.signature(), threads);
      } finally {
        Files.delete(file);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    Path file = folder.resolve("model.onnx");
    int saved = Integer.parseInt(Files.readString(folder.resolve("threads")));
    return new InHousePlan(file, Model.read(file).signature(), saved);
  }
}
