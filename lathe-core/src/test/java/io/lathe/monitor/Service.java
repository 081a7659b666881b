package io.lathe.monitor;

import io.lathe.error.BadInputException;
import io.lathe.internal.monitor.TunedFor;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;

/** A plan in simulated time, tuned for 80% of batch 1 at 1 ms and 20% of batch 8 at 4 ms. */
class Service implements Plan {
  static final TunedFor TUNED =
      new TunedFor(
          List.of(
              new TunedFor.TunedCase("b1", Map.of("x", Shape.of(1)), 0.8, 1.0),
              new TunedFor.TunedCase("b8", Map.of("x", Shape.of(8)), 0.2, 4.0)),
          false);

  final AtomicLong nanos = new AtomicLong();
  volatile long callNanos;
  boolean closed;

  Monitor.Builder builder() {
    return Monitor.builder(this).tunedFor(TUNED).window(Duration.ofMinutes(1)).clock(nanos::get);
  }

  void call(Monitor monitor, int times, long batch, double millis) {
    callNanos = Math.round(millis * 1e6);
    Map<String, Tensor> inputs = Map.of("x", Tensor.zeros(DataType.FLOAT32, Shape.of(batch)));
    for (int i = 0; i < times; i++) {
      monitor.plan().run(inputs).close();
    }
  }

  Snapshot aMinuteLater(Monitor monitor) {
    nanos.addAndGet(Duration.ofMinutes(1).toNanos());
    return monitor.snapshot();
  }

  @Override
  public Signature signature() {
    return new Signature(List.of(), List.of());
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    if (inputs.isEmpty()) {
      throw new BadInputException("x is missing");
    }
    nanos.addAndGet(callNanos);
    return Tensors.of(Map.of());
  }

  @Override
  public void close() {
    closed = true;
  }

  /** For a JVM of its own. */
  public static void main(String[] args) {
    Service service = new Service();
    Monitor monitor = service.builder().build();
    service.call(monitor, 100, 3, 1);
    Snapshot snapshot = service.aMinuteLater(monitor);
    System.out.print(snapshot.calls() + " " + snapshot.drifts().getFirst().kind());
  }
}
