package io.lathe.tensor;

import io.lathe.error.BadInputException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.atomic.AtomicBoolean;

/** Named tensors in order, such as a call's outputs. Closing them may free their memory. */
public final class Tensors implements AutoCloseable {
  private final SequencedMap<String, Tensor> tensors;
  private final Runnable release;
  private final AtomicBoolean closed = new AtomicBoolean();

  private Tensors(Map<String, Tensor> tensors, Runnable release) {
    this.tensors = Collections.unmodifiableSequencedMap(new LinkedHashMap<>(tensors));
    this.release = release;
  }

  /** Returns these tensors, in the map's order, with nothing to free. */
  public static Tensors of(Map<String, Tensor> tensors) {
    return new Tensors(tensors, () -> {});
  }

  /** Returns these tensors, in the map's order; the first {@link #close} runs {@code release}. */
  public static Tensors of(Map<String, Tensor> tensors, Runnable release) {
    return new Tensors(tensors, release);
  }

  public Tensor get(String name) {
    Tensor tensor = asMap().get(name);
    if (tensor == null) {
      throw new BadInputException(
          "no tensor is named '" + name + "'; there are " + tensors.keySet());
    }
    return tensor;
  }

  public SequencedMap<String, Tensor> asMap() {
    if (closed.get()) {
      throw new IllegalStateException("these tensors are closed");
    }
    return tensors;
  }

  @Override
  public void close() {
    if (closed.compareAndSet(false, true)) {
      release.run();
    }
  }

  @Override
  public String toString() {
    return tensors.toString();
  }
}
