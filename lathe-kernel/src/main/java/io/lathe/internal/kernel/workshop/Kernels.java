package io.lathe.internal.kernel.workshop;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.template.UserKernels;
import io.lathe.internal.kernel.tune.Strategy;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Device;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** How kernels are to be searched, with the user's templates as they were when they were read. */
public record Kernels(Tuning tuning, List<Template> templates) {
  public static final Kernels NONE = new Kernels(Tuning.DEFAULT, List.of());

  /**
   * Reads the templates, for every device.
   *
   * @throws BadInputException if a template or a setting is at fault
   */
  public static Kernels read(Tuning tuning) {
    if (!Strategy.NAMES.contains(tuning.strategy())) {
      throw new BadInputException(
          "there is no strategy '%s', only %s"
              .formatted(tuning.strategy(), String.join(", ", Strategy.NAMES)));
    }
    if (tuning.trials().orElse(1) < 1) {
      throw new BadInputException("a task needs at least 1 trial");
    }
    Optional<Path> records = tuning.records();
    if (records.filter(Files::isDirectory).isPresent()) {
      throw new BadInputException(
          "the records are one file, but " + records.get() + " is a folder");
    }
    return new Kernels(
        tuning,
        Stream.of(Device.values())
            .flatMap(device -> UserKernels.read(tuning.templates(), device).stream())
            .toList());
  }

  public List<Template> on(Device device) {
    return templates.stream().filter(template -> template.device() == device).toList();
  }

  /** Says all that can change a decision, and no path, since the plan cache's key holds this. */
  @Override
  public String toString() {
    return "Kernels[strategy=%s, trials=%s, tasks=%s, templates=%s]"
        .formatted(
            tuning.strategy(),
            tuning.trials(),
            tuning.tasks(),
            templates.stream().map(each -> each.file() + " " + each.revision()).sorted().toList());
  }
}
