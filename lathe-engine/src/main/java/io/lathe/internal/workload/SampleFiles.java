package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Reads many calls: a folder with a file for each, or one file with the samples stacked. */
public final class SampleFiles {
  private static final String LABELS = "labels";

  private SampleFiles() {}

  /** Returns calls that fit the signature and own their memory. */
  public static List<Map<String, Tensor>> read(
      Path path, Signature signature, Consumer<String> notices) {
    Set<String> said = new HashSet<>();
    Consumer<String> once =
        notice -> {
          if (said.add(notice)) {
            notices.accept(notice);
          }
        };
    boolean folder = Files.isDirectory(path);
    List<Map<String, Tensor>> calls = new ArrayList<>();
    for (Path file : folder ? filesIn(path) : List.of(path)) {
      try (Tensors read = TensorFiles.readInputs(file, signature, once)) {
        Map<String, Tensor> arrays = new LinkedHashMap<>(read.asMap());
        if (takeLabels(arrays, signature) != null) {
          once.accept("the labels in " + path + " are not used: the original's outputs judge");
        }
        warnOfNan(file, arrays, once);
        for (Map<String, Tensor> call :
            folder ? List.of(arrays) : unstack(arrays, signature, once)) {
          try {
            signature.check(call);
          } catch (BadInputException e) {
            throw new BadInputException("in " + file + ", " + e.getMessage(), e);
          }
          calls.add(Case.copy(call));
        }
      }
    }
    if (calls.isEmpty()) {
      throw new BadInputException(path + " holds no samples: give npz or npy files");
    }
    return calls;
  }

  /** Removes and returns the right answers that a file may have beside the model's inputs. */
  public static @Nullable Tensor takeLabels(Map<String, Tensor> arrays, Signature signature) {
    return signature.input(LABELS).isPresent() ? null : arrays.remove(LABELS);
  }

  /** Some models take NaN for a missing value, but in most one such sample spoils every range. */
  public static void warnOfNan(Path file, Map<String, Tensor> arrays, Consumer<String> notices) {
    arrays.forEach(
        (name, all) -> {
          long size = all.dataType().isFloat() && all.shape().rank() > 0 ? all.shape().size() : 0;
          LongStream.range(0, size)
              .filter(i -> Double.isNaN(all.getDouble(i)))
              .findFirst()
              .ifPresent(
                  i ->
                      notices.accept(
                          "warning: in %s, %s[%s] has a NaN"
                              .formatted(file, name, i / (size / all.shape().dim(0)))));
        });
  }

  /** Returns a folder's npz and npy files, in order. */
  public static List<Path> filesIn(Path folder) {
    try (Stream<Path> files = Files.list(folder)) {
      return files
          .filter(file -> file.getFileName().toString().matches("(?i)[^.].*\\.np[yz]"))
          .sorted()
          .toList();
    } catch (IOException e) {
      throw new BadInputException("cannot read " + folder + ": " + e, e);
    }
  }

  /**
   * Cuts arrays of one length into calls of the model's batch size, or of 1 if that is open. A
   * scalar goes to every call.
   */
  private static List<Map<String, Tensor>> unstack(
      Map<String, Tensor> all, Signature signature, Consumer<String> notices) {
    Set<Long> lengths = new HashSet<>();
    all.values().stream()
        .filter(each -> each.shape().rank() > 0)
        .forEach(each -> lengths.add(each.shape().dim(0)));
    Set<Long> batches = new HashSet<>();
    for (Port port : signature.inputs()) {
      List<Dim> dims = port.type().dims().orElse(List.of());
      if (all.containsKey(port.name()) && !dims.isEmpty()) {
        batches.add(dims.getFirst() instanceof Dim.Fixed(long size) ? size : 1L);
      }
    }
    long length = lengths.size() == 1 ? lengths.iterator().next() : -1;
    long batch = batches.stream().max(Long::compare).orElse(1L);
    if (length < 0 || batches.size() > 1 || batch == 0 || (length > 0 && length < batch)) {
      return List.of(all);
    }
    if (length % batch != 0) {
      notices.accept(
          "the last %s of %s samples are left out, as the model takes batches of %s"
              .formatted(length % batch, length, batch));
    }
    List<Map<String, Tensor>> calls = new ArrayList<>();
    for (long first = 0; first + batch <= length; first += batch) {
      Map<String, Tensor> call = new LinkedHashMap<>();
      for (Map.Entry<String, Tensor> input : all.entrySet()) {
        call.put(input.getKey(), rows(input.getValue(), first, batch));
      }
      calls.add(call);
    }
    return calls;
  }

  /** Returns a run of the first axis, without copying; a scalar has none, and stays. */
  public static Tensor rows(Tensor all, long first, long count) {
    if (all.shape().rank() == 0) {
      return all;
    }
    long[] dims = all.shape().toArray();
    long start = all.shape().size() / dims[0] * first;
    dims[0] = count;
    Shape shape = Shape.of(dims);
    DataType type = all.dataType();
    return type == DataType.STRING
        ? Tensor.ofStrings(shape, all.strings().subList((int) start, (int) (start + shape.size())))
        : Tensor.wrap(
            type, shape, all.data().asSlice(type.byteSize(start), type.byteSize(shape.size())));
  }
}
