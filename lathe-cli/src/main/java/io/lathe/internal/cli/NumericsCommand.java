package io.lathe.internal.cli;

import io.lathe.Numerics;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.numerics.format.BlockFormat;
import io.lathe.internal.numerics.report.ErrorMeasure;
import io.lathe.internal.numerics.report.NumericsFiles;
import io.lathe.internal.numerics.report.NumericsText;
import io.lathe.internal.tensorboard.NumericsLog;
import io.lathe.internal.util.Folders;
import io.lathe.model.Model;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.tensor.Shape;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "numerics",
    customSynopsis = "lathe numerics MODEL [--modes LIST] [--data PATH] [--out DIR] [OPTIONS]",
    description = "Find where a model loses precision in each number format.",
    footer =
        """

        The status is 0 whatever the errors are. In the tables, * marks each mode's two
        worst layers, ! an overflow, and ~ a simulated time.

        --data is an npz file with each input's samples stacked along the first axis,
        and optionally integer 'labels'; or a folder with such a file for each call.
          top1, top5           how often the label is the best, or among the five best;
                               negative labels are skipped
          agreement            how often the best is the same as the original's
          cosine, min_cosine   the mean and the least cosine with the original's output
        Without --calibration, int8 is calibrated on the data, which flatters it.

        --out gets numerics.html, modes.csv, outputs.csv, layers.csv, accuracy.csv,
        approximations.csv, and numerics.json with the rows of them all. The JSON has
        schema 1, and writes infinity as 1.7976931348623157e308.""")
final class NumericsCommand extends Subcommand {
  private static final String ACTIVATIONS = "activations";

  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(
      names = "--modes",
      split = ",",
      paramLabel = "MODE",
      description =
          "Some of vanilla, baseline, fp16, bf16, fp8-e4m3, fp8-e5m2, fp8 (both), int8, bfp and"
              + " bfp-approx (default: all).")
  List<String> modes = new ArrayList<>();

  @Option(
      names = "--reference",
      paramLabel = "MODE",
      description = "The mode from which errors are measured (default: ${DEFAULT-VALUE}).")
  Mode reference = Mode.BASELINE;

  @Mixin InputOptions inputs = new InputOptions();

  @Option(
      names = "--data",
      paramLabel = "PATH",
      description =
          "Samples to score: a file of them stacked, or a folder of calls; may have 'labels'.")
  @Nullable Path data;

  @Option(
      names = "--calibration",
      paramLabel = "PATH",
      description = "Other samples, on which int8 is calibrated.")
  @Nullable Path calibration;

  @Option(names = "--batch", paramLabel = "N", description = "Samples in a call (default: 8).")
  @Nullable Integer batch;

  @Option(
      names = "--score",
      paramLabel = "OUTPUT",
      description = "The output whose accuracy is scored (default: the first).")
  @Nullable String output;

  @Option(
      names = "--mantissa-bits",
      paramLabel = "N",
      description = "Bits of a bfp mantissa, with its sign (default: ${DEFAULT-VALUE}).")
  int mantissaBits = BlockFormat.DEFAULT.mantissaBits();

  @Option(
      names = "--block-size",
      paramLabel = "N",
      description = "Values that share a bfp exponent (default: ${DEFAULT-VALUE}).")
  int blockSize = BlockFormat.DEFAULT.blockSize();

  @Option(names = "--all-layers", description = "Print every layer, and not only the worst.")
  boolean allLayers;

  @Option(
      names = "--measure",
      paramLabel = "sqnr|mse|max-delta",
      description = "The figure that is printed for layers (default: ${DEFAULT-VALUE}).")
  ErrorMeasure measure = ErrorMeasure.SQNR;

  @Option(names = "--out", paramLabel = "DIR", description = "Write HTML, JSON and CSV here.")
  @Nullable Path out;

  @Option(
      names = "--collect",
      paramLabel = "REGEX",
      description =
          "Write to DIR/activations/MODE.npz the results of layers whose name or operator"
              + " matches; . takes all.")
  @Nullable Pattern collect;

  @Mixin TensorBoardOption board = new TensorBoardOption();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    Mode[] chosen = modes.stream().flatMap(NumericsCommand::named).toArray(Mode[]::new);
    Map<String, Shape> shapes = inputs.shapesByName();
    checkOut();
    board.check();
    Model original = Model.read(file);
    Model model = inputs.served(original);
    Numerics numerics =
        Numerics.of(model)
            .modes(chosen)
            .reference(reference)
            .blocks(mantissaBits, blockSize)
            .progress(main.terminal);
    if (inputs.file != null) {
      numerics.workload(Workload.of(inputs.sample(model, main.terminal)));
    } else if (!shapes.isEmpty()) {
      numerics.workload(Workload.ofShapes(shapes));
    }
    Optional.ofNullable(data).ifPresent(numerics::data);
    Optional.ofNullable(calibration).ifPresent(numerics::calibration);
    Optional.ofNullable(batch).ifPresent(numerics::batch);
    Optional.ofNullable(output).ifPresent(numerics::score);
    if (out != null && collect != null) {
      numerics.collect(out.resolve(ACTIVATIONS), collect);
    }

    NumericsReport report = numerics.compare();
    String saved = "";
    if (out != null) {
      Numerics.save(report, out);
      saved = "\n" + written("Report", out.resolve(NumericsFiles.PAGE));
    }
    main.terminal.result(
        main.json
            ? NumericsFiles.json(report)
            : NumericsText.of(report, measure, allLayers) + saved);
    board.log("numerics", main.terminal, run -> NumericsLog.write(run, report, model));
  }

  /** Refuses before the work what could not be saved after it. */
  private void checkOut() {
    if (out == null) {
      if (collect != null) {
        throw new BadInputException("--collect needs a folder for the activations: give --out");
      }
      return;
    }
    Path nearest = Folders.nearestExisting(out);
    if (!Files.isDirectory(nearest) || !Files.isWritable(nearest)) {
      throw new BadInputException(
          "cannot write to " + out + ": " + nearest + " is not a folder that can be written");
    }
    if (collect != null) {
      for (Mode mode : Mode.values()) {
        Path archive = out.resolve(ACTIVATIONS).resolve(mode + ".npz");
        Stream.of(inputs.file, data, calibration)
            .filter(Objects::nonNull)
            .forEach(input -> requireDistinct(input, archive));
      }
    }
  }

  private static Stream<Mode> named(String name) {
    if (name.equalsIgnoreCase("fp8")) {
      return Stream.of(Mode.FP8_E4M3, Mode.FP8_E5M2);
    }
    return Stream.of(
        Arrays.stream(Mode.values())
            .filter(mode -> mode.toString().equalsIgnoreCase(name.strip()))
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "there is no mode '%s'; there are %s, and fp8 for both of its kinds"
                            .formatted(name, Arrays.toString(Mode.values())))));
  }
}
