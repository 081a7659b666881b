package io.lathe.internal.cuda;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.SlicingPlan;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * A model that is wholly on the GPU for the shapes that it was built for. A call from the host that
 * the GPU cannot take goes to the plan in parts, and the first such call is reported.
 */
final class ResidentPlan implements SlicingPlan {
  private final SlicingPlan whole;
  private final PartitionedPlan inParts;
  private final Progress progress;
  private final AtomicBoolean fellBack = new AtomicBoolean();

  /** Closing {@code inParts} must close {@code whole}. */
  ResidentPlan(SlicingPlan whole, PartitionedPlan inParts, Progress progress) {
    this.whole = whole;
    this.inParts = inParts;
    this.progress = progress;
  }

  /** Returns a plan with each task's first choice, which compiles each shape when it comes. */
  static Plan untuned(Frontend frontend, Backend backend, Model prepared) {
    GpuParts parts = GpuParts.of(frontend, backend, prepared, Map.of());
    return new ResidentPlan(parts.whole(), new PartitionedPlan(prepared, parts), Progress.NONE);
  }

  @Override
  public Signature signature() {
    return whole.signature();
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    if (fellBack.get() && inParts.isPrepared(Schedule.shapes(inputs))) {
      return inParts.run(inputs);
    }
    if (whole.supports(inputs)) {
      return whole.run(inputs);
    }
    List<Leg.Timed> trace = new ArrayList<>();
    Tensors outputs = inParts.run(inputs, trace);
    if (fellBack.compareAndSet(false, true)) {
      progress.notice(
          "for a call with %s, %s; later calls that fall back are not reported"
              .formatted(inputs, Placements.summary(trace.stream().map(Leg.Timed::leg).toList())));
    }
    return outputs;
  }

  @Override
  public boolean supports(Map<String, Tensor> inputs) {
    return whole.supports(inputs);
  }

  @Override
  public int slices(Map<String, Shape> shapes) {
    return whole.slices(shapes);
  }

  @Override
  public Tensors runUnsliced(Map<String, Tensor> inputs) {
    return whole.runUnsliced(inputs);
  }

  @Override
  public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
    return whole.outputTypes(inputs);
  }

  @Override
  public void enqueue(
      Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
    whole.enqueue(inputs, outputs, stream);
  }

  @Override
  public long repeatedCalls() {
    return whole.repeatedCalls();
  }

  @Override
  public void synchronize(long stream) {
    whole.synchronize(stream);
  }

  @Override
  public long deviceBytes() {
    return whole.deviceBytes();
  }

  @Override
  public void close() {
    inParts.close();
  }
}
