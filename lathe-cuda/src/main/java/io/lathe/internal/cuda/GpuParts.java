package io.lathe.internal.cuda;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CheckedProgram;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.partition.Accelerator;
import io.lathe.internal.kernel.partition.DeviceValues;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.Stage;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * Runs parts of a model with the weights and contexts of the plan for all of it, and closes that.
 */
record GpuParts(Lowerings lowerings, CudaPlan whole, PartValues.Memory memory)
    implements Accelerator {
  record Compiled(CheckedProgram program) implements Stage {
    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      return program.run(inputs);
    }

    @Override
    public void close() {
      program.close();
    }
  }

  /** {@code choices} gives variants' ids by their tasks' keys. Nothing is compiled yet. */
  static GpuParts of(Frontend frontend, Backend backend, Model model, Map<String, String> choices) {
    return of(frontend, backend, model, choices, Map.of());
  }

  /** Does the same with the schedules of some shapes, which then need no second lowering. */
  static GpuParts of(
      Frontend frontend,
      Backend backend,
      Model model,
      Map<String, String> choices,
      Map<Map<String, Shape>, Schedule> lowered) {
    Lowerings lowerings = new Lowerings(frontend, model.onnx(), lowered);
    return new GpuParts(
        lowerings,
        new CudaPlan(backend, model.signature(), lowerings, choices),
        new PartValues.Memory());
  }

  static Optional<Program> program(Leg leg) {
    return leg.stage() instanceof Compiled compiled
        ? Optional.of(compiled.program.program())
        : Optional.empty();
  }

  static List<Program> programs(List<Leg> legs) {
    return legs.stream().flatMap(leg -> program(leg).stream()).toList();
  }

  @Override
  public OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
    return lowerings.specialize(model, shapes);
  }

  @Override
  public Stage open(OnnxModel part, OnnxModel fixed) {
    return new Compiled(
        new CheckedProgram(whole.engine(), lowerings.frontend().lowerPart(part, fixed)));
  }

  @Override
  public DeviceValues values() {
    return new PartValues(memory, Map.of(), Map.of());
  }

  @Override
  public long repeatedCalls() {
    return whole.repeatedCalls();
  }

  @Override
  public void close() {
    memory.close();
    whole.close();
  }
}
