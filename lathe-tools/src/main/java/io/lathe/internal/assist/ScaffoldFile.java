package io.lathe.internal.assist;

import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.workshop.Scaffold;
import io.lathe.internal.kernel.workshop.Workshops;
import io.lathe.internal.report.Report;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Device;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.List;
import java.util.Optional;

/** A scaffold that has been written. */
public record ScaffoldFile(String file, String pattern, String device) {
  /** Returns the names of the patterns that have a scaffold. */
  public static List<String> names() {
    return Operations.PATTERNS.stream().map(OperatorPattern::label).toList();
  }

  /** Returns the device that was asked for, or that a file's ending means, or that is there. */
  public static Device device(Optional<Device> asked, Path out, Progress progress) {
    return asked
        .or(() -> ending(out))
        .orElseGet(
            () ->
                TuningTarget.workshop(asked, Providers.installed(progress::notice), progress)
                    .device());
  }

  private static Optional<Device> ending(Path out) {
    return Files.isDirectory(out)
        ? Optional.empty()
        : Template.device(String.valueOf(out.getFileName()));
  }

  /**
   * Writes a new file: {@code out} if it has a template's ending, or else one in that folder.
   *
   * @throws BadInputException if the file exists, or its ending is for another device
   */
  public static ScaffoldFile write(OperatorPattern pattern, Device device, Path out) {
    Scaffold scaffold = new Scaffold(pattern, device);
    Optional<Device> ending = ending(out);
    boolean folder =
        Files.isDirectory(out) || !String.valueOf(out.getFileName()).matches(".+\\.[A-Za-z]+");
    if (!folder && !ending.equals(Optional.of(device))) {
      throw new BadInputException(
          "a template for the %s needs a name such as %s, not %s"
              .formatted(Workshops.noun(device), scaffold.file(), out.getFileName()));
    }
    Path file = folder ? out.resolve(scaffold.file()) : out;
    if (Files.exists(file, LinkOption.NOFOLLOW_LINKS)) {
      throw new BadInputException(file + " exists already: name another file with --out");
    }
    try {
      Files.createDirectories(file.toAbsolutePath().resolveSibling(""));
      Files.writeString(file, scaffold.text(), StandardOpenOption.CREATE_NEW);
    } catch (IOException e) {
      throw UserFiles.cannotWrite(file, e);
    }
    return new ScaffoldFile(file.toString(), pattern.label(), Report.label(device));
  }
}
