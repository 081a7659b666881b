package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.OpenCases.OpenCase;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.GeneralForm;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.SizeClasses;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Merges;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.plan.Candidate;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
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
        try (ResidentCall resident =
            new ResidentCall(Gpu.get(), (DevicePlan) plan, call.inputs())) {
          // Later rounds replay a graph.
          for (int round = 0; round < 4; round++) {
            try (Tensors outputs = plan.run(call.inputs())) {
              ModelCase.assertAgrees("host", outputs.asMap(), call.expected(), Style.FUSED);
            }
            resident.enqueue(0);
            ((DevicePlan) plan).synchronize(0);
            ModelCase.assertAgrees("device", resident.outputs(), call.expected(), Style.FUSED);
          }
        }
      }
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
