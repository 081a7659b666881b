package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.SampleFiles;
import io.lathe.model.Model;
import io.lathe.quantize.Quantized;
import io.lathe.quantize.Quantizer;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "quantize",
    customSynopsis = "lathe quantize MODEL --out FILE [--calibration PATH] [OPTIONS]",
    description = "Quantize a model to INT8 or INT4, within an accuracy budget.",
    footer =
        """

        Samples are a folder with an npz or npy file for each call, or one file that is
        stacked along the first axis and cut into calls of the model's batch size (1 if
        that is open). Without samples, static refuses to run, and the other methods
        are judged on seeded inputs.

        --ranges mse minimizes the squared error of rounding and clipping, percentile
        leaves 0.001%% of the values outside at each end, and min-max holds them all.

        The limits apply to each held-out call, whose rows count together. If not even
        one layer can be quantized, the status is 3 and nothing is written.""")
final class QuantizeCommand extends Subcommand {
  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(names = "--out", required = true, paramLabel = "FILE", description = "The new ONNX file.")
  Path out;

  @Option(
      names = "--calibration",
      paramLabel = "PATH",
      description = "Real inputs: a file of stacked samples, or a folder of calls.")
  @Nullable Path calibration;

  @Option(
      names = "--validation",
      paramLabel = "PATH",
      description = "The inputs to judge by (default: every fourth of --calibration).")
  @Nullable Path validation;

  @Option(
      names = "--method",
      paramLabel = "NAME",
      description =
          "static, dynamic, weights-int8 or weights-int4 (default: static for CNNs, else dynamic).")
  @Nullable String method;

  @Option(
      names = "--ranges",
      paramLabel = "RULE",
      description = "How static ranges are chosen: mse (the default), percentile or min-max.")
  @Nullable String ranges;

  @Option(
      names = "--percentile",
      paramLabel = "P",
      description = "Choose ranges by this percentile, as in 99.99.")
  @Nullable Double percentile;

  @Option(
      names = "--full-range",
      description = "Give weights all 8 bits, which is wrong on x86 without VNNI.")
  boolean fullRange;

  @Option(
      names = "--max-error",
      paramLabel = "LIMIT",
      description = "The relative L2 error allowed (default: 0.1, unless another limit is given).")
  @Nullable Double maxError;

  @Option(
      names = "--min-cosine",
      paramLabel = "LIMIT",
      description = "The cosine that each output must keep.")
  @Nullable Double minCosine;

  @Option(
      names = "--min-agreement",
      paramLabel = "SHARE",
      description = "The share of top-1 answers that must stay the same.")
  @Nullable Double minAgreement;

  @Option(
      names = "--mismatch-share",
      paramLabel = "SHARE",
      description = "The share of an integer or boolean output that may differ (default: 0).")
  double mismatchShare;

  @Option(
      names = "--freeze-initializers",
      description = "Make each input that has a default a constant.")
  boolean freeze;

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    Quantizer quantizer = quantizer();
    Stream.of(file, calibration, validation)
        .filter(Objects::nonNull)
        .forEach(input -> requireDistinct(input, out));
    Path folder = out.toAbsolutePath().getParent();
    if (Files.isDirectory(out) || (folder != null && Files.isRegularFile(folder))) {
      throw new BadInputException("cannot write " + out + ": name a file in a folder");
    }
    Model model = Model.read(file);
    Quantized result = quantizer.quantize(model, read(calibration, model), read(validation, model));
    result.model().write(out);
    Quantized.Summary summary = result.summary();
    main.print(summary, QuantizeText.of(summary) + written("Written", out));
  }

  private List<Map<String, Tensor>> read(@Nullable Path path, Model model) {
    return path == null
        ? List.of()
        : SampleFiles.read(path, model.signature(), main.terminal::notice);
  }

  private Quantizer quantizer() {
    Quantizer.Builder builder =
        Quantizer.builder()
            .progress(main.terminal)
            .fullRange(fullRange)
            .mismatchShare(mismatchShare)
            .freezeInitializers(freeze);
    Optional<Quantizer.Method> chosen =
        Optional.ofNullable(method).map(name -> named("--method", name, Quantizer.Method.values()));
    Optional<Quantizer.Ranges> rule =
        Optional.ofNullable(ranges).map(name -> named("--ranges", name, Quantizer.Ranges.values()));
    if (percentile != null
        && rule.filter(each -> each != Quantizer.Ranges.PERCENTILE).isPresent()) {
      throw new BadInputException("--percentile does not go with --ranges " + ranges);
    }
    if (ranges != null || percentile != null) {
      if (chosen.filter(each -> each != Quantizer.Method.STATIC).isPresent()) {
        throw new BadInputException("--ranges and --percentile are for --method static");
      }
      builder.method(Quantizer.Method.STATIC);
    }
    chosen.ifPresent(builder::method);
    rule.ifPresent(builder::ranges);
    Optional.ofNullable(percentile).ifPresent(builder::percentile);
    Optional.ofNullable(maxError).ifPresent(builder::maxError);
    Optional.ofNullable(minCosine).ifPresent(builder::minCosine);
    Optional.ofNullable(minAgreement).ifPresent(builder::minAgreement);
    return builder.build();
  }

  private static <E extends Enum<E>> E named(String option, String name, E[] values) {
    List<String> names = Arrays.stream(values).map(QuantizeText::label).toList();
    int index = names.indexOf(name.toLowerCase(Locale.ROOT));
    if (index < 0) {
      throw new BadInputException(
          "%s must be one of %s, not '%s'".formatted(option, String.join(", ", names), name));
    }
    return values[index];
  }
}
