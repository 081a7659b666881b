package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.StringStringEntryProto;
import ai.onnx.proto.OnnxMl.TensorProto;
import io.lathe.error.BadInputException;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** The files of weights beside a model, each mapped once and unmapped with its last tensor. */
final class ExternalData {
  private final Path model;
  private final Map<String, MemorySegment> mapped = new HashMap<>();

  ExternalData(Path model) {
    this.model = model.toAbsolutePath();
  }

  /** Returns the read-only bytes of {@code tensor}, which should be {@code expected} many. */
  MemorySegment bytes(TensorProto tensor, long expected) {
    Map<String, String> entries = new HashMap<>();
    for (StringStringEntryProto entry : tensor.getExternalDataList()) {
      entries.put(entry.getKey(), entry.getValue());
    }
    String location = entries.getOrDefault("location", "");
    MemorySegment file = mapped.computeIfAbsent(location, this::map);
    long offset = number(entries, "offset");
    long stated = number(entries, "length");
    long length = stated == 0 ? expected : stated;
    if (length > file.byteSize() - offset) {
      throw new BadInputException(
          "external data '%s' is truncated: it has %s bytes, and %s are needed from offset %s"
              .formatted(location, file.byteSize(), length, offset));
    }
    return file.asSlice(offset, length);
  }

  private static long number(Map<String, String> entries, String key) {
    String text = entries.getOrDefault(key, "0");
    if (!text.matches("[0-9]{1,18}")) {
      throw new BadInputException("its external data has the " + key + " '" + text + "'");
    }
    return Long.parseLong(text);
  }

  private MemorySegment map(String location) {
    try {
      Path file = resolve(location);
      return UserFiles.read(
          file,
          () -> {
            MemorySegment data = Segments.map(file, Arena.ofAuto());
            Optional<String> pointer = ForeignFormats.identifyLfsPointer(data);
            if (pointer.isPresent()) {
              throw new BadInputException(pointer.get());
            }
            return data;
          });
    } catch (InvalidPathException e) {
      throw new BadInputException("external data '" + location + "' is not a valid path", e);
    } catch (IOException e) {
      throw new BadInputException(
          "external data '%s' is missing from %s (%s): copy it there along with the model"
              .formatted(location, folder(model), UserFiles.reason(e)),
          e);
    }
  }

  private Path resolve(String location) throws IOException {
    if (location.isEmpty()) {
      throw new BadInputException("its external data has no location");
    }
    Path relative = model.getFileSystem().getPath(location).normalize();
    if (relative.getRoot() == null && !relative.startsWith("..")) {
      Path file = folder(model).resolve(relative).toRealPath();
      // In a Hugging Face cache the model and its data are both links into one folder of blobs.
      if (file.startsWith(folder(model).toRealPath())
          || file.startsWith(folder(model.toRealPath()))) {
        return file;
      }
    }
    throw new BadInputException(
        "external data '" + location + "' is outside the model's folder, and is not read");
  }

  private static Path folder(Path file) {
    return Objects.requireNonNull(file.getParent());
  }
}
