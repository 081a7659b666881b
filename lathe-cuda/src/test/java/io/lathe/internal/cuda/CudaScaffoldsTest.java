package io.lathe.internal.cuda;

import static java.nio.charset.StandardCharsets.UTF_16;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.Scaffolds;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.plan.Device;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Function;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What {@code lathe ops --scaffold} and the tutorial give a user, against the oracle. */
class CudaScaffoldsTest {
  private static final List<Template> SCAFFOLDS = Scaffolds.all(Device.CUDA);
  private static final Template TUTORIAL =
      Template.read(Path.of("../examples/kernels/cuda/tensor_product.cu"));

  private static List<Kernel> kernels(
      Schedule schedule, List<Template> templates, Function<List<Variant>, Variant> pick) {
    return schedule.steps().stream()
        .filter(step -> !step.operation().output().isStatus())
        .map(
            step ->
                templates.stream()
                    .flatMap(
                        t -> Families.of(t).variants(step.operation(), OwnKernels.H100).stream())
                    .toList())
        .flatMap(variants -> pick.apply(variants).launches().get().stream())
        .map(Kernel.class::cast)
        .toList();
  }

  /** Returns a job for each case, in which every step runs in a random setting of a scaffold. */
  private static List<Emulator.Job> scaffolded(List<ModelCase> cases) {
    Random random = new Random(5);
    List<Emulator.Job> jobs = new ArrayList<>();
    for (ModelCase test : cases) {
      Schedule schedule = test.lower(Style.FUSED);
      List<Kernel> kernels = kernels(schedule, SCAFFOLDS, v -> v.get(random.nextInt(v.size())));
      jobs.add(new Emulator.Job(test.inputs(), kernels, schedule.outputs()));
    }
    assertThat(jobs.stream().flatMap(job -> job.kernels().stream()).map(Kernel::template))
        .containsAll(SCAFFOLDS);
    return jobs;
  }

  private static ModelCase product() {
    Net n = new Net(1);
    String sum = n.op("MatMul", n.input(2, 128, 128), n.input(2, 128, 128));
    return n.build("product", n.op("Tanh", n.op("Mul", sum, n.scalar(0.08f))));
  }

  /** Returns settings of the tutorial's kernel among which each knob has each of its values. */
  private static List<Emulator.Job> tutorial(ModelCase test) {
    Schedule schedule = test.lower(Style.FUSED);
    return List.of(0, 5, 10, 15).stream()
        .map(index -> kernels(schedule, List.of(TUTORIAL), all -> all.get(index)))
        .map(kernels -> new Emulator.Job(test.inputs(), kernels, schedule.outputs()))
        .toList();
  }

  @Test
  @Tag("gxx")
  void everyScaffoldAgreesWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<ModelCase> cases = Scaffolds.cases();

    List<Map<String, Tensor>> results = Emulator.run(scaffolded(cases), folder);

    for (int i = 0; i < cases.size(); i++) {
      ModelCase.assertAgrees(
          cases.get(i).name(), results.get(i), cases.get(i).expected(), Style.FUSED);
    }
  }

  @Test
  @Tag("gxx")
  void theTutorialsKernelAgreesWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase test = product();

    assertThat(Emulator.run(tutorial(test), folder))
        .hasSize(4)
        .allSatisfy(
            result -> ModelCase.assertAgrees("tutorial", result, test.expected(), Style.FUSED));
  }

  @Test
  @Tag("nvrtc")
  void theyAllCompile() {
    OnGpu.assumeNvrtc();
    List<Emulator.Job> jobs = new ArrayList<>(scaffolded(Scaffolds.cases()));
    jobs.add(tutorial(product()).getLast());
    Map<Template, String> sources = new HashMap<>();
    jobs.forEach(job -> job.kernels().forEach(k -> sources.put(k.template(), k.source())));
    sources.keySet().removeIf(Template::own);

    assertThat(
            Parallel.map(
                List.copyOf(sources.values()), new MachineCode(OwnKernels.H100, Map.of())::get))
        .hasSize(SCAFFOLDS.size() + 1)
        .allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
  }

  @Test
  @Tag("nvrtc")
  void aCompilersErrorIsAtTheUsersOwnLine(@TempDir Path folder) throws IOException {
    OnGpu.assumeNvrtc();
    String text = TUTORIAL.text().replace("io.store(v,", "io.store(w,");
    int line = text.substring(0, text.indexOf("io.store(w,")).split("\n", -1).length;
    Path file = Files.writeString(folder.resolve("my (2).cu"), text.replace("\n", "\r\n"), UTF_16);
    Kernel kernel =
        kernels(product().lower(Style.FUSED), List.of(Template.read(file)), List::getFirst)
            .getFirst();

    assertThatThrownBy(() -> new MachineCode(OwnKernels.H100, Map.of()).get(kernel.source()))
        .hasMessageContaining("my (2).cu(%s): error: identifier \"w\" is undefined", line);
  }
}
