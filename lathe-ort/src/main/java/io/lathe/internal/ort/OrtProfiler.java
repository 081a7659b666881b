package io.lathe.internal.ort;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.InputAdapter;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.util.Quantiles;
import io.lathe.internal.util.Scratch;
import io.lathe.model.Model;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ToLongFunction;

/** Times each node with ONNX Runtime's profiler. Optimizations are off, so none is fused away. */
final class OrtProfiler {
  private static final String WORK = "Profiling";
  private static final int MAX_RUNS = 7;
  private static final Duration TIME_LIMIT = Duration.ofSeconds(2);

  /** The profiler keeps its events in memory, and drops those beyond a million. */
  private static final int MAX_EVENTS = 100_000;

  private OrtProfiler() {}

  static Profile profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    model.signature().check(inputs);
    Graph graph = model.onnx().graph();
    List<Trace.Run> all = trace(model.onnx(), inputs, progress);
    // The first run allocates, and counts only if there was no time for another.
    List<Trace.Run> runs = all.size() > 1 ? all.subList(1, all.size()) : all;
    List<Map<Integer, Long>> byNode = runs.stream().map(Trace.Run::byNode).toList();

    List<Node> nodes = graph.nodes();
    double[] shares = new double[nodes.size()];
    for (int i = 0; i < shares.length; i++) {
      if (!byNode.getFirst().containsKey(i) && !nodes.get(i).is("Constant")) {
        shares[i] = outputSize(nodes.get(i), graph);
      }
    }
    double totalShares = Arrays.stream(shares).sum();
    double perShare = medianMillis(runs, Trace.Run::expanded) / Math.max(totalShares, 1);
    List<Profile.Entry> entries = new ArrayList<>();
    for (Node node : nodes) {
      int index = entries.size();
      double own = medianMillis(byNode, run -> run.getOrDefault(index, 0L));
      entries.add(new Profile.Entry(node.name(), node.op(), own + perShare * shares[index]));
    }
    return new Profile(
        "ONNX Runtime %s on the CPU with optimizations off, by its profiler: %s%s."
            .formatted(
                Ort.version(),
                runs.size() == 1 ? "one run" : "the median of " + runs.size() + " runs",
                totalShares > 0
                    ? "; nodes that it expands into others share their time by size"
                    : ""),
        entries);
  }

  private static List<Trace.Run> trace(
      OnnxModel model, Map<String, Tensor> inputs, Progress progress) {
    InputAdapter adapter = new InputAdapter(Trace.aliased(model));
    SessionSettings settings = SessionSettings.UNOPTIMIZED.withoutSpinning();
    int planned =
        Math.clamp(MAX_EVENTS / Math.max(model.graph().nodes().size(), 1), 2, MAX_RUNS + 1);
    try (Scratch scratch = Scratch.create();
        Session session =
            Session.open(
                Model.of(adapter.model()),
                settings,
                Optional.of(scratch.folder().resolve("run")))) {
      long start = System.nanoTime();
      int done = 0;
      do {
        progress.step(WORK, done, planned);
        session.run(adapter.adapt(inputs));
      } while (++done < planned && System.nanoTime() - start < TIME_LIMIT.toNanos());
      progress.step(WORK, planned, planned);
      return Trace.read(session.endProfiling());
    }
  }

  private static double outputSize(Node node, Graph graph) {
    return graph.type(node.output()).flatMap(TensorType::dims).orElse(List.of()).stream()
        .mapToDouble(dim -> dim instanceof Dim.Fixed(long size) ? (double) size : 1)
        .reduce(1, (a, b) -> a * b);
  }

  private static <T> double medianMillis(List<T> runs, ToLongFunction<T> micros) {
    return Quantiles.median(runs.stream().mapToLong(micros).asDoubleStream()) / 1e3;
  }
}
