package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.BadInputException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Version;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@Tag("gxx")
class CpuProviderTest {
  @TempDir Path folder;

  private final CpuFixtures.Notices notices = new CpuFixtures.Notices();
  private final Net net = new Net(1);
  private final ModelCase model =
      net.build(
          "chain",
          net.op(
              "Celu",
              net.silu(
                  net.input(
                      net.noise(1, 0, 3, 50),
                      TensorType.of(
                          DataType.FLOAT32, List.of(new Dim.Symbol("n"), new Dim.Fixed(50)))))));

  private Result tune(Template template) throws IOException {
    Compiler compiler = CpuFixtures.compiler();
    Candidate candidate =
        new CpuProvider(() -> compiler)
            .build(CpuFixtures.request(model, folder, notices, template));
    Path saved = Files.createDirectory(folder.resolve("plan"));
    try (Plan plan = candidate.plan()) {
      ModelCase.assertAgrees(
          "plan", plan.run(model.inputs()).asMap(), model.expected(), Style.PLAIN);
    }
    candidate.save(saved);
    return Json.read(saved.resolve("tuning.json"), Result[].class)[0];
  }

  @Test
  void aSavedPlanDependsOnTheBuildOfTheRewriter() {
    assertThat(new CpuProvider().environment(folder))
        .containsEntry("lathe-graph", "build " + Version.ofCode(Rewriter.class));
  }

  @Test
  void timesOnlyTheSettingsThatPassEveryCheck() throws IOException {
    Result result =
        tune(
            CpuFixtures.elementwise(
                "0..7",
                """
                if (K != 1 || i != 7) io.store(io.value(row, i) * (K == 2 ? 1.1f : K == 3 ? 1.0003f : 1), row, i);
                if (K == 4) io.store(1, row, i + 1);
                if (K == 5 && i == 0) io.store(1, row, -1);
                if (K == 6 && i == 0) io.p0[0] = 1;
                static_assert(K != 7, "not seven");"""));
    Map<String, String> outcomes =
        result.trials().stream()
            .collect(
                Collectors.toMap(
                    t -> t.variant().replace("user:mine ", ""),
                    t -> Objects.toString(t.problem(), "timed")));
    assertThat(outcomes).containsEntry("onnxruntime", "timed").containsEntry("K=0", "timed");
    assertThat(outcomes.get("K=1")).startsWith("element [0, 7] of its output is never written");
    assertThat(outcomes.get("K=2")).contains("where ONNX Runtime gives");
    assertThat(outcomes.get("K=3")).contains("relative L2 error of 3.0e-04");
    assertThat(outcomes.get("K=4")).isEqualTo("it writes past the end of its output");
    assertThat(outcomes.get("K=5")).isEqualTo("it writes before the start of its output");
    assertThat(outcomes.get("K=6")).isEqualTo("it writes to an input");
    assertThat(outcomes.get("K=7")).contains("mine.cpp:9:", "not seven");
  }

  @Test
  void savesNoTemplateThatItDoesNotUse() throws IOException {
    tune(CpuFixtures.elementwise("1", "io.store(0, row, i);"));

    assertThat(folder.resolve("plan/templates")).doesNotExist();
    new CpuProvider(CpuFixtures::none).open(folder.resolve("plan"), notices).close();
  }

  @Test
  void competesOnlyWithCpuTemplates() {
    Function<String, Boolean> applies =
        file ->
            new CpuProvider()
                .appliesTo(
                    Model.of(model.model()),
                    Tuning.of(List.of(Path.of(file)), Optional.empty(), "default"));
    assertThat(applies.apply("a.C")).isTrue();
    assertThat(applies.apply("a.cu")).isFalse();
  }

  /** Saves a plan that uses a kernel, whatever its speed, as if it were made on {@code cpu}. */
  private Path saveOn(Cpu cpu, boolean intact) throws IOException {
    Template template = CpuFixtures.template("chain.c");
    Specialized fixed = CpuFixtures.specialize(model);
    Map<String, String> choices = CpuFixtures.firstVariants(fixed, List.of(template));
    Compiler compiler = CpuFixtures.compiler();
    Map<String, byte[]> code = new HashMap<>();
    fixed
        .with(CpuFixtures.catalog(List.of(template)), choices)
        .units()
        .forEach(unit -> code.put(unit.key(), intact ? compiler.compile(unit) : new byte[1]));
    List<CpuIndex.Session> sessions =
        List.of(CpuIndex.Session.of(fixed.shapes(), cpu.settings(), choices));
    new SavedPlan<>(
            CpuIndex.FORMAT,
            Model.of(model.model()),
            new CpuIndex(cpu, sessions),
            List.of(template),
            code)
        .write(folder);
    return folder;
  }

  private void assertRuns(Supplier<Compiler> compiler, Path saved) throws IOException {
    OpenOptions options = OpenOptions.defaults().withProgress(notices).withTrustedKernels(true);
    try (Plan plan = new CpuProvider(compiler).open(saved, options)) {
      List<ModelCase> calls = List.of(model, model.with(Map.of("in0", net.noise(1, 0, 7, 50))));
      List<Map<String, Tensor>> expected = calls.stream().map(ModelCase::expected).toList();
      IntStream.range(0, 40)
          .parallel()
          .forEach(
              i ->
                  ModelCase.assertAgrees(
                      "call",
                      plan.run(calls.get(i % 2).inputs()).asMap(),
                      expected.get(i % 2),
                      Style.PLAIN));
    }
  }

  private static Cpu like(String name, List<String> features) {
    assumeTrue(!Cpu.current().features().isEmpty(), "this system does not tell its CPU's features");
    return new Cpu(Cpu.current().platform(), name, features, Cpu.current().cores());
  }

  @Test
  void opensOnlyWhenTrustedAndThenNeedsNoCompiler() throws IOException {
    Path saved = saveOn(like(Cpu.current().name(), Cpu.current().features()), true);
    assertThatThrownBy(() -> new CpuProvider().open(saved, notices))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("--trust-kernels");
    assertRuns(CpuFixtures::none, saved);
    assertThat(notices.all).isEmpty();
    // Without its templates a folder's machine code is not even read.
    Files.delete(saved.resolve("templates/chain.c"));
    assertThat(CpuIndex.FORMAT.read(saved, false).code()).isEmpty();
  }

  @Test
  void neverLoadsCodeForInstructionsThatThisCpuLacks() throws IOException {
    Path saved = saveOn(like("Future", List.of("avx4096")), false);
    assertThatThrownBy(() -> assertRuns(CpuFixtures::none, saved))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("Future", "must be recompiled", "CXX");
    assertRuns(CpuFixtures::compiler, saved);
    assertThat(notices.all)
        .singleElement()
        .asString()
        .contains("Future", "the kernels are recompiled");
  }

  @Test
  void runsAnOlderCpusCodeWhereThereIsNoCompiler() throws IOException {
    assertRuns(
        CpuFixtures::none,
        saveOn(like("Older", Cpu.current().features().stream().limit(3).toList()), true));
    assertThat(notices.all).singleElement().asString().contains("run as they are");
  }
}
