package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.sweep.SweepTarget;
import io.lathe.internal.sweep.Watch;
import io.lathe.internal.tensorboard.sweep.SweepLog;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.sweep.Sweep;
import io.lathe.sweep.SweepResult;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;

@Command(
    name = "bench",
    customSynopsis = "lathe bench MODEL|BUNDLE [--batch 1,8,32] [--callers 1,4] [OPTIONS]",
    description = "Time a model or a bundle over batch sizes, shapes and callers.",
    footer =
        """

        There is a row for each case, axis size, batch size and number of callers. A
        row has 10 calls a caller at least, and ten million at most. --batch sets the
        axes named like batch, or else the open first axes, and repeats real inputs.
        The status is 3 if no row is within --max-p99.
          mean to max     times from host to host; percentiles are by nearest rank
          items/s         calls/s times the batch size
          first ms        the first call with these shapes, with any compilation
          host MiB        the process's largest resident set, on Linux
          GPU MiB         what the plan holds
          GPU busy        the share of the time in which a kernel ran, from NVML
          power, mJ       from NVML's energy counter, or else its power readings
          whole GPU MiB   the memory that all processes use on the GPU""")
final class BenchCommand extends Subcommand {
  private static final Duration FRAME = Duration.ofSeconds(1);
  private static final List<String> NOT_WATCHED =
      List.of("--warmup", "--iterations", "--max-p99", "--plot", "--tensorboard");

  @SuppressWarnings("NullAway.Init")
  @Spec
  CommandSpec spec;

  @Parameters(
      paramLabel = "MODEL|BUNDLE",
      description = "An ONNX file, which runs untuned, or a folder that optimize has written.")
  Path subject;

  @Mixin SweptShapes shapes = new SweptShapes();

  @Option(
      names = "--callers",
      split = ",",
      paramLabel = "N",
      description = "The numbers of threads that call at once (default: 1).")
  int[] callers = {};

  @Option(
      names = "--warmup",
      paramLabel = "N",
      description = "Each caller's untimed calls before a row (default: half a second of them).")
  @Nullable Integer warmup;

  @Option(
      names = "--iterations",
      paramLabel = "N",
      description = "Each caller's timed calls in a row, in place of --time.")
  @Nullable Integer iterations;

  @Option(
      names = "--time",
      paramLabel = "TIME",
      description = "How long each row is timed (default: 2s).")
  @Nullable Duration time;

  @Option(
      names = "--max-p99",
      paramLabel = "TIME",
      description = "Find the best batch size whose 99th percentile is within this, as in 20ms.")
  @Nullable Duration maxP99;

  @Option(
      names = "--plot",
      paramLabel = "FILE",
      description = "Write charts as a page (.html) or a figure (.png).")
  @Nullable Path plot;

  @Option(
      names = "--watch",
      description =
          "Call with a mix of all the shapes, and show live figures until Ctrl-C or --time.")
  boolean watch;

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--provider",
      paramLabel = "NAME",
      description = "What runs a model (default: cuda-fp16 on a GPU, else ort-default).")
  @Nullable String provider;

  @Mixin ThreadsOption threads = new ThreadsOption();

  @Mixin TrustOption trust = new TrustOption();

  @Mixin TensorBoardOption board = new TensorBoardOption();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    Sweep sweep = sweep();
    if (watch) {
      if (board.logs != null) {
        throw new BadInputException("give --watch or --tensorboard, not both");
      }
      watch(sweep);
      return;
    }
    board.check();
    if (plot != null) {
      requireDistinct(subject, plot);
      Sweep.checkPlot(plot);
    }
    SweepResult result =
        Files.isDirectory(subject) ? sweep.run(subject) : sweep.run(Model.read(subject));
    // The figures come first, so that a file that cannot be written does not lose them.
    main.terminal.result(main.json ? result.json() : result.toString());
    board.log("bench", main.terminal, run -> SweepLog.write(run, result));
    if (plot != null) {
      result.writePlot(plot);
      main.terminal.result(main.json ? "" : written("Plot", plot));
    }
    if (result.best().isEmpty()) {
      throw new NoPlanException("no row is within the latency limit");
    }
  }

  private void watch(Sweep sweep) {
    for (String option : NOT_WATCHED) {
      if (spec.commandLine().getParseResult().hasMatchedOption(option)) {
        throw new BadInputException(option + " does not go with --watch");
      }
    }
    if (callers.length > 1) {
      throw new BadInputException("--watch takes one number of callers");
    }
    Screen screen = new Screen(main.terminal, Screen.isLive(main));
    try (SweepTarget target =
        Files.isDirectory(subject)
            ? sweep.open(subject, main.terminal)
            : sweep.open(Model.read(subject), main.terminal)) {
      new Watch(
              target,
              target.sensor(main.terminal),
              sweep.grid().points(target, main.terminal::notice))
          .run(
              callers.length == 0 ? 1 : callers[0],
              time == null || time.compareTo(FRAME) > 0 ? FRAME : time,
              frame -> {
                if (main.json) {
                  main.terminal.result(Json.writeLine(frame));
                } else {
                  screen.show(frame.text());
                }
                // A reader that has gone, as head does, must end the load too.
                return !System.out.checkError()
                    && (time == null || frame.seconds() < time.toNanos() / 1e9);
              });
    }
  }

  private Sweep sweep() {
    if (iterations != null && time != null) {
      throw new BadInputException("give --iterations or --time, not both");
    }
    Sweep sweep = Sweep.create().progress(main.terminal).trustKernels(trust.granted);
    shapes.applyTo(sweep);
    if (callers.length > 0) {
      sweep.callers(callers);
    }
    Optional.ofNullable(threads.count).ifPresent(sweep::threads);
    Optional.ofNullable(warmup).ifPresent(sweep::warmup);
    Optional.ofNullable(iterations).ifPresent(sweep::iterations);
    Optional.ofNullable(time).ifPresent(sweep::time);
    Optional.ofNullable(maxP99).ifPresent(sweep::maxP99);
    Optional.ofNullable(provider).ifPresent(sweep::provider);
    device.only().ifPresent(sweep::device);
    return sweep;
  }
}
