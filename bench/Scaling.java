import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.management.ManagementFactory;

/**
 * Shows how the time of each stage grows with the number of nodes.
 *
 * <pre>
 * scripts/java bench/Scaling.java [SMALL LARGE]
 * </pre>
 */
static final int RUNS = 3;

/** Graphs that are deep, that fuse into one long chain, and that have one value with many readers. */
enum Form {
  LAYERS,
  CHAIN,
  FAN
}

void main(String[] arguments) throws IOException {
  int small = arguments.length > 0 ? Integer.parseInt(arguments[0]) : 5_000;
  int large = arguments.length > 1 ? Integer.parseInt(arguments[1]) : 10 * small;
  Path file = Files.createTempFile("scaling", ".onnx");
  try {
    IO.println("| Graph | Stage | %,d nodes | %,d nodes | Ratio |".formatted(small, large));
    IO.println("| --- | --- | ---: | ---: | ---: |");
    for (Form form : Form.values()) {
      // The larger size goes first, and so warms the compiler up for the smaller.
      Map<String, Double> after = millis(model(form, large), file);
      Map<String, Double> before = millis(model(form, small), file);
      after.forEach(
          (stage, time) ->
              IO.println(
                  "| %s | %s | %,.0f ms | %,.0f ms | %.1f |"
                      .formatted(
                          form.name().toLowerCase(Locale.ROOT),
                          stage,
                          before.get(stage),
                          time,
                          time / before.get(stage))));
    }
  } finally {
    Files.delete(file);
  }
}

/** Returns each stage's least time over a few runs. */
Map<String, Double> millis(Model source, Path file) {
  Map<String, Double> times = new LinkedHashMap<>();
  Rewriter rewriter = new Rewriter(new OrtEvaluator());
  for (int run = 0; run < RUNS; run++) {
    source.write(file);
    Model model = timed(times, "read", () -> Model.read(file));
    OnnxModel rewritten = timed(times, "rewrite", () -> rewriter.rewrite(model.onnx()).model());
    timed(
        times,
        "write",
        () -> {
          Model.of(rewritten).write(file);
          return file;
        });
    OnnxModel fixed = rewriter.specialize(rewritten, Map.of()).model();
    OnnxModel fused = timed(times, "recognize", () -> Transformers.recognize(fixed));
    timed(times, "lower", () -> Lowering.lower(fused, Style.FUSED));
  }
  return times;
}

/** Counts this thread's CPU time, which other work on the machine hardly changes. */
<T> T timed(Map<String, Double> times, String stage, Supplier<T> work) {
  var threads = ManagementFactory.getThreadMXBean();
  long start = threads.getCurrentThreadCpuTime();
  T result = work.get();
  times.merge(stage, (threads.getCurrentThreadCpuTime() - start) / 1e6, Math::min);
  return result;
}

Model model(Form form, int nodes) {
  GraphBuilder graph = new GraphBuilder(17);
  String x = graph.input("x", 1, 8, 4, 4);
  Random random = new Random(1);
  Function<Shape, String> weight =
      shape -> {
        float[] values = new float[(int) shape.size()];
        for (int i = 0; i < values.length; i++) {
          values[i] = 0.5f + random.nextFloat();
        }
        return graph.constant(Tensor.of(shape, values));
      };
  String y = x;
  switch (form) {
    case LAYERS -> {
      for (int i = 0; i < nodes / 5; i++) {
        String conv = graph.op("Conv", y, weight.apply(Shape.of(8, 8, 1, 1)));
        String v = weight.apply(Shape.of(8));
        String norm = graph.op("Identity", graph.op("BatchNormalization", conv, v, v, v, v));
        y = graph.op("Relu", graph.op("Add", norm, y));
      }
    }
    case CHAIN -> {
      for (int i = 0; i < nodes / 2; i++) {
        y = graph.op("Tanh", graph.op("Add", y, weight.apply(Shape.of())));
      }
    }
    case FAN -> {
      String[] parts = new String[nodes - 1];
      Arrays.setAll(parts, _ -> graph.op("Mul", x, weight.apply(Shape.of(8, 1, 1))));
      y = graph.op("Concat", Map.of("axis", new Attribute.Int(1)), parts);
    }
  }
  return Model.of(graph.build(y));
}
