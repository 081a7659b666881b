package io.lathe.internal.kernel;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.partition.Accelerator;
import io.lathe.internal.kernel.partition.DeviceValues;
import io.lathe.internal.kernel.partition.Stage;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicInteger;

/** ONNX Runtime in the place of a GPU that knows few operators, and only fixed shapes. */
public final class FakeGpu implements Accelerator {
  private static final Set<String> KNOWN =
      Set.of("Add", "MatMul", "Neg", "Relu", "Reshape", "Tanh", "Transpose");

  public final AtomicInteger opened = new AtomicInteger();
  public final AtomicInteger live = new AtomicInteger();
  public final AtomicInteger closings = new AtomicInteger();

  /** The names of the values that have gone to or from the host. */
  public final Queue<String> copied = new ConcurrentLinkedQueue<>();

  @Override
  public OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
    return Transformers.recognize(
        new Rewriter(new OrtEvaluator()).fixShapes(model, shapes).model());
  }

  @Override
  public Map<String, String> refusals(OnnxModel fixed) {
    Map<String, String> refusals = new HashMap<>();
    for (Node node : fixed.graph().nodes()) {
      if (!KNOWN.contains(node.op())) {
        refusals.put(node.name(), "no kernel for " + node.op());
      } else if (fixed.graph().type(node.output()).flatMap(TensorType::shape).isEmpty()) {
        refusals.put(node.name(), "no shape");
      }
    }
    return refusals;
  }

  @Override
  public Stage open(OnnxModel part, OnnxModel fixed) {
    if (!refusals(part).isEmpty()) {
      throw new AssertionError("it was given " + refusals(part));
    }
    Plan plan = Reference.open(Model.of(part));
    opened.incrementAndGet();
    live.incrementAndGet();
    return new Opened(part, plan, live);
  }

  private record Opened(OnnxModel part, Plan plan, AtomicInteger live) implements Stage {
    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      return plan.run(inputs);
    }

    @Override
    public void close() {
      live.decrementAndGet();
      plan.close();
    }
  }

  @Override
  public HeldValues values() {
    return new HeldValues(Map.of());
  }

  /** Stands for the GPU's memory. */
  public final class HeldValues implements DeviceValues {
    public final Map<String, Tensor> held;

    public HeldValues(Map<String, Tensor> inputs) {
      this.held = new HashMap<>(inputs);
    }

    @Override
    public Optional<TensorType> type(String value) {
      return Optional.ofNullable(held.get(value)).map(Tensor::type);
    }

    @Override
    public Tensor fetch(String value) {
      copied.add(value);
      return held.get(value).copy();
    }

    @Override
    public Tensors run(Stage stage, Map<String, Tensor> fromHost, Set<String> kept) {
      Map<String, Tensor> inputs = new HashMap<>(held);
      inputs.keySet().retainAll(((Opened) stage).part.graph().inputs());
      inputs.putAll(fromHost);
      Tensors outputs = stage.run(inputs);
      Map<String, Tensor> toHost = new LinkedHashMap<>(outputs.asMap());
      kept.forEach(name -> held.put(name, toHost.remove(name).copy()));
      copied.addAll(fromHost.keySet());
      copied.addAll(toHost.keySet());
      return Tensors.of(toHost, outputs::close);
    }

    @Override
    public void close() {}
  }

  @Override
  public void close() {
    closings.incrementAndGet();
  }
}
