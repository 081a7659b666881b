package io.lathe.sweep;

import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ToDoubleFunction;

/** A plan whose calls take simulated time, as a function of their input {@code x}. */
final class Simulated implements Plan {
  final AtomicLong nanos = new AtomicLong();
  final AtomicLong calls = new AtomicLong();
  boolean closed;
  private final ToDoubleFunction<Tensor> millis;

  Simulated(ToDoubleFunction<Tensor> millis) {
    this.millis = millis;
  }

  @Override
  public Signature signature() {
    List<Dim> dims = List.of(new Dim.Symbol("n"), new Dim.Symbol("width"));
    return new Signature(
        List.of(new Port("x", TensorType.of(DataType.FLOAT32, dims), false)), List.of());
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    calls.incrementAndGet();
    nanos.addAndGet(Math.round(1e6 * millis.applyAsDouble(inputs.get("x"))));
    return Tensors.of(Map.of());
  }

  @Override
  public void close() {
    closed = true;
  }
}
