package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.OpenCases.OpenCase;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.GeneralForm;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.SizeClasses;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.util.Parallel;
import io.lathe.plan.Candidate;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentSkipListSet;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** General forms against the oracle, at sizes that they were not built for. */
class OpenSizesOnGpuTest extends OnGpu {
  private interface Check {
    void run() throws Exception;
  }

  private static String failure(Object label, Check check) {
    try {
      check.run();
      return "";
    } catch (Exception | AssertionError e) {
      return label + ": " + e + " at " + List.of(e.getStackTrace()).subList(0, 3) + "\n";
    }
  }

  @Test
  void aSavedPlanServesOtherSizesFromTheHostAndFromTheDevice(@TempDir Path root) {
    Set<String> general = new ConcurrentSkipListSet<>();
    List<String> failures =
        Parallel.map(
            OpenCases.all().toList(),
            test ->
                failure(test, () -> serve(test, Files.createTempDirectory(root, "p"), general)));

    assertThat(String.join("", failures)).isEmpty();
    assertThat(general).hasSizeGreaterThan(30);
  }

  private static void serve(OpenCase test, Path folder, Set<String> general) throws Exception {
    CudaProvider provider = new CudaProvider.Tuned();
    Candidate candidate = provider.build(Request.untuned(test.first(), Progress.NONE));
    candidate.save(folder);
    candidate.plan().close();
    if (!candidate.configuration().getOrDefault("other shapes", "").contains("tuned at")) {
      return;
    }
    general.add(test.toString());
    try (Plan plan = provider.open(folder, Progress.NONE)) {
      for (ModelCase call : test.calls()) {
        if (!((SlicingPlan) plan).supports(call.inputs())) {
          // As when a window is larger than its image, which only ONNX Runtime answers.
          ModelCase.assertAgrees(
              "fallback", plan.run(call.inputs()).asMap(), call.expected(), Style.FUSED);
          continue;
        }
        try (ResidentCall resident =
            new ResidentCall(Gpu.get(), (DevicePlan) plan, call.inputs())) {
          // Later rounds replay a graph.
          for (int round = 0; round < 9; round++) {
            try (Tensors outputs = plan.run(call.inputs())) {
              ModelCase.assertAgrees("host", outputs.asMap(), call.expected(), Style.FUSED);
            }
            queue((DevicePlan) plan, resident);
            ModelCase.assertAgrees("device", resident.outputs(), call.expected(), Style.FUSED);
          }
        }
      }
    }
  }

  /** A model's own NaN looks like an overflow, after which the caller queues the call again. */
  private static void queue(DevicePlan plan, ResidentCall call) {
    try {
      call.enqueue(0);
      plan.synchronize(0);
    } catch (OutOfRangeException _) {
      call.enqueue(0);
      plan.synchronize(0);
    }
  }

  /** The pinned buffer is a ring of 32 MiB, which such a call goes round several times. */
  @Test
  void aCallFarLargerThanThePinnedBufferArrivesWhole() {
    Net n = new Net(3);
    ModelCase small = n.build("large call", n.op("Sub", n.input(2, 1000), n.input(2, 1000)));
    ModelCase open = OpenCases.of(small).orElseThrow().first();
    Random random = new Random(1);
    Map<String, Tensor> inputs = new TreeMap<>();
    for (String name : open.inputs().keySet()) {
      inputs.put(
          name, Fill.reals(DataType.FLOAT32, Shape.of(20_011, 1001), _ -> random.nextInt(99)));
    }
    ModelCase large = open.with(inputs);
    try (Plan plan = new CudaProvider.Tuned().build(Request.untuned(open, Progress.NONE)).plan();
        Tensors outputs = plan.run(inputs)) {
      large
          .expected()
          .forEach(
              (name, y) -> assertThat(outputs.get(name).data().mismatch(y.data())).isEqualTo(-1));
    }
  }

  /** Variants are drawn at a small and a large class, and each runs at all of a case's sizes. */
  @Test
  void anyVariantOfAnyClassIsRightAtAllSizes() {
    Backend backend = Backend.of(Style.FUSED, Map.of());
    Set<String> families = new ConcurrentSkipListSet<>();
    List<String> failures =
        Parallel.map(
            OpenCases.all().toList(),
            test ->
                test.lower(Style.FUSED).stream()
                    .flatMap(
                        forms ->
                            Stream.of(1L, 16L).map(n -> vary(backend, test, forms, n, families)))
                    .reduce("", String::concat));

    assertThat(String.join("", failures)).isEmpty();
    assertThat(families)
        .contains("attention", "cublaslt", "latency_gemm", "patch_conv", "persistent_gemm");
  }

  private static String vary(
      Backend backend, OpenCase test, OpenForms forms, long least, Set<String> families) {
    Schedule open = forms.general().schedule();
    Map<String, Long> symbols =
        new TreeMap<>(
            forms.general().model().bind(Schedule.shapes(test.first().inputs())).orElseThrow());
    symbols.replaceAll((_, size) -> Math.max(size, least));
    Binding typical = new Binding(symbols);
    if (GeneralForm.uncovered(backend, open, typical).isPresent()) {
      return "";
    }
    SizeClasses sized = new SizeClasses(open, List.of(typical));
    Catalog catalog = sized.forCalls(backend.catalog());
    Schedule bound = sized.schedules().getFirst();
    List<Step> steps = new ArrayList<>(bound.steps());
    catalog.merges(bound).all().stream().map(Merges.Merge::step).forEach(steps::add);
    Random random = new Random(Long.getLong("lathe.seed", 1));
    StringBuilder failures = new StringBuilder();
    for (Task task : Task.ofSteps(steps)) {
      List<Variant> variants = new ArrayList<>(catalog.candidates(task.operation()));
      Collections.shuffle(variants, random);
      Map<String, String> oneOfEach = new TreeMap<>();
      variants.forEach(each -> oneOfEach.put(each.id().split(" ", 2)[0], each.id()));
      families.addAll(oneOfEach.keySet());
      for (String id : oneOfEach.values()) {
        Check check =
            () -> {
              try (CudaPlan plan = plan(backend, test.first(), Map.of());
                  GeneralForm form =
                      new GeneralForm(
                          plan.engine(), open, List.of(typical), Map.of(task.key(), id))) {
                test.calls().forEach(call -> agree(forms, form, call));
              }
            };
        failures.append(failure(test + " " + id, check));
      }
    }
    return failures.toString();
  }

  private static void agree(OpenForms forms, GeneralForm form, ModelCase call) {
    Optional<Tensors> outputs =
        forms
            .general()
            .model()
            .bind(Schedule.shapes(call.inputs()))
            .flatMap(symbols -> form.run(new Binding(symbols), call.inputs()));
    outputs.ifPresent(
        each ->
            ModelCase.assertAgrees("" + call.inputs(), each.asMap(), call.expected(), Style.FUSED));
  }
}
