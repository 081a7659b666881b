package io.lathe.internal.ort;

import io.lathe.error.LatheException;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Model;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import java.util.stream.Stream;
/** Times each node with ONNX Runtime's profiler. Optimizations are off, so none is fused away. */
final class Profiler {
  private static final String WORK = "Profiling";
  private static final int MAX_RUNS = 7;
  private static final Duration TIME_LIMIT = Duration.ofSeconds(2);

  /** The profiler keeps its events in memory, and drops those beyond a million. */
  private static final int MAX_EVENTS = 100_000;

  private static final String ALIAS = "lathe.node.";
  private static final Pattern EVENT =
      Pattern.compile("\"dur\" *: *(\\d+).*?\"name\" *: *\"(.*?)(_kernel_time)?\"");

  private Profiler() {}

  static Profile profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    model.signature().check(inputs);
    List<Node> nodes = model.onnx().graph().nodes();
    InputAdapter adapter = new InputAdapter(withAliases(model.onnx()));
    Settings settings = Settings.UNOPTIMIZED.withoutSpinning();
    int planned = Math.clamp(MAX_EVENTS / Math.max(nodes.size(), 1), 2, MAX_RUNS + 1);
    List<long[]> runs;
    try (Scratch scratch = Scratch.create();
        Session session =
            Session.open(
                Model.of(adapter.model()), settings, Optional.of(scratch.folder().resolve("run")))) {
      long start = System.nanoTime();
      int done = 0;
      do {
        progress.step(WORK, done, planned);
        session.run(adapter.adapt(inputs));
      } while (++done < planned && System.nanoTime() - start < TIME_LIMIT.toNanos());
      runs = read(session.endProfiling(), nodes);
    }
    progress.step(WORK, planned, planned);
    // The first run allocates, and counts only if there was no time for another.
    List<long[]> timed = runs.size() > 1 ? runs.subList(1, runs.size()) : runs;
    return new Profile(
        "ONNX Runtime %s on the CPU with optimizations off, by its profiler: %s."
            .formatted(
                Ort.version(),
                timed.size() == 1 ? "one run" : "the median of " + timed.size() + " runs"),
        IntStream.range(0, nodes.size())
            .mapToObj(i -> new Profile.Entry(nodes.get(i).name(), nodes.get(i).op(), median(timed, i)))
            .toList());
  }

  /** The profiler writes names into its JSON as they are, quotes and line breaks included. */
  private static OnnxModel withAliases(OnnxModel model) {
    List<Node> nodes = new ArrayList<>();
    for (Node n : model.graph().nodes()) {
      nodes.add(
          new Node(ALIAS + nodes.size(), n.domain(), n.op(), n.inputs(), n.outputs(), n.attributes()));
    }
    return model.withGraph(model.graph().withNodes(nodes));
  }

  /** Returns, for each run, the microseconds of each node. The file has one event a line. */
  private static List<long[]> read(Path file, List<Node> nodes) {
    List<long[]> runs = new ArrayList<>();
    long[] micros = new long[nodes.size()];
    try (Stream<String> lines = Files.lines(file, java.nio.charset.StandardCharsets.ISO_8859_1)) {
      for (Matcher event : lines.map(EVENT::matcher).filter(Matcher::find).toList()) {
        String name = event.group(2);
        if (name.equals("model_run")) {
          runs.add(micros);
          micros = new long[nodes.size()];
        } else if (name.startsWith(ALIAS) && event.group(3) != null) {
          micros[Integer.parseInt(name.substring(ALIAS.length()))] += Long.parseLong(event.group(1));
        } else if (System.getenv("DBG") != null) { System.out.println(name);
        }
      }
    } catch (IOException e) {
      throw new LatheException("cannot read ONNX Runtime's profile: " + e.getMessage(), e);
    }
    if (runs.isEmpty()) {
      throw new LatheException("ONNX Runtime's profile holds no complete run");
    }
    return runs;
  }

  private static double median(List<long[]> runs, int node) {
    long[] sorted = runs.stream().mapToLong(run -> run[node]).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2000.0;
  }
}
