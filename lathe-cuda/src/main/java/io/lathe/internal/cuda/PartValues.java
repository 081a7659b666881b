package io.lathe.internal.cuda;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.CheckedProgram;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.partition.DeviceValues;
import io.lathe.internal.kernel.partition.Stage;
import io.lathe.tensor.DataType;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedDeque;

/** The values on the GPU of one call in parts: the caller's own, and those between the parts. */
final class PartValues implements DeviceValues {
  /** The memory for the values between parts. Later calls take it over, in the same order. */
  static final class Memory implements AutoCloseable {
    private final Deque<List<DeviceMemory>> idle = new ConcurrentLinkedDeque<>();
    private final Set<DeviceMemory> all = ConcurrentHashMap.newKeySet();

    long bytes() {
      return all.stream().mapToLong(DeviceMemory::bytes).sum();
    }

    /** No call may be running. */
    @Override
    public void close() {
      all.forEach(DeviceMemory::close);
    }
  }

  private final Memory memory;
  private final List<DeviceMemory> blocks;
  private final Map<String, DeviceTensor> held;
  private final Map<String, DeviceTensor> outputs;
  private int taken;

  /** The caller's tensors are none for a call from the host. Whatever wrote them has ended. */
  PartValues(Memory memory, Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs) {
    this.memory = memory;
    this.blocks = Objects.requireNonNullElseGet(memory.idle.pollFirst(), ArrayList::new);
    this.held = new HashMap<>(inputs);
    this.outputs = outputs;
  }

  @Override
  public Optional<TensorType> type(String value) {
    return Optional.ofNullable(held.get(value)).map(DeviceTensor::type);
  }

  @Override
  public Tensor fetch(String value) {
    DeviceTensor tensor = Objects.requireNonNull(held.get(value));
    Tensor copy = Tensor.zeros(tensor.dataType(), tensor.shape());
    DeviceMemory.read(Gpu.get(), tensor.address(), copy.data());
    return copy;
  }

  /** Writes an output that the host has to the caller's tensor. */
  void deliver(String output, Tensor value) {
    DeviceMemory.write(Gpu.get(), callers(output, value.type()).address(), value.data());
  }

  @Override
  public Tensors run(Stage stage, Map<String, Tensor> fromHost, Set<String> kept) {
    CheckedProgram program = ((GpuParts.Compiled) stage).program();
    Schedule schedule = program.program().schedule();
    Map<String, Long> onGpu = new HashMap<>();
    for (String input : schedule.inputs().keySet()) {
      if (!fromHost.containsKey(input)) {
        onGpu.put(input, Objects.requireNonNull(held.get(input)).address());
      }
    }
    schedule
        .outputs()
        .forEach(
            (name, view) -> {
              if (kept.contains(name)) {
                DeviceTensor place = place(name, view.type().dataType(), view.shape());
                held.put(name, place);
                onGpu.put(name, place.address());
              }
            });
    return program.run(fromHost, onGpu);
  }

  private DeviceTensor place(String value, DataType type, Shape shape) {
    if (outputs.containsKey(value)) {
      return callers(value, TensorType.of(type, shape));
    }
    if (taken == blocks.size()) {
      blocks.add(new DeviceMemory(Gpu.get()));
      memory.all.add(blocks.getLast());
    }
    DeviceMemory block = blocks.get(taken++);
    block.reserve(type.byteSize(shape.size()));
    return new DeviceTensor(type, shape, block.address());
  }

  private DeviceTensor callers(String output, TensorType actual) {
    DeviceTensor tensor = Objects.requireNonNull(outputs.get(output));
    if (!tensor.type().equals(actual)) {
      throw new UnsupportedModelException(
          "output '%s' turned out to be %s, and not %s: make this call from the host"
              .formatted(output, actual, tensor.type()));
    }
    return tensor;
  }

  @Override
  public void close() {
    memory.idle.addFirst(blocks);
  }
}
