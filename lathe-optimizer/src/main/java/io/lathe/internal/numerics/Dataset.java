package io.lathe.internal.numerics;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Samples stacked along the first axis of each input, and perhaps their labels, in batches. */
public final class Dataset {
  private static final String LABELS = "labels";
  private static final int DEFAULT_BATCH = 8;

  private final Map<String, Tensor> inputs;
  private final @Nullable Tensor labels;
  private final long samples;
  private final long batch;
  private final boolean padded;

  /**
   * One call.
   *
   * @param samples how many of its rows count: a model of a fixed batch size may need more
   * @param rows how many it has
   */
  record Batch(Map<String, Tensor> inputs, @Nullable Tensor labels, long samples, long rows) {}

  /**
   * Divides samples into calls. A scalar input goes to every call.
   *
   * @param batch how many a call takes, unless the model fixes that
   * @throws BadInputException if the arrays do not fit the model or each other
   */
  public Dataset(
      Signature signature,
      Map<String, Tensor> inputs,
      @Nullable Tensor labels,
      @Nullable Integer batch) {
    this.inputs = new LinkedHashMap<>(inputs);
    this.labels = labels;
    List<Long> counts =
        inputs.values().stream()
            .filter(tensor -> tensor.shape().rank() > 0)
            .map(tensor -> tensor.shape().dim(0))
            .distinct()
            .toList();
    if (counts.size() != 1 || counts.getFirst() == 0) {
      throw new BadInputException(
          "the data must have the same number of samples, at least 1, along the first axis of each input, but has "
              + inputs);
    }
    this.samples = counts.getFirst();
    if (labels != null
        && (!labels.dataType().name().contains("INT")
            || labels.shape().rank() == 0
            || labels.shape().dim(0) != samples)) {
      throw new BadInputException(
          "the labels must be integers for %s samples, but are %s".formatted(samples, labels));
    }
    OptionalLong fixed = fixedBatch(signature);
    if (batch != null && fixed.orElse(batch) != batch) {
      throw new BadInputException(
          "the model takes batches of %s, not %s".formatted(fixed.orElseThrow(), batch));
    }
    this.batch = fixed.orElse(batch == null ? DEFAULT_BATCH : batch);
    this.padded = fixed.isPresent();
    signature.check(batch(0).inputs());
  }

  /** Reads an npz file of the inputs by name and perhaps {@code labels}, or a lone input's npy. */
  public static Dataset read(
      Path file, Signature signature, @Nullable Integer batch, Consumer<String> notices) {
    Map<String, Tensor> arrays =
        new LinkedHashMap<>(TensorFiles.readInputs(file, signature, notices).asMap());
    Tensor labels = signature.input(LABELS).isPresent() ? null : arrays.remove(LABELS);
    try {
      return new Dataset(signature, arrays, labels, batch);
    } catch (BadInputException e) {
      throw new BadInputException("in " + file + ", " + e.getMessage(), e);
    }
  }

  long samples() {
    return samples;
  }

  int batches() {
    return Math.toIntExact(Math.ceilDiv(samples, batch));
  }

  Batch batch(int index) {
    long first = index * batch;
    long count = Math.min(batch, samples - first);
    long rows = padded ? batch : count;
    Map<String, Tensor> call = new LinkedHashMap<>();
    inputs.forEach(
        (name, all) -> call.put(name, all.shape().rank() == 0 ? all : rows(all, first, rows)));
    return new Batch(call, labels == null ? null : rows(labels, first, rows), count, rows);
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

  /** Copies rows; past the end, the last one again. */
  private Tensor rows(Tensor all, long first, long count) {
    long[] dims = all.shape().toArray();
    dims[0] = count;
    long width = all.shape().size() / samples;
    long[] taken =
        LongStream.range(first, first + count).map(i -> Math.min(i, samples - 1)).toArray();
    if (all.dataType() == DataType.STRING) {
      return Tensor.ofStrings(
          Shape.of(dims),
          LongStream.of(taken)
              .boxed()
              .flatMap(row -> all.strings().stream().skip(row * width).limit(width))
              .toList());
    }
    if (all.dataType().bits() < Byte.SIZE) {
      throw new BadInputException("samples of " + all.dataType() + " cannot be put into batches");
    }
    Tensor part = Tensor.zeros(all.dataType(), Shape.of(dims));
    long bytes = all.dataType().byteSize(width);
    for (int i = 0; i < taken.length; i++) {
      MemorySegment.copy(all.data(), taken[i] * bytes, part.data(), i * bytes, bytes);
    }
    return part;
  }
}
