package io.lathe.internal.mobile;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.List;
import java.util.Optional;
import java.util.UUID;

/** Where an export goes. It replaces an earlier export's files, and touches no others. */
public final class ExportFolder {
  public static final String ONNX = "model.onnx";
  public static final String ORT = "model.ort";
  public static final String OPERATORS = "required_operators.config";
  public static final String REPORT = "export.json";

  /** The report comes first, so that a folder is known for an export from its first file on. */
  static final List<String> FILES = List.of(REPORT, ONNX, ORT, OPERATORS);

  private final Path folder;

  /** Refuses at once a folder that could not be written, or in which something would be lost. */
  ExportFolder(Path folder, Optional<Path> source) {
    this.folder = folder;
    if (Files.exists(folder) && !Files.isDirectory(folder)) {
      throw new BadInputException("cannot write " + folder + ": it is not a folder");
    }
    try {
      boolean earlier = isExport(folder.resolve(REPORT));
      for (String name : FILES) {
        Path file = folder.resolve(name);
        if (!Files.exists(file)) {
          continue;
        }
        if (source.isPresent() && Files.isSameFile(source.get(), file)) {
          throw new BadInputException(
              "writing " + file + " would replace the input; name another folder");
        }
        if (!earlier || !Files.isRegularFile(file)) {
          throw new BadInputException(
              file + " is not from an earlier export, so it is not replaced; name another folder");
        }
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private static boolean isExport(Path report) throws IOException {
    return Files.isRegularFile(report)
        && new String(Files.readAllBytes(report), UTF_8).contains("\"ort_style\"");
  }

  /** Copies all files before it renames any, so that a full disk leaves the old export whole. */
  void publish(Path staged) {
    String prefix = ".lathe-" + UUID.randomUUID() + "-";
    try {
      try {
        for (String name : FILES) {
          AtomicFiles.write(
              folder.resolve(prefix + name), out -> Files.copy(staged.resolve(name), out));
        }
        for (String name : FILES) {
          Files.move(
              folder.resolve(prefix + name), folder.resolve(name), StandardCopyOption.ATOMIC_MOVE);
        }
      } finally {
        FILES.forEach(name -> folder.resolve(prefix + name).toFile().delete());
      }
    } catch (IOException e) {
      throw failure(e);
    }
  }

  private BadInputException failure(IOException e) {
    return new BadInputException("cannot write " + folder + ": " + UserFiles.reason(e), e);
  }
}
