package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.tensorboard.OptimizeLog;
import io.lathe.internal.workload.SampleFiles;
import io.lathe.model.Model;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "optimize",
    customSynopsis = "lathe optimize MODEL --out DIR [OPTIONS]",
    description = "Build, verify and time plans, and save the best as a bundle.",
    footer =
        """

        A TIME needs a unit: us, ms, s, m or h. So does a SIZE: B, kB, MB, GB, KiB,
        MiB or GiB. --budget limits tuning; verifying and timing come on top.

        Without --input, the inputs are seeded. A named axis that one --shape sets has
        that size in every input. Any other open axis follows the first rule that fits:
          of an integer matrix, if --shape gives another    the same as that one's
          named like batch                                  1
          named like seq or token                           128, or the model's maximum
          named like channel                                3
          named like height or width                        224
          named like past, in a decoder's cache             32
          named like total_sequence                         cache plus sequence
          the first axis                                    1
          the middle of a state, as in [2, ?, 128]          1
          any other, up to rank 3                           128
          the second axis                                   3
          any other                                         224 at rank 4, 32 above
        A size that the model does not take is then corrected, where its graph says how.

        Seeded values depend on how the model uses an input:
          masks                 ones, with the ends of rows masked in the second input
          positions             0, 1, 2 and so on
          indices of a Gather   uniform over the table's rows
          what an If compares   the constant that it is compared with
          bool and uint8        uniform over the type
          other integers        1 to 4
          floats of rank 4      an offset, a smooth wave and fine noise
          other floats          standard normal
        Strings, and values that decide a shape, cannot be seeded and need --input.""")
final class OptimizeCommand extends Subcommand {

  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(
      names = "--out",
      required = true,
      paramLabel = "DIR",
      description = "The bundle's folder: new, empty, or a bundle to replace.")
  Path out;

  @Mixin WorkloadOptions calls = new WorkloadOptions();

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--budget",
      paramLabel = "TIME",
      description = "How long a provider may tune, as in 5m (default: 15s).")
  @Nullable Duration budget;

  @Mixin KernelOptions kernels = new KernelOptions();

  @Mixin StrategyOption strategy = new StrategyOption();

  @Mixin GoalOptions goal = new GoalOptions();

  @Mixin CacheOption cache = new CacheOption();

  @Mixin ProviderOptions providers = new ProviderOptions();

  @Mixin ToleranceOptions parity = new ToleranceOptions();

  @Mixin AllowOptions lossy = new AllowOptions();

  @Mixin TensorBoardOption board = new TensorBoardOption();

  @Override
  public void run() {
    Optimizer.Builder builder = builder();
    // A fault in the options is told before a large model is read.
    Optimizer plain = builder.build();
    BundleWriter.checkDestination(out);
    board.check();
    calls.with(
        file,
        main.terminal,
        (model, workload) ->
            optimize(
                lossy.calibration == null
                    ? plain
                    : builder
                        .calibration(
                            SampleFiles.read(
                                lossy.calibration, model.signature(), main.terminal::notice))
                        .build(),
                model,
                goal.applyTo(workload),
                out,
                json -> log(json, model)));
  }

  private void log(String report, Model model) {
    board.log(
        "optimize",
        main.terminal,
        run -> OptimizeLog.write(run, report, model, main.terminal::notice));
  }

  private Optimizer.Builder builder() {
    Tolerance tolerance = parity.tolerance();
    Optimizer.Builder builder =
        device
            .builder()
            .progress(main.terminal)
            .freezeInitializers(calls.inputs.freeze)
            .strategy(strategy.name)
            .mismatchShare(tolerance.mismatchShare());
    if (budget != null) {
      builder.budget(budget);
    }
    goal.applyTo(builder);
    kernels.applyTo(builder, main.environment);
    tolerance.relativeL2().ifPresent(builder::relativeL2);
    tolerance.allclose().ifPresent(bound -> builder.allclose(bound.rtol(), bound.atol()));
    return providers.applyTo(cache.applyTo(lossy.applyTo(builder)));
  }
}
