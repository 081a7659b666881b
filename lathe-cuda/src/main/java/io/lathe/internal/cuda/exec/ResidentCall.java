package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.plan.DevicePlan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;

/** One call's inputs and outputs in GPU memory of their own, as a caller on the GPU has them. */
public final class ResidentCall implements AutoCloseable {
  private final Gpu gpu;
  private final DevicePlan plan;
  private final Map<DeviceTensor, DeviceMemory> memory = new HashMap<>();
  private final Map<String, DeviceTensor> inputs = new LinkedHashMap<>();
  private final Map<String, DeviceTensor> outputs = new LinkedHashMap<>();

  public ResidentCall(Gpu gpu, DevicePlan plan, Map<String, Tensor> values) {
    this.gpu = gpu;
    this.plan = plan;
    Map<String, TensorType> types = new LinkedHashMap<>();
    values.forEach((name, tensor) -> types.put(name, tensor.type()));
    types.forEach((name, type) -> inputs.put(name, allocate(type)));
    plan.outputTypes(types).forEach((name, type) -> outputs.put(name, allocate(type)));
    upload(values);
  }

  public void upload(Map<String, Tensor> values) {
    values.forEach(
        (name, tensor) -> memory(Objects.requireNonNull(inputs.get(name))).write(0, tensor.data()));
  }

  public void enqueue(long stream) {
    plan.enqueue(inputs, outputs, stream);
  }

  /** Copies the outputs to the host. The caller has waited for the call. */
  public Map<String, Tensor> outputs() {
    Map<String, Tensor> copies = new LinkedHashMap<>();
    outputs.forEach(
        (name, tensor) -> {
          Tensor copy = Tensor.zeros(tensor.dataType(), tensor.shape());
          memory(tensor).read(0, copy.data());
          copies.put(name, copy);
        });
    return copies;
  }

  private DeviceTensor allocate(TensorType type) {
    Shape shape = type.shape().orElseThrow();
    DeviceMemory block = DeviceMemory.allocate(gpu, type.dataType().byteSize(shape.size()));
    DeviceTensor tensor = new DeviceTensor(type.dataType(), shape, block.address());
    memory.put(tensor, block);
    return tensor;
  }

  private DeviceMemory memory(DeviceTensor tensor) {
    return Objects.requireNonNull(memory.get(tensor));
  }

  @Override
  public void close() {
    memory.values().forEach(DeviceMemory::close);
  }
}
