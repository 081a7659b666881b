package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.assist.LastListing;
import io.lathe.internal.assist.OpsReport;
import io.lathe.internal.assist.OpsRun;
import io.lathe.internal.assist.ScaffoldFile;
import io.lathe.internal.assist.TaskReport;
import io.lathe.internal.assist.TuningTarget;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.workshop.KernelFiles;
import io.lathe.internal.kernel.workshop.Kernels;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Json;
import io.lathe.plan.Device;
import java.nio.file.Path;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "ops",
    customSynopsis = {
      "lathe ops MODEL [TASK] [OPTIONS]",
      "       lathe ops [MODEL] --scaffold TASK [--out PATH] [OPTIONS]"
    },
    description = "List a model's tasks, show one, or start a kernel for one.",
    footer =
        """

          id          the start of the task's key, which is the same in every model on
                      the same kind of device; its first 4 characters will do
          count       how often the task runs in one call
          MFLOP, MB   of one run; a multiply-add is two, and operands are read once
          share       of an average call, by the workload's weights
          roof        the least time that the device's measured arithmetic rate and
                      bandwidth allow, as a share of the task's time
          in use      the best kernel on record, or else the untuned one
        --device cuda works without a GPU, and then leaves out the times. It also lists
        each node that falls back to the CPU, with the reason. Without a MODEL,
        --scaffold takes a task of the last listing. It never replaces a file.""")
final class OpsCommand extends Subcommand {
  @Parameters(index = "0", paramLabel = "MODEL", arity = "0..1", description = "An ONNX file.")
  @Nullable Path file;

  @Parameters(
      index = "1",
      paramLabel = "TASK",
      arity = "0..1",
      description = "The id of a task to show as a loop nest and as generated source.")
  @Nullable String task;

  @Option(names = "--task", paramLabel = "TASK", description = "The same, as an option.")
  @Nullable String taskOption;

  @Option(
      names = "--scaffold",
      paramLabel = "TASK",
      description = "Write a working template for a task, or for a pattern by its name.")
  @Nullable String scaffold;

  @Option(
      names = "--out",
      paramLabel = "PATH",
      description = "The template's new file, or a folder for it (default: kernels).")
  @Nullable Path out;

  @Mixin WorkloadOptions calls = new WorkloadOptions();

  @Mixin DeviceOption device = new DeviceOption();

  @Mixin KernelOptions kernels = new KernelOptions();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    if (Stream.of(task, taskOption, scaffold).filter(Objects::nonNull).count() > 1) {
      throw new BadInputException("give only one of TASK, --task and --scaffold");
    }
    if (scaffold != null) {
      scaffold(scaffold, Objects.requireNonNullElse(out, Path.of("kernels")));
    } else if (out != null) {
      throw new BadInputException("--out is for --scaffold");
    } else {
      String id = task == null ? taskOption : task;
      withModel(run -> main.terminal.result(id == null ? list(run) : show(run, id)));
    }
  }

  private String list(OpsRun run) {
    OpsReport report = run.list();
    KernelOptions.cache(main.environment)
        .filter(_ -> !kernels.none)
        .ifPresent(folder -> LastListing.save(folder, run.device(), report.tasks()));
    return main.json ? Json.write(report) : report.toText();
  }

  private String show(OpsRun run, String id) {
    TaskReport report = run.show(id);
    return main.json ? Json.write(report) : report.toText();
  }

  private void scaffold(String id, Path where) {
    Optional<OperatorPattern> named = Operations.pattern(id);
    if (named.isPresent()) {
      write(named.get(), ScaffoldFile.device(device.only(), where, main.terminal), where);
    } else if (file != null) {
      withModel(run -> write(run.pattern(id), run.device(), where));
    } else {
      LastListing last =
          KernelOptions.cache(main.environment)
              .flatMap(LastListing::read)
              .filter(listing -> listing.pattern(id).isPresent())
              .orElseThrow(
                  () ->
                      new BadInputException(
                          "the last listing has no task '%s' with a scaffold: give its MODEL too, or a pattern (%s)"
                              .formatted(id, String.join(", ", ScaffoldFile.names()))));
      write(last.pattern(id).orElseThrow(), device.only().orElse(last.device()), where);
    }
  }

  private void write(OperatorPattern pattern, Device target, Path where) {
    ScaffoldFile done = ScaffoldFile.write(pattern, target, where);
    main.print(done, written("Template", Path.of(done.file())));
  }

  private void withModel(Consumer<OpsRun> work) {
    if (file == null) {
      throw new BadInputException("give a MODEL");
    }
    Kernels search =
        Kernels.read(
            Tuning.of(
                KernelFiles.find(kernels.kernels, main.terminal::notice),
                kernels.records(main.environment),
                Tuning.DEFAULT.strategy()));
    calls.with(
        file,
        main.terminal,
        (model, workload) ->
            work.accept(
                new OpsRun(
                    new TuningTarget(
                        calls.inputs.served(model),
                        workload.mix(),
                        device.only(),
                        search,
                        main.terminal))));
  }
}
