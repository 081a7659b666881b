package io.lathe.internal.conformance;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Fp8Scope;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.partition.Accelerator;
import io.lathe.internal.kernel.partition.CpuStages;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.internal.kernel.partition.Stage;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;

/** The CUDA back end's lowering and partitions, with ONNX Runtime in the place of its kernels. */
final class InParts implements Provider, Accelerator {
  private record Built(Plan plan) implements Candidate {
    @Override
    public void save(Path folder) {
      throw new UnsupportedOperationException();
    }
  }

  @Override
  public String name() {
    return "in parts";
  }

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public Precision precision() {
    return Precision.FP32;
  }

  @Override
  public Candidate build(BuildRequest request) {
    Map<String, Shape> shapes = new HashMap<>();
    request.samples().getFirst().forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    PartitionedPlan plan = new PartitionedPlan(request.rewritten(), this);
    plan.prepare(shapes);
    return new Built(plan);
  }

  @Override
  public Plan open(Path folder, Progress progress) {
    throw new UnsupportedOperationException();
  }

  @Override
  public OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
    return Transformers.recognize(
        new Rewriter(new OrtEvaluator()).specialize(model, shapes).model());
  }

  @Override
  public Stage open(OnnxModel part, OnnxModel fixed) {
    Lowering.lower(part, fixed, Style.FUSED, Fp8Scope.LARGE);
    return new CpuStages().part(part);
  }

  @Override
  public void close() {}
}
