package io.lathe.internal.cuda.trace;

import io.lathe.error.UnavailableException;
import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Cupti;
import io.lathe.internal.cuda.driver.CuptiActivity;
import io.lathe.internal.cuda.driver.GraphMarks;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Engine;
import io.lathe.internal.cuda.exec.Program;
import io.lathe.internal.cuda.exec.Stepper;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.TracedCalls;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/** Times the steps of a program on one call's inputs, in either of two ways. */
public record ProgramTracer(
    Backend backend, Engine engine, Program program, Map<String, Tensor> inputs) {
  private static final int MAX_CALLS = 100;

  /**
   * Watches the program's own graph through CUPTI.
   *
   * @throws UnavailableException if CUPTI refuses, or its records do not match the program
   */
  public Timeline byCupti(Cupti cupti, Duration time) {
    try (Stepper stepper = new Stepper(backend, program, inputs)) {
      List<Timeline.Call> calls =
          cupti.tracing(
              watch -> {
                Attribution attribution = new Attribution(alone(stepper, watch));
                return TracedCalls.repeat(
                        () -> watch.apply(() -> engine.exercise(program, inputs)), time, MAX_CALLS)
                    .stream()
                    .flatMap(window -> attribution.of(window).stream())
                    .toList();
              });
      if (calls.isEmpty()
          || (calls.getFirst().spans().isEmpty() && !program.launches().isEmpty())) {
        throw new UnavailableException("CUPTI's records do not match the plan's kernels.");
      }
      return new Timeline(
          "the plan's CUDA graph on %s, by CUPTI".formatted(backend.gpu().name()),
          true,
          describe(stepper),
          program.schedule().free(),
          calls);
    }
  }

  /**
   * Each step is captured as it is in the program, since a library may run otherwise outside a
   * graph.
   */
  private List<List<String>> alone(Stepper stepper, Function<Runnable, Cupti.Window> watch) {
    CudaStream stream = stepper.stream();
    stepper.upload();
    stream.synchronize();
    List<List<String>> names = new ArrayList<>();
    for (int i = 0; i < program.steps().size(); i++) {
      int step = i;
      try (CudaGraph graph = stream.capture(() -> stepper.enqueue(step))) {
        Cupti.Window window =
            watch.apply(
                () -> {
                  graph.launch(stream.handle());
                  stream.synchronize();
                });
        names.add(
            window.activities().stream()
                .filter(each -> each.kind() == CuptiActivity.Kind.WORK)
                .map(CuptiActivity::name)
                .toList());
      }
    }
    return names;
  }

  /**
   * Runs the same steps as a graph with an event between each two, which keeps them from
   * overlapping.
   */
  public Timeline byEvents(Duration time) {
    try (Stepper stepper = new Stepper(backend, program, inputs);
        GraphMarks marks = new GraphMarks(backend.gpu(), program.steps().size() + 3);
        CudaGraph graph = stepper.stream().capture(() -> marked(stepper, marks))) {
      List<Timeline.Step> steps = describe(stepper);
      List<Timeline.Call> calls =
          TracedCalls.repeat(
              () -> {
                graph.launch(stepper.stream().handle());
                stepper.stream().synchronize();
                return backToBack(steps, marks.intervals());
              },
              time,
              MAX_CALLS);
      return new Timeline(
          "the plan's steps on %s, between CUDA events, whose cost and the launch gaps are in the steps' times"
              .formatted(backend.gpu().name()),
          false,
          steps,
          program.schedule().free(),
          calls);
    }
  }

  private void marked(Stepper stepper, GraphMarks marks) {
    long stream = stepper.stream().handle();
    int count = program.steps().size();
    marks.record(0, stream);
    stepper.upload();
    marks.record(1, stream);
    for (int step = 0; step < count; step++) {
      stepper.enqueue(step);
      marks.record(step + 2, stream);
    }
    stepper.download();
    marks.record(count + 2, stream);
  }

  private static Timeline.Call backToBack(List<Timeline.Step> steps, double[] micros) {
    List<Timeline.Span> spans = new ArrayList<>();
    double now = 0;
    for (int step = 0; step < micros.length; step++) {
      spans.add(new Timeline.Span(step, steps.get(step).implementation(), now, micros[step]));
      now += micros[step];
    }
    return new Timeline.Call(now, spans);
  }

  private List<Timeline.Step> describe(Stepper stepper) {
    return GpuSteps.describe(program.steps(), program.variants(), stepper.launches());
  }

  /** Returns the bytes of the constants that programs share. */
  public static long weightBytes(List<Program> programs) {
    return GpuSteps.buffers(programs.stream().flatMap(each -> each.launches().stream())).stream()
        .filter(Buffer.Weight.class::isInstance)
        .mapToLong(Buffer::bytes)
        .sum();
  }
}
