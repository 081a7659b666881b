package io.lathe.internal.ort;

import ai.onnxruntime.OrtSession;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.InputAdapter;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.trace.Recording;
import io.lathe.internal.trace.Timeline;
import io.lathe.internal.trace.TracedCalls;
import io.lathe.internal.trace.Tracer;
import io.lathe.internal.util.Scratch;
import io.lathe.model.Model;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Provider;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Records a session on the CPU. The profiler names a node but not its operands, so ONNX Runtime
 * first writes the graph that it has optimized, and that graph is what runs under the profiler.
 */
public final class OrtTracer implements Tracer {
  private static final int MAX_CALLS = 100;

  /** The profiler keeps its events in memory, at a few kilobytes each. */
  private static final int MAX_EVENTS = 30_000;

  @Override
  public boolean traces(Provider provider) {
    return provider instanceof OrtProvider;
  }

  @Override
  public Recording record(Provider provider, Path folder, boolean trusted, Request request) {
    OrtRecipe recipe =
        OrtRecipe.read(folder, OpenOptions.defaults().withProgress(request.progress()));
    Map<String, Shape> shapes = OrtPlan.shapesOf(request.inputs());
    return recipe.variants().stream()
        .filter(variant -> variant.shapes().equals(shapes))
        .findFirst()
        .map(variant -> record(Model.of(variant.model()), variant.settings(), List.of(), request))
        .orElseGet(() -> record(recipe.model(), recipe.settings(), List.of(), request));
  }

  /** Records a model as ONNX Runtime runs it by default. */
  public static Recording record(Model model, Request request) {
    return record(model, SessionSettings.SHIPPED, List.of(), request);
  }

  /** Records a model that may use native operators, as {@link Runner} takes them. */
  public static Recording record(
      Model model, SessionSettings settings, List<MemorySegment> operators, Request request) {
    Map<String, Tensor> inputs = request.inputs();
    model.signature().check(inputs);
    if (InputAdapter.isNeeded(model.onnx().graph(), inputs)) {
      InputAdapter adapter = new InputAdapter(model.onnx());
      return new Sessions(
              Model.of(adapter.model()), settings, operators, adapter.adapt(inputs), request)
          .record();
    }
    return new Sessions(model, settings, operators, inputs, request).record();
  }

  private record Sessions(
      Model model,
      SessionSettings settings,
      List<MemorySegment> operators,
      Map<String, Tensor> inputs,
      Request request) {
    Recording record() {
      Duration half = request.time().dividedBy(2);
      request.progress().step("Timing real calls", 0, 1);
      List<Double> calls;
      // One session at a time, since the spinning threads of one would slow the other down.
      try (Runner real = Runner.loaded(model, settings, operators)) {
        calls = TracedCalls.time(() -> real.run(inputs), half);
      }
      request.progress().step("Tracing kernels", 0, 1);
      try (Scratch scratch = Scratch.create();
          OrtOperators custom = new OrtOperators(settings, operators)) {
        Setup setup = operators.isEmpty() ? settings : custom;
        List<String> notes = new ArrayList<>();
        OnnxModel optimized = optimized(setup, scratch.folder().resolve("optimized.onnx"), notes);
        int most = Math.min(MAX_CALLS, MAX_EVENTS / Math.max(optimized.graph().nodes().size(), 1));
        Path file;
        int traced;
        try (Session profiled = profiled(optimized, setup, scratch.folder().resolve("run"))) {
          traced = TracedCalls.repeat(() -> profiled.run(inputs).size(), half, most).size();
          file = profiled.endProfiling();
        }
        List<Trace.Run> runs = Trace.read(file);
        runs = runs.subList(Math.max(runs.size() - traced, 0), runs.size());
        Optional<Long> held =
            runs.getLast().events().stream()
                .flatMap(event -> Stream.ofNullable(event.args().memArenaHeld()))
                .max(Long::compare);
        return new Recording(
            timeline(optimized.graph(), runs),
            calls,
            null,
            optimized.graph().weightBytes(),
            held.orElse(null),
            notes);
      }
    }

    private OnnxModel optimized(Setup setup, Path file, List<String> notes) {
      Setup saving =
          options -> {
            setup.applyTo(options);
            options.setOptimizedModelFilePath(file.toString());
            options.addConfigEntry(
                "session.optimized_model_external_initializers_file_name", "weights");
          };
      try {
        // Saved from its own file, a model would keep pointing at the data files beside that.
        Session.open(Model.of(model.onnx()), saving).close();
        return OnnxReader.read(file);
      } catch (BadInputException e) {
        notes.add(
            "The kernels are those without ONNX Runtime's optimizations, whose graph cannot be read back: "
                + e.getMessage());
        return model.onnx();
      }
    }

    private static Session profiled(OnnxModel optimized, Setup setup, Path prefix) {
      Setup asItIs =
          options -> {
            setup.applyTo(options);
            options.setOptimizationLevel(OrtSession.SessionOptions.OptLevel.NO_OPT);
          };
      return Session.open(Model.of(Trace.aliased(optimized)), asItIs, Optional.of(prefix));
    }

    private Timeline timeline(Graph graph, List<Trace.Run> runs) {
      Map<Integer, Integer> steps = new HashMap<>();
      runs.getLast().events().forEach(event -> steps.put(event.node(), steps.size()));
      List<Timeline.Step> described = TracedSteps.of(graph, inputs, runs.getLast());
      List<Timeline.Call> calls = new ArrayList<>();
      for (Trace.Run run : runs) {
        List<Timeline.Span> spans = new ArrayList<>();
        for (Trace.Event event : run.events()) {
          int step = Objects.requireNonNull(steps.get(event.node()));
          spans.add(
              new Timeline.Span(
                  step,
                  described.get(step).name(),
                  (double) (event.start() - run.start()),
                  (double) event.micros()));
        }
        calls.add(new Timeline.Call((double) run.micros(), spans));
      }
      return new Timeline(
          "ONNX Runtime %s on the CPU (%s), by its profiler"
              .formatted(Ort.version(), settings.describe()),
          false,
          described,
          List.of(),
          calls);
    }
  }
}
