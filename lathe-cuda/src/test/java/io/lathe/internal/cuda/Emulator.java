package io.lathe.internal.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.OpenKernel;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Runs our real kernels on the CPU, with every access checked for bounds and alignment. */
final class Emulator {
  /** Kernels to run in order, and the outputs that they leave. */
  record Job(Map<String, Tensor> inputs, List<Kernel> kernels, Map<String, View> outputs) {}

  private static final List<String> NEED_THE_COPY_ENGINE =
      List.of("bulk.cuh", "staged_product.cuh");
  private static volatile boolean available;

  private final Path folder;
  private final HalfType halves;

  private final Map<String, Integer> sources = new LinkedHashMap<>();
  private final StringBuilder main = new StringBuilder();

  private Emulator(Path folder, HalfType halves) {
    this.halves = halves;
    this.folder = folder;
  }

  /** Returns each job's outputs. Jobs share one compilation, and no memory. */
  static List<Map<String, Tensor>> run(List<Job> jobs, Path folder)
      throws IOException, InterruptedException {
    return run(jobs, folder, HalfType.FP16);
  }

  /** The same with this type wherever the jobs have FP16, which no input or output may have. */
  static List<Map<String, Tensor>> run(List<Job> jobs, Path folder, HalfType halves)
      throws IOException, InterruptedException {
    Emulator emulator = new Emulator(folder, halves);
    for (int job = 0; job < jobs.size(); job++) {
      emulator.add(job, jobs.get(job));
    }
    emulator.execute();
    List<Map<String, Tensor>> results = new ArrayList<>();
    for (int job = 0; job < jobs.size(); job++) {
      Map<String, Tensor> outputs = new LinkedHashMap<>();
      for (Map.Entry<String, View> output : jobs.get(job).outputs.entrySet()) {
        Tensor tensor =
            Tensor.zeros(output.getValue().type().dataType(), output.getValue().shape());
        byte[] bytes = Files.readAllBytes(folder.resolve("out" + job + "_" + outputs.size()));
        tensor.data().copyFrom(MemorySegment.ofArray(bytes));
        outputs.put(output.getKey(), tensor);
      }
      results.add(outputs);
    }
    return results;
  }

  private void add(int id, Job job) throws IOException {
    Map<Buffer, String> names = new LinkedHashMap<>();
    for (Kernel kernel : job.kernels) {
      List<String> pointers = new ArrayList<>();
      for (long word : OpenKernel.encode(kernel.values().stream().mapToLong(v -> v).toArray())) {
        pointers.add("(char*)0x%xull".formatted(word));
      }
      for (View view : kernel.operands()) {
        pointers.add(declare(id, job, view.buffer(), names) + " + " + view.byteOffset());
      }
      sources.putIfAbsent(kernel.source(), sources.size());
      String space = "k" + sources.get(kernel.source());
      Kernel.Grid grid = kernel.grid();
      main.append(
          "{ static char* io[] = {%s, 0, 0};\n  host::argument = io;\n  host::launch([] { %s::%s(*(%s::Io*)io); }, %s, %s, %s); }\n"
              .formatted(
                  String.join(", ", pointers),
                  space,
                  kernel.name(),
                  space,
                  extent(grid.blocks()),
                  extent(grid.threads()),
                  grid.sharedBytes()));
    }
    int index = 0;
    for (View output : job.outputs.values()) {
      String name = declare(id, job, output.buffer(), names);
      main.append(
          "host::dump(%s, %s, \"out%s_%s\");\n"
              .formatted(name, output.buffer().bytes(), id, index++));
    }
  }

  private static String extent(Kernel.Extent extent) {
    return "{%s, %s, %s}".formatted(extent.x(), extent.y(), extent.z());
  }

  private String declare(int id, Job job, Buffer buffer, Map<Buffer, String> names)
      throws IOException {
    if (!names.containsKey(buffer)) {
      String name = "b" + id + "_" + names.size();
      names.put(buffer, name);
      main.append("char* %s = host::buffer(%s, \"%s\");\n".formatted(name, buffer.bytes(), name));
      byte[] bytes = new byte[(int) buffer.bytes()];
      switch (buffer) {
        case Buffer.Weight weight -> halves.pack(weight, MemorySegment.ofArray(bytes));
        case Buffer.Edge edge when edge.isInput() ->
            bytes = job.inputs.get(edge.name()).data().toArray(JAVA_BYTE);
        case Buffer.Counters _, Buffer.Status _ -> {}
        default -> {
          return name;
        }
      }
      Files.write(folder.resolve(name), bytes);
    }
    return names.get(buffer);
  }

  private void execute() throws IOException, InterruptedException {
    for (Map.Entry<String, String> header : halves.headers().entrySet()) {
      Files.writeString(folder.resolve(header.getKey()), header.getValue());
    }
    for (String header : List.of("ptx.cuh", "warpgroup.cuh")) {
      Files.writeString(folder.resolve(header), Resources.text(Emulator.class, "host_" + header));
    }
    String includes =
        Stream.concat(Stream.of("lathe.h"), Sources.headers().keySet().stream())
            .filter(
                name ->
                    !NEED_THE_COPY_ENGINE.contains(name) && !Sources.templateParts().contains(name))
            .map(name -> "#include \"" + name + "\"\n")
            .collect(Collectors.joining());
    String kernels =
        sources.entrySet().stream()
            .map(
                s ->
                    "namespace k%s {\n%s\n}\n"
                        .formatted(
                            s.getValue(), halves.source(s.getKey()).replace("extern \"C\"", "")))
            .collect(Collectors.joining());
    Files.writeString(
        folder.resolve("main.cpp"), includes + kernels + "int main() {\n" + main + "}\n");
    command(
        "g++",
        "-std=c++17",
        "-w",
        // Half of the time that <math.h> takes goes to special functions, which CUDA lacks.
        "-D_GLIBCXX_BITS_SPECFUN_H",
        "-fno-strict-aliasing",
        "-fsanitize=address,alignment",
        "--param=asan-stack=0",
        // Compiling takes far longer than running, and these three shorten it.
        "--param=asan-instrumentation-with-call-threshold=0",
        "--param=ggc-min-heapsize=1000000",
        "-fno-exceptions",
        "-fno-sanitize-recover=all",
        "main.cpp",
        "-o",
        "main");
    command(folder.resolve("main").toString());
  }

  private void command(String... words) throws IOException, InterruptedException {
    ProcessBuilder builder =
        new ProcessBuilder(words).directory(folder.toFile()).redirectErrorStream(true);
    builder.environment().put("ASAN_OPTIONS", "detect_leaks=0");
    Process process = builder.start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor())
        .as("%s", output.substring(0, Math.min(output.length(), 3000)))
        .isZero();
  }

  /** Skips the test unless g++ has the sanitizers. */
  static void assumeAvailable(Path folder) throws InterruptedException {
    if (available) {
      return;
    }
    try {
      // None of our headers takes part, so that a fault in one fails the tests.
      Files.writeString(folder.resolve("main.cpp"), "int main() {}");
      Emulator probe = new Emulator(folder, HalfType.FP16);
      probe.command("g++", "-fsanitize=address,alignment", "main.cpp", "-o", "main");
      probe.command(folder.resolve("main").toString());
      available = true;
    } catch (IOException | AssertionError missing) {
      abort("g++ with its sanitizers is needed: " + missing.getMessage());
    }
  }
}
