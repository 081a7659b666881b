package io.lathe.internal.ort;

import io.lathe.internal.util.Segments;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * The files of TensorRT's engine cache at one moment.
 *
 * <p>Each plan gets a copy in a folder of its own. ONNX Runtime rewrites an engine when a new shape
 * comes, which would damage a bundle; and it names engines by the graph but not by the weights, so
 * a folder shared between models could serve one the other's answers.
 */
record EngineCache(Map<String, MemorySegment> files) {
  static final EngineCache EMPTY = new EngineCache(Map.of());

  /** Reads a folder, which may be missing, since archivers drop empty ones. */
  static EngineCache read(Path folder) throws IOException {
    if (!Files.isDirectory(folder)) {
      return EMPTY;
    }
    Map<String, MemorySegment> files = new TreeMap<>();
    try (Stream<Path> all = Files.list(folder)) {
      for (Path file : all.toList()) {
        MemorySegment bytes = Arena.ofAuto().allocate(Files.size(file));
        try (InputStream in = Files.newInputStream(file)) {
          Segments.read(in, bytes);
        }
        files.put(file.getFileName().toString(), bytes);
      }
    }
    return new EngineCache(files);
  }

  void write(Path folder) throws IOException {
    Files.createDirectories(folder);
    for (Map.Entry<String, MemorySegment> file : files.entrySet()) {
      try (OutputStream out = Files.newOutputStream(folder.resolve(file.getKey()))) {
        Segments.write(file.getValue(), out);
      }
    }
  }

  long engines() {
    return files.keySet().stream().filter(name -> name.endsWith(".engine")).count();
  }
}
