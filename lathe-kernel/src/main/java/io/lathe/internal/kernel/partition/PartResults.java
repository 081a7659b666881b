package io.lathe.internal.kernel.partition;

import io.lathe.internal.memory.CallOutputs;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** What the parts of one call have made. Closing it frees all that was not handed to the caller. */
final class PartResults implements AutoCloseable {
  private final List<Leg.Timed> trace;
  private final List<Tensors> held = new ArrayList<>();

  private final DeviceValues onGpu;

  /** Each leg that runs is added to {@code trace}. */
  PartResults(List<Leg.Timed> trace, DeviceValues onGpu) {
    this.trace = trace;
    this.onGpu = onGpu;
  }

  DeviceValues onGpu() {
    return onGpu;
  }

  /** Returns those outputs of a leg that are on the host, which are all but the {@code kept}. */
  Map<String, Tensor> run(Leg leg, Map<String, Tensor> inputs, Set<String> kept) {
    long start = System.nanoTime();
    held.add(leg.isOnCpu() ? leg.stage().run(inputs) : onGpu.run(leg.stage(), inputs, kept));
    trace.add(new Leg.Timed(leg, (System.nanoTime() - start) / 1e6));
    return held.getLast().asMap();
  }

  Tensor copy(String name, Tensor tensor) {
    try (CallOutputs outputs = new CallOutputs()) {
      var _ = outputs.copy(name, tensor);
      held.add(outputs.finish());
      return held.getLast().get(name);
    }
  }

  /** Returns the call's outputs, which free their memory when they are closed. */
  Tensors handOver(Map<String, Tensor> outputs) {
    List<Tensors> owners =
        held.stream()
            .filter(each -> !Collections.disjoint(each.asMap().values(), outputs.values()))
            .toList();
    held.removeAll(owners);
    return Tensors.of(outputs, () -> owners.forEach(Tensors::close));
  }

  @Override
  public void close() {
    held.forEach(Tensors::close);
  }
}
