package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.GateOperator;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.workshop.Definitions;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** An operator that only a user's template defines. */
class CustomOperatorOnGpuTest {
  private static final Template GATE = GateOperator.template("gate.cu");
  private static final Model MODEL = Definitions.of(GateOperator.model(), List.of(GATE)).model();

  private static Stream<Launch> launches(Schedule schedule) {
    return schedule.steps().stream()
        .map(
            step ->
                Stream.of(Families.of(GATE), Families.DIRECT_CONV)
                    .flatMap(family -> family.variants(step.operation(), OwnKernels.H100).stream())
                    .findFirst()
                    .orElseThrow())
        .flatMap(variant -> variant.launches().get().stream());
  }

  private static Emulator.Job job(ModelCase call) {
    Schedule schedule = new ModelCase("gate", MODEL.onnx(), call.inputs()).lower(Style.FUSED);
    List<Kernel> kernels = launches(schedule).map(Kernel.class::cast).toList();
    // A user's operator could hide an overflow in its operand, which is therefore scanned first.
    assertThat(kernels)
        .map(Kernel::name)
        .containsExactly("direct_conv", "elementwise", "gate", "direct_conv");
    return new Emulator.Job(call.inputs(), kernels, schedule.outputs());
  }

  @Test
  @Tag("gxx")
  void agreesWithItsTwinInTheEmulator(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase call = GateOperator.sample(13);
    ModelCase.assertAgrees(
        "gate", Emulator.run(List.of(job(call)), folder).getFirst(), call.expected(), Style.FUSED);
  }

  @Test
  @Tag("gxx")
  void takesItsRowsAtRunTimeOnlyIfItSaysSo(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<Map<String, Shape>> samples = List.of(Schedule.shapes(GateOperator.sample(4).inputs()));
    OpenForms forms =
        OpenForms.of(new Frontend(Style.FUSED, false), MODEL, samples, _ -> {}).orElseThrow();
    Schedule open = forms.general().schedule();
    Operation gate = open.steps().get(1).operation();
    Template constant =
        Template.parse("gate.cu", GATE.text().replace("// @runtime ROWS", ""), false);
    assertThat(Families.of(constant).variants(gate, OwnKernels.H100)).isEmpty();

    ModelCase call = GateOperator.sample(37);
    Binding sizes = new Binding(Map.of("batch", 37L));
    List<Kernel> kernels = launches(open).map(each -> (Kernel) each.at(sizes)).toList();
    Emulator.Job job = new Emulator.Job(call.inputs(), kernels, sizes.edges(open.outputs()));
    ModelCase.assertAgrees(
        "gate", Emulator.run(List.of(job), folder).getFirst(), call.expected(), Style.FUSED);
  }

  @Test
  @Tag("nvrtc")
  void compiles() {
    try {
      Nvrtc.get();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
    assertThat(
            new MachineCode(OwnKernels.H100, Map.of())
                .get(job(GateOperator.sample(13)).kernels().get(1).source()))
        .startsWith(0x7f, 'E', 'L', 'F');
  }

  @Test
  @Tag("gpu")
  void isTunedSavedAndRunOnNewShapes(@TempDir Path folder) throws IOException {
    Provider provider = new CudaProvider.Tuned();
    try {
      provider.checkAvailable();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
    Tuning tuning =
        Tuning.of(
            List.of(Files.writeString(folder.resolve(GATE.file()), GATE.text())),
            Optional.empty(),
            "default");
    Candidate built =
        provider.build(
            new BuildInputs(
                MODEL,
                MODEL,
                List.of(GateOperator.sample(4).inputs()),
                new Profile("", List.of()),
                Duration.ofSeconds(1),
                Progress.NONE,
                tuning));
    built.plan().close();
    assertThat(built.placements())
        .anyMatch(
            step -> step.nodes().contains("gate") && step.implementation().contains("user:gate"));
    assertThat(built.configuration().get("other shapes")).startsWith("one general form");
    Path saved = Files.createDirectory(folder.resolve("plan"));
    built.save(saved);
    try (Plan plan = provider.open(saved, OpenOptions.defaults().withTrustedKernels(true))) {
      assertThat(List.of(GateOperator.sample(4), GateOperator.sample(37)))
          .allSatisfy(
              call ->
                  ModelCase.assertAgrees(
                      "gate", plan.run(call.inputs()).asMap(), call.expected(), Style.FUSED));
    }
  }
}
