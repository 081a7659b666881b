package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.assist.TuneReport;
import io.lathe.internal.assist.TuneRun;
import io.lathe.internal.assist.TuningTarget;
import io.lathe.internal.kernel.tune.Records;
import io.lathe.internal.kernel.workshop.KernelFiles;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.select.Settings;
import io.lathe.internal.tensorboard.TuneLog;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.worker.Lineup;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalInt;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "tune",
    customSynopsis = {"lathe tune MODEL [OPTIONS]", "       lathe tune --merge FILE... [OPTIONS]"},
    description = "Search the kernels' knobs, and record the times for later runs.",
    footer =
        """

        This saves no bundle, and does not verify the whole model. On the CPU there are
        only your own templates to tune. Each template gets one of these outcomes,
        which --json has as kernels[].outcome:
          chosen             it is the fastest on the tasks that are listed
          slower             the task on which it came closest is shown
          failed             it gave a wrong value, crashed or did not compile
          no_legal_setting   no setting got past the header line that is shown
          no_match           the model has no task of its pattern
          untried            because of the budget, --task or the device""")
final class TuneCommand extends Subcommand {
  @Parameters(paramLabel = "MODEL", arity = "0..1", description = "An ONNX file.")
  @Nullable Path file;

  @Mixin WorkloadOptions calls = new WorkloadOptions();

  @Mixin DeviceOption device = new DeviceOption();

  @Option(
      names = "--budget",
      paramLabel = "TIME",
      description = "How long to search, as in 5m (default: 15s).")
  Duration budget = Settings.DEFAULT_BUDGET;

  @Mixin StrategyOption strategy = new StrategyOption();

  @Option(
      names = "--trials",
      paramLabel = "N",
      description = "The new trials that each task gets, as far as the budget goes.")
  @Nullable Integer trials;

  @Option(
      names = "--task",
      paramLabel = "ID",
      split = ",",
      description = "Search only this task, by its id in 'lathe ops'. Repeatable.")
  List<String> tasks = new ArrayList<>();

  @Mixin KernelOptions kernels = new KernelOptions();

  @Option(
      names = "--merge",
      paramLabel = "FILE",
      arity = "1..*",
      description = "First add these files of records, such as another machine's, to yours.")
  List<Path> merged = new ArrayList<>();

  @Mixin ProviderOptions providers = new ProviderOptions();

  @Mixin TensorBoardOption board = new TensorBoardOption();

  @Override
  public void run() {
    if (file == null && merged.isEmpty()) {
      throw new BadInputException("give a MODEL to tune, or --merge FILE");
    }
    board.check();
    Kernels search = Kernels.read(tuning());
    Lineup lineup = providers.lineup();
    if (!merged.isEmpty()) {
      merge(search.tuning().records());
    }
    if (file != null) {
      calls.with(
          file,
          main.terminal,
          (model, workload) -> {
            TuningTarget subject =
                new TuningTarget(
                    calls.inputs.served(model),
                    workload.mix(),
                    device.only(),
                    search,
                    main.terminal);
            TuneReport report = TuneRun.of(subject, budget, lineup);
            main.print(report, report.toText());
            board.log("tune", main.terminal, run -> TuneLog.write(run, report, model));
          });
    }
  }

  private Tuning tuning() {
    return new Tuning(
        KernelFiles.find(kernels.kernels, main.terminal::notice),
        kernels.records(main.environment),
        strategy.name,
        trials == null ? OptionalInt.empty() : OptionalInt.of(trials),
        tasks.stream().map(id -> id.strip().toLowerCase(Locale.ROOT)).toList(),
        Optional.empty());
  }

  private void merge(Optional<Path> records) {
    Path into =
        records.orElseThrow(
            () -> new BadInputException("--merge needs a file to add to: give --records FILE"));
    Records.Merged done = Records.merge(into, merged);
    if (done.skipped() > 0) {
      main.terminal.notice(
          Numbers.count(done.skipped(), "line")
              + " could not be used: damaged, or in another release's format");
    }
    String summary =
        "Added %s. The records now hold %s of %s on %s."
            .formatted(
                Numbers.count(done.added(), "trial"),
                Numbers.count(done.trials(), "trial"),
                Numbers.count(done.tasks(), "task"),
                Numbers.count(done.machines().size(), "kind") + " of machine");
    if (file == null) {
      main.print(done, Table.paragraph(summary) + written("Records", into));
    } else {
      main.terminal.notice(summary);
    }
  }
}
