package io.lathe.internal.worker;

import io.lathe.internal.onnx.OnnxReader;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** A worker's side of {@link SharedWeights}. Each weight is mapped once. */
final class MappedWeights {
  private final Map<String, Map<String, Tensor>> initializers = new HashMap<>();
  private final Map<Address, MemorySegment> mapped = new HashMap<>();

  MemorySegment at(Address address) throws IOException {
    MemorySegment data = mapped.get(address);
    if (data == null) {
      data = map(address);
      mapped.put(address, data);
    }
    return data;
  }

  private MemorySegment map(Address address) throws IOException {
    return switch (address) {
      case Address.InModel(String file, String name) -> {
        Tensor weight =
            initializers
                .computeIfAbsent(file, _ -> OnnxReader.read(Path.of(file)).graph().initializers())
                .get(name);
        if (weight == null) {
          throw new IOException(file + " has changed since it was read");
        }
        yield weight.data();
      }
      case Address.InFile(String file, long offset, long bytes) -> {
        try (FileChannel channel = FileChannel.open(Path.of(file))) {
          yield channel.map(FileChannel.MapMode.READ_ONLY, offset, bytes, Arena.ofAuto());
        }
      }
    };
  }
}
