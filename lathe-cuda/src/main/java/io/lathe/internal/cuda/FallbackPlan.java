package io.lathe.internal.cuda;

import io.lathe.internal.cuda.exec.DeviceEdges;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.Map;
import java.util.SequencedMap;

/**
 * A plan in parts that also takes device tensors. Only what a part on the CPU reads or writes is
 * copied. As the host takes turns with the GPU, such a call has ended when it returns.
 */
final class FallbackPlan implements DevicePlan {
  private final PartitionedPlan inParts;
  private final GpuParts gpu;

  /** Closing {@code inParts} must close {@code gpu}. */
  FallbackPlan(PartitionedPlan inParts, GpuParts gpu) {
    this.inParts = inParts;
    this.gpu = gpu;
  }

  @Override
  public Signature signature() {
    return inParts.signature();
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return inParts.run(inputs);
  }

  @Override
  public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
    return inParts.outputTypes(DeviceEdges.shapes(signature(), inputs));
  }

  @Override
  public void enqueue(
      Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
    Map<String, TensorType> types = DeviceEdges.mapValues(inputs, DeviceTensor::type);
    DeviceEdges.check(outputTypes(types), outputs, "output");
    DeviceEdges.check(types, inputs, "input");
    synchronize(stream);
    try (PartValues values = new PartValues(gpu.memory(), inputs, outputs);
        Tensors onHost = inParts.run(DeviceEdges.mapValues(inputs, DeviceTensor::shape), values)) {
      onHost.asMap().forEach(values::deliver);
    }
  }

  @Override
  public void synchronize(long stream) {
    gpu.whole().synchronize(stream);
  }

  @Override
  public long repeatedCalls() {
    return inParts.repeatedCalls();
  }

  @Override
  public long deviceBytes() {
    return gpu.whole().deviceBytes() + gpu.memory().bytes();
  }

  @Override
  public void close() {
    inParts.close();
  }
}
