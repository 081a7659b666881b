package io.lathe.internal.worker;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.LockSupport;

/**
 * Computes {@link #MODEL}, and misbehaves as its options say: each maps a moment, such as {@code
 * build}, to what happens then. The option {@code millis} slows each call, but with {@code lucky}
 * not in the process that built the plan.
 */
public class Faulty implements Provider {
  /** Gives {@code y = -x}. */
  static final Model MODEL = negation();

  static final Map<String, Tensor> SAMPLE = Map.of("x", Tensor.of(Shape.of(4), 1, -2, 3, -4));

  /** More calls than the verifier makes. */
  private static final int TIMED = 8;

  Map<String, String> script = Map.of();
  private boolean spared;

  private static Model negation() {
    GraphBuilder graph = new GraphBuilder(17);
    graph.add(new Node("neg", "", "Neg", List.of(graph.input("x", 4)), List.of("y"), Map.of()));
    return Model.of(ShapeInference.infer(graph.build("y")));
  }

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
    return script.containsKey("baseline");
  }

  @Override
  public Provider withOptions(Map<String, String> options) {
    script = options;
    return this;
  }

  @Override
  public void checkAvailable() {
    at("check");
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    at("profile");
    return Optional.empty();
  }

  @Override
  public Candidate build(BuildRequest request) {
    request.progress().step("Thinking", 1, 2);
    request.progress().notice(name() + " says hello");
    at("build");
    spared = script.containsKey("lucky");
    Plan plan = new Negation(script.getOrDefault("answer", "right"));
    return new Candidate() {
      @Override
      public Plan plan() {
        return plan;
      }

      @Override
      public void save(Path folder) throws IOException {
        at("save");
        Files.writeString(folder.resolve("answer"), script.getOrDefault("saved", "right"));
      }

      @Override
      public Map<String, String> configuration() {
        return Map.of(
            "pid", Long.toString(ProcessHandle.current().pid()),
            "property", System.getProperty("faulty.property", "unset"));
      }
    };
  }

  @Override
  public Plan open(Path folder, Progress progress) throws IOException {
    at("open");
    return new Negation(Files.readString(folder.resolve("answer")));
  }

  private void at(String moment) {
    if (script.containsKey(moment)) {
      try {
        commit(script.get(moment));
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  void commit(String fault) throws IOException {
    switch (fault) {
      case "segfault" ->
          libc("strlen", FunctionDescriptor.of(JAVA_LONG, ADDRESS), MemorySegment.ofAddress(8));
      case "kill" -> libc("raise", FunctionDescriptor.of(JAVA_INT, JAVA_INT), 9);
      case "exit" -> {
        System.err.println("the licence has expired");
        System.exit(7);
      }
      case "hang" -> {
        Files.createTempFile("litter", "");
        if (script.containsKey("marker")) {
          Files.createFile(Path.of(script.get("marker")));
        }
        while (true) {
          LockSupport.park();
        }
      }
      case "spin" ->
          Thread.ofPlatform()
              .daemon()
              .start(
                  () -> {
                    while (true) {
                      Thread.onSpinWait();
                    }
                  });
      case "noise" -> {
        new FileOutputStream(FileDescriptor.out).write(new byte[200_000]);
        System.out.close();
        var _ = System.in.read();
        Thread.currentThread().interrupt();
      }
      case "unavailable" -> throw new UnavailableException("install it");
      default -> throw new IllegalStateException(fault);
    }
  }

  private static void libc(String function, FunctionDescriptor type, Object argument) {
    Linker linker = Linker.nativeLinker();
    try {
      linker.downcallHandle(linker.defaultLookup().findOrThrow(function), type).invoke(argument);
    } catch (Throwable e) {
      throw new IllegalStateException(e);
    }
  }

  private final class Negation implements Plan {
    private final String answer;
    private final Tensor reused = Tensor.of(Shape.of(4), new float[4]);
    private final IdentityHashMap<Tensor, Tensor> byAddress = new IdentityHashMap<>();
    private int calls;

    Negation(String answer) {
      this.answer = answer;
    }

    @Override
    public Signature signature() {
      return MODEL.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      at(++calls == 1 ? "first" : calls == TIMED ? "timing" : "call");
      long end = System.nanoTime() + 1_000_000 * Long.parseLong(script.getOrDefault("millis", "0"));
      while (!spared && System.nanoTime() < end) {
        LockSupport.parkNanos(end - System.nanoTime());
      }
      Tensor x = inputs.get("x");
      Tensor y = answer.equals("in one buffer") ? reused : x.copy();
      for (int i = 0; i < 4 && !answer.equals("wrong"); i++) {
        y.data().setAtIndex(JAVA_FLOAT, i, (float) -x.getDouble(i));
      }
      if (answer.equals("and spoils")) {
        x.data().fill((byte) 0);
      }
      return Tensors.of(
          Map.of("y", answer.equals("by address") ? byAddress.computeIfAbsent(x, _ -> y) : y));
    }

    @Override
    public void close() {
      at("close");
    }
  }

  // ServiceLoader makes one provider of each class.
  public static final class A extends Faulty {}

  public static final class B extends Faulty {}

  public static final class C extends Faulty {}

  public static final class D extends Faulty {}

  public static final class E extends Faulty {}

  public static final class F extends Faulty {}

  public static final class G extends Faulty {}

  public static final class H extends Faulty {}
}
