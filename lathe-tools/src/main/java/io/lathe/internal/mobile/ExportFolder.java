package io.lathe.internal.mobile;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.AtomicFiles.Contents;
import io.lathe.internal.util.JsonStrings;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;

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
      boolean earlier = JsonStrings.read(folder.resolve(REPORT)).containsKey("/ort_style");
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
      throw UserFiles.cannotWrite(folder, e);
    }
  }

  void publish(Path staged) {
    SequencedMap<String, Contents> files = new LinkedHashMap<>();
    FILES.forEach(name -> files.put(name, out -> Files.copy(staged.resolve(name), out)));
    try {
      AtomicFiles.writeAll(folder, files);
    } catch (IOException e) {
      throw UserFiles.cannotWrite(folder, e);
    }
  }
}
