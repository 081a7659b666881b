package io.lathe.internal.worker;

import io.lathe.internal.measure.Meter;
import io.lathe.internal.util.Segments;
import io.lathe.plan.Plan;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.zip.CRC32C;
import java.util.zip.CheckedOutputStream;

/**
 * Makes calls in a worker as the caller made them in its own memory. Copies alone would hide the
 * faults that the verifier looks for: a plan that writes to its inputs or to earlier outputs, or
 * knows an input by its address. So tensors that the caller reuses are reused here, outputs stay
 * open as long as the caller's, and whatever a call writes to goes back.
 */
final class WorkerCalls {
  private final Map<Integer, Open> open = new HashMap<>();
  private Map<String, Tensor> lastInputs = Map.of();

  private record Open(Tensors outputs, Map<String, Long> checksums) {}

  Reply.Ran run(Plan plan, Meter meter, WorkerRequest.Run run) {
    for (Integer call : run.closed()) {
      Open closed = open.remove(call);
      if (closed != null) {
        closed.outputs().close();
      }
    }
    Map<String, Tensor> inputs = new LinkedHashMap<>(run.inputs());
    for (String name : run.reused()) {
      Tensor held = lastInputs.get(name);
      Tensor sent = inputs.get(name);
      if (held != null && sent != null && held.dataType() != DataType.STRING) {
        held.data().copyFrom(sent.data());
        inputs.put(name, held);
      }
    }
    lastInputs = inputs;
    Map<String, Long> before = checksums(inputs);
    Meter.Call made = run.first() ? meter.first(inputs) : new Meter.Call(plan.run(inputs), 0);
    Tensors outputs = made.outputs();
    Map<Integer, Map<String, Tensor>> spoiled = new HashMap<>();
    open.forEach((call, old) -> spoiled.put(call, changed(old.outputs().asMap(), old.checksums())));
    open.put(run.call(), new Open(outputs, checksums(outputs.asMap())));
    return new Reply.Ran(outputs.asMap(), made.millis(), changed(inputs, before), spoiled);
  }

  void close() {
    open.values().forEach(call -> call.outputs().close());
    open.clear();
  }

  private static Map<String, Tensor> changed(Map<String, Tensor> now, Map<String, Long> before) {
    Map<String, Tensor> changed = new HashMap<>(now);
    Map<String, Long> after = checksums(now);
    changed.keySet().removeIf(name -> Objects.equals(before.get(name), after.get(name)));
    return changed;
  }

  private static Map<String, Long> checksums(Map<String, Tensor> tensors) {
    Map<String, Long> checksums = new HashMap<>();
    tensors.forEach((name, tensor) -> checksums.put(name, checksum(tensor.data())));
    return checksums;
  }

  private static long checksum(MemorySegment data) {
    CRC32C crc = new CRC32C();
    try {
      Segments.write(data, new CheckedOutputStream(OutputStream.nullOutputStream(), crc));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return crc.getValue();
  }
}
