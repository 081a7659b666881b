package io.lathe.internal.cli;

import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import io.lathe.tensor.ShapeRange;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The calls that {@code optimize}, {@code tune} and {@code ops} work for. */
final class WorkloadOptions {
  @Mixin InputOptions inputs = new InputOptions();

  @Option(
      names = "--workload",
      paramLabel = "FILE",
      description = "Named, weighted cases, in YAML or JSON. Replaces --input and --shape.")
  @Nullable Path file;

  @Option(
      names = "--expected",
      paramLabel = "FILE",
      description =
          "The outputs that --input gives: the reference for a model with custom operators.")
  @Nullable Path expected;

  @Option(
      names = "--ignore-padding",
      description = "Give zeros in the output rows of padded tokens, so that plans can skip them.")
  boolean ignorePadding;

  /** Reads the model and its workload, whose tensors are open while {@code work} runs. */
  void with(Path modelFile, Progress progress, BiConsumer<Model, Workload> work) {
    Map<String, ShapeRange> shapes = inputs.rangesByName();
    if (file != null && (inputs.file != null || !shapes.isEmpty())) {
      throw new BadInputException("give only one of --workload, --input and --shape");
    }
    if (expected != null && inputs.file == null) {
      throw new BadInputException(
          "--expected goes with --input; in a workload file, a case has 'outputs'");
    }
    if (expected != null && !shapes.isEmpty()) {
      throw new BadInputException("--expected holds for one call, and not for a range of shapes");
    }
    Workload described = file == null ? Workload.ofRanges(shapes) : Workload.read(file);
    Model model = Model.read(modelFile);
    try (Tensors sample = inputs.sample(model, progress)) {
      Workload workload =
          inputs.file == null
              ? described
              : expected == null
                  ? Workload.ofRanges(shapes, sample.asMap())
                  : Workload.of(sample.asMap(), expected);
      work.accept(model, ignorePadding ? workload.withPaddingIgnored() : workload);
    }
  }
}
