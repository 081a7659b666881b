package io.lathe.internal.cuda;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Runs on this GPU what earlier ones would run: their variants, within their shared memory, and
 * compiled to their PTX, so that each {@code __CUDA_ARCH__} branch is theirs.
 */
class OlderGpusTest extends OnGpu {
  /** The T4, the A100, the A10 and the L4. */
  private static final List<Target> TARGETS =
      List.of(
          new Target(75, 40, 65536),
          new Target(80, 108, 166912),
          new Target(86, 72, 101376),
          new Target(89, 58, 101376));

  private static final List<String> KINDS =
      List.of(
          "attention[]",
          "depthwise[]",
          "direct_conv[]",
          "first_conv[]",
          "first_conv[POOL]",
          "gate[PROJECT]",
          "implicit_gemm[]",
          "implicit_gemm[POOL]",
          "latency_gemm[]",
          "latency_gemm[NORM]",
          "patch_depthwise[]",
          "patch_depthwise[EXPAND, PROJECT]",
          "patch_depthwise[EXPAND, REDUCE]");

  private static final Pattern STATIC_SHARED =
      Pattern.compile("\\.shared \\.align \\d+ \\.[a-z](\\d+) [^\\s\\[;]+(?:\\[(\\d+)])?;");

  @TempDir Path temp;

  /** The static shared memory of each kernel, by its target and its source. */
  private final Map<String, Integer> staticBytes = new ConcurrentHashMap<>();

  private record Run(Backend backend, Pick pick) {}

  @Test
  void theirVariantsAgreeWithTheOracle() {
    List<ModelCase> cases =
        Stream.concat(Cases.all().stream(), MergedCases.all(1).stream()).toList();
    Map<String, Map<String, Tensor>> expected = new ConcurrentHashMap<>();
    Parallel.map(cases, test -> expected.put(test.name(), test.expected()));
    List<Run> runs = new ArrayList<>();
    for (Target target : TARGETS) {
      if (target.capability() <= Gpu.get().capability()) {
        MachineCode code = new MachineCode(target, Map.of(), source -> compile(source, target));
        Catalog catalog = CudaFamilies.catalog(Style.FUSED, target, code, List.of());
        Backend backend = new Backend(Gpu.get(), catalog, code);
        picks(cases, catalog).forEach(pick -> runs.add(new Run(backend, pick)));
      }
    }
    // Runs of one case share kernels, and would wait for each other.
    Collections.shuffle(runs, new Random(1));

    List<String> failures = Parallel.map(runs, run -> failure(run, expected));

    assertThat(failures).isNotEmpty().filteredOn(failure -> !failure.isEmpty()).isEmpty();
  }

  /** Of each kind of kernel, the variant that takes the most shared memory, and random ones. */
  static List<Pick> picks(List<ModelCase> cases, Catalog catalog) {
    List<Pick> all =
        new ArrayList<>(
            Parallel.map(cases, test -> Pick.random(test, catalog, 4, op -> own(catalog, op)))
                .stream()
                .flatMap(List::stream)
                .toList());
    Collections.shuffle(all, new Random(catalog.target().capability()));
    Map<String, List<Pick>> byKind =
        all.stream().collect(Collectors.groupingBy(Pick::kind, TreeMap::new, Collectors.toList()));
    assertThat(byKind.keySet()).containsAll(KINDS);
    // The later two run the instructions of sm_80, and differ only in their limit.
    int random = catalog.target().capability() <= 80 ? Integer.getInteger("lathe.variants", 3) : 0;
    List<Pick> picks = new ArrayList<>();
    for (List<Pick> kind : byKind.values()) {
      picks.addAll(kind.subList(0, Math.min(random, kind.size())));
      kind.stream()
          .skip(random)
          .max(Comparator.comparingDouble(OlderGpusTest::dynamicBytes))
          .filter(largest -> dynamicBytes(largest) > 0)
          .ifPresent(picks::add);
    }
    return picks;
  }

  private static double dynamicBytes(Pick pick) {
    return pick.variant().choice().get().derived().getOrDefault("@shared", 0.0);
  }

  private static List<Family> own(Catalog catalog, Operation operation) {
    return Stream.concat(catalog.contenders(operation).stream(), Families.LAST_RESORTS.stream())
        .filter(Families.ALL::contains)
        .toList();
  }

  /** The libraries would run this GPU's own code, so all other steps get our kernels too. */
  static Map<String, String> choices(Pick pick, Catalog catalog) {
    Map<String, String> choices = new HashMap<>();
    for (Step step : pick.schedule().steps()) {
      Operation operation = step.operation();
      own(catalog, operation).stream()
          .flatMap(family -> family.variants(operation, catalog.target()).stream())
          .findFirst()
          .ifPresent(first -> choices.put(Task.key(operation), first.id()));
    }
    choices.putAll(pick.choices());
    return choices;
  }

  private String failure(Run run, Map<String, Map<String, Tensor>> expected) {
    Catalog catalog = run.backend.catalog();
    Target target = catalog.target();
    Pick pick = run.pick;
    String failure =
        pick.failure(run.backend, choices(pick, catalog), expected.get(pick.test().name()));
    for (Kernel kernel : failure.isEmpty() ? pick.own() : List.<Kernel>of()) {
      int bytes = kernel.grid().sharedBytes() + staticBytes.get(target + kernel.source());
      if (bytes > target.sharedBytes()) {
        failure = pick + " takes " + bytes + " bytes of shared memory\n";
      }
    }
    return failure.isEmpty() ? "" : "sm_" + target.capability() + " " + failure;
  }

  private byte[] compile(String source, Target target) {
    byte[] ptx = Nvrtc.get().compile(source, Sources.headers(), "compute_" + target.capability());
    String text = new String(ptx, US_ASCII).replace("\0", "");
    assertThat(text).contains(".target sm_" + target.capability());
    staticBytes.put(target + source, staticBytes(text));
    return assembled(text, Gpu.get().capability(), temp).orElse(ptx);
  }

  static int staticBytes(String ptx) {
    return STATIC_SHARED
        .matcher(ptx)
        .results()
        .mapToInt(
            found ->
                Integer.parseInt(found.group(1))
                    / 8
                    * (found.group(2) == null ? 1 : Integer.parseInt(found.group(2))))
        .sum();
  }

  /** The driver takes PTX too, but a toolkit's assembler can work on many kernels at once. */
  static Optional<byte[]> assembled(String ptx, int capability, Path folder) {
    String toolkit = System.getenv().getOrDefault("CUDA_HOME", "/usr/local/cuda");
    for (String ptxas : List.of(toolkit + "/bin/ptxas", "ptxas")) {
      try {
        Path in = Files.writeString(Files.createTempFile(folder, "kernel", ".ptx"), ptx);
        Path out = Path.of(in + ".cubin");
        Process process =
            new ProcessBuilder(ptxas, "-arch=sm_" + capability, "-o", "" + out, "" + in)
                .redirectErrorStream(true)
                .redirectOutput(ProcessBuilder.Redirect.DISCARD)
                .start();
        if (process.onExit().join().exitValue() == 0) {
          return Optional.of(Files.readAllBytes(out));
        }
      } catch (IOException _) {
        // It is not installed there.
      }
    }
    return Optional.empty();
  }

  @Test
  void storedCodeForAnotherGpuIsCompiledAgain() {
    ModelCase test = Cases.named("resizes");
    Map<String, byte[]> stored;
    try (CudaPlan plan = plan(test, Style.FUSED, Map.of())) {
      stored = new HashMap<>(Program.code(List.of(plan.prepare(Schedule.shapes(test.inputs())))));
    }
    String other = Gpu.get().capability() == 75 ? "sm_80" : "sm_75";
    byte[] foreign = Nvrtc.get().compile(Sources.file("checksum.cu"), Sources.headers(), other);
    stored.replaceAll((_, _) -> foreign);

    try (CudaPlan plan = plan(Backend.of(Style.FUSED, stored), test, Map.of())) {
      ModelCase.assertAgrees("", plan.run(test.inputs()).asMap(), test.expected(), Style.FUSED);
      assertThat(Program.code(List.of(plan.prepare(Schedule.shapes(test.inputs())))).values())
          .isNotEmpty()
          .doesNotContain(foreign);
    }
  }
}
