package io.lathe.internal.cuda;

import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.template.Family;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/** Runs a schedule with open sizes in the emulator, on one compilation for all calls. */
final class OpenEmulator {
  private OpenEmulator() {}

  /** Returns the variants of each family that can run an operation. */
  static Stream<List<Variant>> variants(Operation operation, Binding typical) {
    Stream<Family> families =
        operation.output().isStatus() ? Stream.of(Families.PEAK) : Families.ALL.stream();
    return families
        .map(family -> family.variants(operation, OwnKernels.H100, typical::value))
        .filter(variants -> !variants.isEmpty());
  }

  static Binding bind(OpenModel model, Map<String, Tensor> inputs) {
    return new Binding(model.bind(Schedule.shapes(inputs)).orElseThrow());
  }

  /** Returns the outputs of each call, from kernels that are chosen for the {@code typical} one. */
  static List<Map<String, Tensor>> run(
      OpenModel model,
      Schedule open,
      Map<String, Tensor> typical,
      List<Map<String, Tensor>> calls,
      Path folder)
      throws IOException, InterruptedException {
    Binding chosenFor = bind(model, typical);
    List<Launch> launches =
        open.steps().stream()
            .map(step -> variants(step.operation(), chosenFor).findFirst().orElseThrow().getFirst())
            .flatMap(variant -> variant.launches().get().stream())
            .toList();
    List<Emulator.Job> jobs = new ArrayList<>();
    for (Map<String, Tensor> call : calls) {
      Binding sizes = bind(model, call);
      List<Kernel> kernels = launches.stream().map(each -> (Kernel) each.at(sizes)).toList();
      jobs.add(new Emulator.Job(call, kernels, sizes.edges(open.outputs())));
    }
    return Emulator.run(jobs, folder);
  }
}
