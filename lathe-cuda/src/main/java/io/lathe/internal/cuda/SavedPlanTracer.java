package io.lathe.internal.cuda;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.Cupti;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.trace.Parts;
import io.lathe.internal.cuda.trace.ProgramTracer;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.partition.Accelerator;
import io.lathe.internal.kernel.partition.Leg;
import io.lathe.internal.kernel.partition.Part;
import io.lathe.internal.kernel.partition.PartitionedPlan;
import io.lathe.internal.kernel.partition.Stage;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.Tracer;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/**
 * Opens a saved plan from the same choices as its provider does, to reach its programs and trace
 * them.
 */
public record SavedPlanTracer(CudaProvider provider, Supplier<Cupti> cupti) {
  /** The timeline, with the bytes of the weights on the GPU and what the reader must know. */
  public record Result(Timeline timeline, long weightBytes, List<String> notes) {}

  /** Traces a call, which either the GPU takes {@code whole} or runs in parts. */
  public Result trace(Path folder, boolean trusted, Tracer.Request request, boolean whole)
      throws IOException {
    Map<String, Tensor> inputs = request.inputs();
    List<String> notes = new ArrayList<>();
    SavedPlan<CudaIndex> saved = CudaIndex.FORMAT.read(folder, trusted);
    Style style = provider.style();
    Backend backend = CudaIndex.backend(saved, style);
    Watched gpu =
        new Watched(
            GpuParts.of(
                saved.index().frontend(style), backend, saved.model(), saved.index().choices()));
    CudaPlan plan = gpu.inner.whole();
    try (PartitionedPlan inParts = new PartitionedPlan(saved.model(), gpu)) {
      List<Program> programs = new ArrayList<>();
      BiFunction<Program, Map<String, Tensor>, ProgramTracer> tracer =
          (program, given) -> {
            programs.add(program);
            return new ProgramTracer(backend, plan.engine(), program, given);
          };
      List<Timeline> parts = new ArrayList<>();
      Duration time = request.time().dividedBy(2);
      if (whole) {
        parts.add(trace(tracer.apply(plan.prepare(Schedule.shapes(inputs)), inputs), time, notes));
      } else {
        List<Leg.Timed> legs = inParts.measure(inputs);
        for (Leg.Timed timed : legs) {
          Part part = timed.leg().part();
          parts.add(
              timed.leg().stage() instanceof Remembering stage
                  ? trace(
                      tracer.apply(
                          GpuParts.program(new Leg(part, stage.inner)).orElseThrow(), stage.inputs),
                      time.dividedBy(legs.size()),
                      notes)
                  : Parts.onCpu(part.model().graph().nodes(), 1e3 * timed.millis()));
        }
        notes.add("The model runs in parts, which were traced one at a time and put end to end.");
      }
      return new Result(
          Parts.joined(parts),
          ProgramTracer.weightBytes(programs),
          notes.stream().distinct().toList());
    }
  }

  private Timeline trace(ProgramTracer program, Duration time, List<String> notes) {
    try {
      return program.byCupti(cupti.get(), time);
    } catch (UnavailableException e) {
      notes.add("Launch gaps need CUPTI, so events took its place: " + e.getMessage());
      return program.byEvents(time);
    }
  }

  /** Keeps what reaches a part on the GPU, which only a run of the parts before it can tell. */
  private static final class Remembering implements Stage {
    final Stage inner;
    Map<String, Tensor> inputs = Map.of();

    Remembering(Stage inner) {
      this.inner = inner;
    }

    @Override
    public Tensors run(Map<String, Tensor> given) {
      inputs = new HashMap<>();
      given.forEach((name, tensor) -> inputs.put(name, tensor.copy()));
      return inner.run(given);
    }

    @Override
    public void close() {
      inner.close();
    }
  }

  private record Watched(GpuParts inner) implements Accelerator {
    @Override
    public OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes) {
      return inner.specialize(model, shapes);
    }

    @Override
    public Stage open(OnnxModel part, OnnxModel fixed) {
      return new Remembering(inner.open(part, fixed));
    }

    @Override
    public void close() {
      inner.close();
    }
  }
}
