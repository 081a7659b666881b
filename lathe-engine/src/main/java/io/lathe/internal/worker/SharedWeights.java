package io.lathe.internal.worker;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;

import io.lathe.internal.util.Segments;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Gives each large weight one place from which all workers map it. External data stays where it is.
 * Any other weight is written once, however many versions of the model have it.
 */
final class SharedWeights implements MessageEncoder.Sharing {
  /** A process may have only some 65,000 mappings. */
  private static final long MIN_BYTES = 256 << 10;

  private static final int PAGE = 4096;

  private final Path file;
  private final Set<Model> indexed = Collections.newSetFromMap(new IdentityHashMap<>());
  private final IdentityHashMap<Tensor, Address> addresses = new IdentityHashMap<>();
  private long length;
  private boolean full;

  SharedWeights(Path file) {
    this.file = file;
  }

  @Override
  public synchronized Optional<Address> share(Model model, Tensor weight) {
    if (weight.data().byteSize() < MIN_BYTES) {
      return Optional.empty();
    }
    if (indexed.add(model)) {
      model.source().ifPresent(source -> index(model, source));
    }
    if (!addresses.containsKey(weight) && !full) {
      append(weight);
    }
    return Optional.ofNullable(addresses.get(weight));
  }

  private void index(Model model, Path source) {
    for (Map.Entry<String, Tensor> each : model.onnx().graph().initializers().entrySet()) {
      if (each.getValue().data().isMapped()) {
        addresses.put(each.getValue(), new Address.InModel(source.toString(), each.getKey()));
      }
    }
  }

  private void append(Tensor weight) {
    long bytes = weight.data().byteSize();
    int padding = Math.floorMod(-bytes, PAGE);
    try (OutputStream out = Files.newOutputStream(file, CREATE, APPEND)) {
      Segments.write(weight.data(), out);
      out.write(new byte[padding]);
    } catch (IOException _) {
      // Without room on the disk, each worker is sent its own copy of the rest.
      full = true;
      return;
    }
    addresses.put(weight, new Address.InFile(file.toString(), length, bytes));
    length += bytes + padding;
  }
}
