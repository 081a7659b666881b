package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.ort.DefaultProvider;
import io.lathe.internal.ort.Optimized;
import io.lathe.internal.util.Cores;
import io.lathe.internal.util.LibraryFiles;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a model or its outputs must not do to the process. */
@Timeout(value = 240, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class HostSurvivalTest {
  private static final Path STATUS = Path.of("/proc/self/status");

  @TempDir Path dir;

  private Path endless() {
    GraphBuilder graph = new GraphBuilder(17);
    TensorType pair = TensorType.of(DataType.FLOAT32, Shape.of(1, 2));
    Graph body =
        new Graph(
            "body",
            List.of("i", "go", "v"),
            List.of("go", "w"),
            List.of(new Node("neg", "", "Neg", List.of("v"), List.of("w"), Map.of())),
            Map.of(),
            Map.of(
                "i",
                TensorType.of(DataType.INT64, Shape.of()),
                "go",
                TensorType.of(DataType.BOOL, Shape.of()),
                "v",
                pair,
                "w",
                pair),
            Map.of());
    String x =
        graph.op(
            "MatMul",
            graph.input("x", pair),
            graph.constant(Tensor.of(Shape.of(2, 2), 1, 2, 3, 4)));
    String last = graph.op("Loop", Map.of("body", new Attribute.Subgraph(body)), "", "", x);
    String y = graph.op("Cast", Map.of("to", new Attribute.Int(1)), last);
    Path file = dir.resolve("endless.onnx");
    Model.of(ShapeInference.infer(graph.build(y))).write(file);
    return file;
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "optimize --device=cpu --out=OUT",
        "rewrite --out=OUT.onnx",
        "numerics",
        "profile --device=cpu",
        "bench --device=cpu",
        "export --out=OUT"
      })
  void anEndlessLoopIsStoppedAtTheTimeout(String command) {
    Stream<String> words = Stream.of(command.replace("OUT", dir + "/out").split(" "));
    lathe(Stream.concat(words, Stream.of(endless(), "--timeout=200ms")).toArray())
        .fails(2, "did not end within 0.2 s");
  }

  @Test
  void theServerCancelsAnEndlessLoopAndEndsWithItsInput() throws Exception {
    Process server =
        CommandResult.jvm(
                dir,
                Main.class.getName(),
                "mcp",
                "--model=m=" + endless(),
                "--device=cpu",
                "--timeout=60m",
                "--out=" + dir.resolve("out"))
            .redirectError(dir.resolve("log").toFile())
            .start();
    try (BufferedReader out = server.inputReader(UTF_8)) {
      try (Writer in = server.outputWriter(UTF_8)) {
        in.write(
            """
            {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",\
            "capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
            {"jsonrpc":"2.0","method":"notifications/initialized"}
            """);
        for (int call = 2; call <= 3; call++) {
          in.write(
              """
              {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%s}}
              """
                  .formatted(call == 2 ? 0 : 2));
          in.write(
              """
              {"jsonrpc":"2.0","id":%1$s,"method":"tools/call","params":{"name":"optimize_workload",\
              "arguments":{"workload":"m"},"_meta":{"progressToken":"call %1$s"}}}
              """
                  .formatted(call));
          in.flush();
          for (String line = "";
              !line.contains("call " + call) || !line.contains("the reference"); ) {
            line = out.readLine();
            assertThat(line).isNotNull().doesNotContain("busy");
          }
        }
      }
      assertThat(out.lines().toList().getLast()).contains("cancelled");
      assertThat(server.waitFor()).isZero();
    } finally {
      server.destroyForcibly();
    }
  }

  @Test
  void memoryStaysFlatAndThreadsKeepToTheLimit() throws Exception {
    assumeTrue(Files.exists(STATUS), "memory is read on Linux alone");
    CommandResult service =
        CommandResult.java(
            dir,
            "-Xmx128m",
            "-XX:+DisableExplicitGC",
            "-XX:ActiveProcessorCount=1",
            Service.class.getName());
    List<Long> figures = service.succeeds().out().lines().map(Long::valueOf).toList();
    assertThat(figures.get(0)).as("the threads of a plan").isZero();
    assertThat(figures.get(1)).as("MiB for 600 MiB of closed outputs").isLessThan(64);
    assertThat(figures.get(2)).as("MiB for 500 MiB of small ones").isLessThan(250);
    assertThat(figures.get(3)).as("MiB for 1,000 MiB of dropped outputs").isLessThan(500);
  }

  /** Prints the threads that a plan adds, and then how far memory has grown after each load. */
  static final class Service {
    private static final int MEBIBYTE = 1 << 18;

    private Service() {}

    public static void main(String[] args) throws IOException {
      GraphBuilder graph = new GraphBuilder(17);
      String x = graph.input("x", TensorType.of(DataType.FLOAT32, List.of(new Dim.Unknown())));
      Model model = Model.of(ShapeInference.infer(graph.build(graph.op("Neg", x))));
      Optimized.open(model).close();
      long threads = status("Threads");
      try (Plan plan = Optimized.open(model)) {
        System.out.println(status("Threads") - threads);
        long before = status("VmHWM");
        call(plan, MEBIBYTE, 600, Tensors::close, before);
        call(plan, MEBIBYTE / 16, 8000, Tensors::close, before);
        call(plan, MEBIBYTE, 1000, _ -> {}, before);
      }
    }

    private static void call(Plan plan, int floats, int calls, Consumer<Tensors> then, long before)
        throws IOException {
      Map<String, Tensor> inputs = Map.of("x", Tensor.zeros(DataType.FLOAT32, Shape.of(floats)));
      for (int call = 0; call < calls; call++) {
        then.accept(plan.run(inputs));
      }
      System.out.println((status("VmHWM") - before) >> 10);
    }

    private static long status(String name) throws IOException {
      return Long.parseLong(
          Cores.field(Files.readString(STATUS), name).getFirst().replace(" kB", ""));
    }
  }

  @Test
  void tmpdirIsUsedAndItsFaultIsNamed() throws Exception {
    assumeTrue(Files.exists(STATUS), "only on Linux does the JVM ignore TMPDIR");
    Path own = Files.createDirectory(dir.resolve("own"));
    assertThat(loadWith(own)).contains(own + "/lathe-scratch-");
    assertThat(own).isEmptyDirectory();
    assertThat(loadWith(dir.resolve("gone")))
        .contains("the temporary folder " + dir.resolve("gone") + " does not exist")
        .doesNotContain("glibc");
  }

  private String loadWith(Path tmpdir) throws IOException {
    ProcessBuilder process =
        CommandResult.jvm(dir, Loader.class.getName()).redirectErrorStream(true);
    process.environment().put("TMPDIR", tmpdir.toString());
    return new String(process.start().getInputStream().readAllBytes(), UTF_8);
  }

  /** Prints the files that ONNX Runtime's library is mapped from. */
  static final class Loader {
    private Loader() {}

    public static void main(String[] args) {
      new DefaultProvider().checkAvailable();
      System.out.println(LibraryFiles.loaded("libonnxruntime.so"));
    }
  }
}
