package io.lathe.internal.tensorboard;

import static java.util.stream.Collectors.joining;

import io.lathe.error.BadInputException;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Folders;
import io.lathe.internal.util.UserFiles;
import io.lathe.model.Model;
import io.lathe.tensorboard.SummaryWriter;
import java.io.IOException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The folder of one command's events. TensorBoard draws a line for each folder, so what is to be
 * compared in one chart, such as candidates, goes into folders of its own within this one.
 */
public final class TensorBoardRun {
  private static final DateTimeFormatter STAMP = DateTimeFormatter.ofPattern("yyyyMMdd-HHmmss");
  private static final int NAME_LENGTH = 60;

  private final Path folder;

  private TensorBoardRun(Path folder) {
    this.folder = folder;
  }

  /** Refuses, before the long work and without writing, a place that cannot take the events. */
  public static void check(Path logs) {
    Path existing = Folders.nearestExisting(logs);
    if (!Files.isDirectory(existing) || !Files.isWritable(existing)) {
      throw new BadInputException(
          "cannot write events into %s: %s is %s"
              .formatted(
                  logs, existing, Files.isDirectory(existing) ? "read-only" : "not a folder"));
    }
  }

  /** Makes a new folder, so that the curves of two commands never run into each other. */
  public static TensorBoardRun start(Path logs, String command) {
    String now = STAMP.format(LocalDateTime.now(ZoneId.systemDefault()));
    return new TensorBoardRun(newFolder(logs, command + "-" + now));
  }

  private static Path newFolder(Path parent, String name) {
    try {
      Files.createDirectories(parent);
      for (int attempt = 1; ; attempt++) {
        try {
          return Files.createDirectory(parent.resolve(attempt == 1 ? name : name + "-" + attempt));
        } catch (FileAlreadyExistsException _) {
          // Another has that name.
        }
      }
    } catch (IOException e) {
      throw new BadInputException(
          "cannot write events into " + parent + ": " + UserFiles.reason(e), e);
    }
  }

  public Path folder() {
    return folder;
  }

  /** Writes what the command printed, and the model's graph if there is one. */
  public void describe(String printed, @Nullable Model model) {
    try (SummaryWriter writer = SummaryWriter.open(folder)) {
      writer.addText("result", verbatim(printed), 0);
      if (model != null) {
        writer.addGraph(model);
      }
    }
  }

  /** Opens a line of the charts. Its name may come from a user, and cannot leave the folder. */
  public SummaryWriter series(String name) {
    String plain = name.replaceAll("[^\\w.=+-]+|^\\.+|^$", "_");
    return SummaryWriter.open(
        newFolder(folder, plain.substring(0, Math.min(plain.length(), NAME_LENGTH))));
  }

  /** Indents text, so that Markdown takes it for code and leaves its names and tables alone. */
  static String verbatim(String text) {
    return text.lines().map(line -> "    " + Table.printable(line)).collect(joining("\n"));
  }

  /** Adds a point if it was measured. */
  public static void scalar(SummaryWriter writer, String tag, @Nullable Number value, long step) {
    if (value != null) {
      writer.addScalar(tag, value.doubleValue(), step);
    }
  }

  /** Adds values both as a curve over their indices and as a histogram. */
  static void samples(SummaryWriter writer, String tag, List<Double> values) {
    for (int i = 0; i < values.size(); i++) {
      writer.addScalar(tag, values.get(i), i);
    }
    histogram(writer, tag + "/distribution", values);
  }

  /** Adds the finite ones of some values, if there are any. */
  static void histogram(SummaryWriter writer, String tag, List<Double> values) {
    double[] finite = values.stream().mapToDouble(v -> v).filter(Double::isFinite).toArray();
    if (finite.length > 0) {
      writer.addHistogram(tag, finite, 0);
    }
  }
}
