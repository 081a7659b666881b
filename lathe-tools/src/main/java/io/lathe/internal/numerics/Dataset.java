package io.lathe.internal.numerics;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.SampleFiles;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Samples, and perhaps their labels, divided into calls. */
public final class Dataset {
  private static final int DEFAULT_BATCH = 8;

  private final List<Batch> batches;

  /**
   * One call.
   *
   * @param samples how many of its rows count: a model of a fixed batch size may need more
   * @param rows how many it has
   */
  record Batch(Map<String, Tensor> inputs, @Nullable Tensor labels, long samples, long rows) {
    static Batch whole(Map<String, Tensor> inputs, @Nullable Tensor labels) {
      long rows = Math.max(lengths(inputs).findFirst().orElse(1), 1);
      return new Batch(inputs, labels, rows, rows);
    }
  }

  private Dataset(Signature signature, List<Batch> batches) {
    this.batches = batches;
    for (Batch batch : batches) {
      signature.check(batch.inputs());
      Tensor labels = batch.labels();
      if (labels != null && !labels.dataType().name().contains("INT")) {
        throw new BadInputException("the labels must be integers, but are " + labels.dataType());
      }
    }
  }

  static Dataset of(Signature signature, Map<String, Tensor> call) {
    return new Dataset(signature, List.of(Batch.whole(call, null)));
  }

  /**
   * Divides samples that are stacked along the first axis. A scalar input goes to every call.
   *
   * @param batch how many a call takes, unless the model fixes that
   * @throws BadInputException if the arrays do not fit the model or each other
   */
  public static Dataset stacked(
      Signature signature,
      Map<String, Tensor> inputs,
      @Nullable Tensor labels,
      @Nullable Integer batch) {
    long[] lengths = lengths(inputs).distinct().toArray();
    if (lengths.length != 1 || lengths[0] == 0) {
      throw new BadInputException(
          "each input must have the same number of samples, at least 1, along its first axis, but they are "
              + inputs);
    }
    long samples = lengths[0];
    if (labels != null && (labels.shape().rank() == 0 || labels.shape().dim(0) != samples)) {
      throw new BadInputException(
          "the labels must be integers for %s samples, but are %s".formatted(samples, labels));
    }
    OptionalLong fixed = fixedBatch(signature);
    if (batch != null && fixed.orElse(batch) != batch) {
      throw new BadInputException(
          "the model takes batches of %s, not %s".formatted(fixed.orElseThrow(), batch));
    }
    long size = fixed.orElse(batch == null ? DEFAULT_BATCH : batch);
    List<Batch> batches = new ArrayList<>();
    for (long first = 0; first < samples; first += size) {
      long count = Math.min(size, samples - first);
      long rows = fixed.orElse(count);
      Map<String, Tensor> call = new LinkedHashMap<>();
      for (Map.Entry<String, Tensor> input : inputs.entrySet()) {
        call.put(input.getKey(), rows(input.getValue(), first, rows));
      }
      batches.add(new Batch(call, labels == null ? null : rows(labels, first, rows), count, rows));
    }
    return new Dataset(signature, batches);
  }

  /** Reads a file of stacked samples, or a folder of calls. A file may also have {@code labels}. */
  public static Dataset read(
      Path path, Signature signature, @Nullable Integer batch, Consumer<String> notices) {
    boolean folder = Files.isDirectory(path);
    Set<String> said = new LinkedHashSet<>();
    List<Batch> batches = new ArrayList<>();
    for (Path file : folder ? SampleFiles.filesIn(path) : List.of(path)) {
      Map<String, Tensor> arrays =
          new LinkedHashMap<>(TensorFiles.readInputs(file, signature, said::add).asMap());
      Tensor labels = SampleFiles.takeLabels(arrays, signature);
      SampleFiles.warnOfNan(file, arrays, said::add);
      try {
        Dataset part =
            folder
                ? new Dataset(signature, List.of(Batch.whole(arrays, labels)))
                : stacked(signature, arrays, labels, batch);
        if (!batches.isEmpty() && (batches.getFirst().labels() == null) != (labels == null)) {
          throw new BadInputException(
              "there are %slabels, unlike in the files before it: give them in all or in none"
                  .formatted(labels == null ? "no " : ""));
        }
        batches.addAll(part.batches);
      } catch (BadInputException e) {
        boolean stray = arrays.keySet().stream().anyMatch(key -> signature.input(key).isEmpty());
        String hint = stray && labels == null ? ". Labels go under the name 'labels'" : "";
        throw new BadInputException("in " + file + ", " + e.getMessage() + hint, e);
      }
    }
    if (batches.isEmpty()) {
      throw new BadInputException(path + " holds no samples: give npz or npy files");
    }
    said.forEach(notices);
    return new Dataset(signature, batches);
  }

  List<Batch> batches() {
    return batches;
  }

  long samples() {
    return batches.stream().mapToLong(Batch::samples).sum();
  }

  private static LongStream lengths(Map<String, Tensor> inputs) {
    return inputs.values().stream()
        .filter(tensor -> tensor.shape().rank() > 0)
        .mapToLong(tensor -> tensor.shape().dim(0));
  }

  private static OptionalLong fixedBatch(Signature signature) {
    for (Port port : signature.inputs()) {
      List<Dim> dims = port.type().dims().orElse(List.of());
      if (!port.optional() && !dims.isEmpty() && dims.getFirst() instanceof Dim.Fixed(long size)) {
        return OptionalLong.of(Math.max(size, 1));
      }
    }
    return OptionalLong.empty();
  }

  /** Returns rows; past the end, the last one again. */
  private static Tensor rows(Tensor all, long first, long count) {
    if (all.shape().rank() == 0) {
      return all;
    }
    if (all.dataType() != DataType.STRING && all.dataType().bits() < Byte.SIZE) {
      throw new BadInputException("samples of " + all.dataType() + " cannot be put into batches");
    }
    long[] dims = all.shape().toArray();
    long last = dims[0] - 1;
    if (first + count - 1 <= last) {
      return SampleFiles.rows(all, first, count);
    }
    dims[0] = count;
    List<Tensor> rows =
        LongStream.range(first, first + count)
            .mapToObj(row -> SampleFiles.rows(all, Math.min(row, last), 1))
            .toList();
    if (all.dataType() == DataType.STRING) {
      return Tensor.ofStrings(
          Shape.of(dims), rows.stream().flatMap(row -> row.strings().stream()).toList());
    }
    Tensor padded = Tensor.zeros(all.dataType(), Shape.of(dims));
    for (int i = 0; i < rows.size(); i++) {
      padded.data().asSlice(i * rows.get(i).data().byteSize()).copyFrom(rows.get(i).data());
    }
    return padded;
  }
}
