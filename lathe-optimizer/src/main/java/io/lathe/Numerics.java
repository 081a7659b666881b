package io.lathe;

import io.lathe.error.BadInputException;
import io.lathe.internal.numerics.Dataset;
import io.lathe.internal.numerics.ModeComparison;
import io.lathe.internal.numerics.NumericsRequest;
import io.lathe.internal.numerics.format.BlockFormat;
import io.lathe.internal.numerics.report.NumericsFiles;
import io.lathe.internal.numerics.report.NumericsText;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.numerics.Evaluator;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Runs a model in several arithmetics on the CPU, to find where it loses precision.
 *
 * <pre>{@code
 * NumericsReport report = Numerics.of(model).modes(Mode.FP16, Mode.INT8).data(file).compare();
 * }</pre>
 */
public final class Numerics {
  private final Model model;
  private List<Mode> modes = List.of();
  private Mode reference = Mode.BASELINE;
  private BlockFormat blocks = BlockFormat.DEFAULT;
  private Supplier<@Nullable Dataset> data = () -> null;
  private Supplier<@Nullable Dataset> calibration = () -> null;
  private Progress progress = Progress.NONE;
  private @Nullable CaseSpec call;
  private @Nullable Integer batch;
  private @Nullable String output;
  private @Nullable Evaluator evaluator;
  private NumericsRequest.@Nullable Activations activations;

  private Numerics(Model model) {
    this.model = model;
  }

  /** Starts a comparison of every mode with the baseline, on seeded inputs. */
  public static Numerics of(Model model) {
    return new Numerics(model);
  }

  /** Runs only these modes, in this order, and the reference. */
  public Numerics modes(Mode... chosen) {
    modes = List.of(chosen);
    return this;
  }

  /** Measures errors from this mode. */
  public Numerics reference(Mode mode) {
    reference = mode;
    return this;
  }

  /**
   * Sets block floating point's sizes, which are otherwise 8 bits, with the sign, and 64 values.
   *
   * @throws BadInputException unless there are from 2 to 24 bits, and at least one value
   */
  public Numerics blocks(int mantissaBits, int blockSize) {
    blocks = new BlockFormat(mantissaBits, blockSize);
    return this;
  }

  /** Measures errors and times on the workload's heaviest case, and not the data's first batch. */
  public Numerics workload(Workload workload) {
    call =
        workload.mix().cases().stream()
            .max(Comparator.comparingDouble(CaseSpec::weight))
            .orElseThrow();
    return this;
  }

  /**
   * Scores accuracy on an npz file of stacked inputs and perhaps {@code labels}, or a folder of
   * calls.
   */
  public Numerics data(Path file) {
    data = () -> Dataset.read(file, model.signature(), batch, progress::notice);
    return this;
  }

  /** Scores accuracy on samples stacked along the first axis, with their classes if not null. */
  public Numerics data(Map<String, Tensor> inputs, @Nullable Tensor labels) {
    data = () -> Dataset.stacked(model.signature(), inputs, labels, batch);
    return this;
  }

  /**
   * Calibrates {@link Mode#INT8} on a file or folder like the data's, and not on what is scored.
   */
  public Numerics calibration(Path file) {
    calibration = () -> Dataset.read(file, model.signature(), batch, progress::notice);
    return this;
  }

  /** Does the same with samples stacked along the first axis. */
  public Numerics calibration(Map<String, Tensor> inputs) {
    calibration = () -> Dataset.stacked(model.signature(), inputs, null, batch);
    return this;
  }

  /**
   * Sets how many samples of the data go into a call: otherwise 8, or what the model fixes.
   *
   * @throws BadInputException if that is fewer than 1
   */
  public Numerics batch(int samples) {
    if (samples < 1) {
      throw new BadInputException("a batch has at least 1 sample, not " + samples);
    }
    batch = samples;
    return this;
  }

  /** Scores this output, and not the first. */
  public Numerics score(String name) {
    output = name;
    return this;
  }

  /** Adds the user's own figures to each mode's accuracy. */
  public Numerics evaluator(Evaluator measure) {
    evaluator = measure;
    return this;
  }

  /** Writes to {@code MODE.npz} the results of the layers whose name or operator has a match. */
  public Numerics collect(Path folder, Pattern layers) {
    activations = new NumericsRequest.Activations(folder, layers);
    return this;
  }

  public Numerics progress(Progress listener) {
    progress = listener;
    return this;
  }

  /**
   * Runs the modes.
   *
   * @throws BadInputException if the inputs or the data do not fit the model, or ONNX Runtime
   *     cannot run it
   */
  public NumericsReport compare() {
    NumericsRequest request =
        new NumericsRequest(
            modes,
            reference,
            blocks,
            call,
            data.get(),
            calibration.get(),
            output,
            evaluator,
            activations);
    return ModeComparison.run(model, request, progress);
  }

  /** Returns the tables that {@code lathe numerics} prints. */
  public static String toText(NumericsReport report) {
    return NumericsText.of(report);
  }

  /**
   * Writes the page, the JSON and the CSV tables into a folder, each atomically.
   *
   * @throws BadInputException if a file cannot be written
   */
  public static void save(NumericsReport report, Path folder) {
    NumericsFiles.write(report, folder);
  }
}
