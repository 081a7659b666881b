import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2.AllMiniLmL6V2EmbeddingModel;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.internal.report.Environment;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Quantiles;
import io.lathe.langchain4j.BundleEmbeddingModel;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.management.ManagementFactory;

/**
 * Sentences per second of a bundle and of LangChain4j's in-process MiniLM on the CPU, with the same
 * weights, in interleaved rounds. It fails if their vectors differ. From the checkout's root:
 *
 * <pre>
 * scripts/langchain4j bench/Embeddings.java FOLDER [SENTENCES [ROUNDS]]
 * </pre>
 *
 * The folder gets the bundle, which later runs use again, and the tokenizer.
 */
void main(String[] args) throws Exception {
  if (args.length < 1 || args.length > 3) {
    System.err.println("usage: Embeddings.java FOLDER [SENTENCES [ROUNDS]]");
    System.exit(2);
  }
  Path folder = Files.createDirectories(Path.of(args[0]));
  List<TextSegment> sentences = sentences(args.length > 1 ? Integer.parseInt(args[1]) : 256);
  int rounds = args.length > 2 ? Integer.parseInt(args[2]) : 9;
  Path tokenizer = fromPeer("all-minilm-l6-v2-tokenizer.json", folder.resolve("tokenizer.json"));
  Path bundle = folder.resolve("bundle");
  if (!Files.exists(bundle)) {
    Model model = Model.read(fromPeer("all-minilm-l6-v2.onnx", folder.resolve("model.onnx")));
    Workload calls = Workload.read(Path.of("examples/langchain4j/minilm.yaml"));
    try (Decision decision =
        Optimizer.builder().device(Device.CPU).build().optimize(model, calls)) {
      IO.println(decision.reason());
      decision.saveBundle(bundle);
    }
  }

  EmbeddingModel peer = new AllMiniLmL6V2EmbeddingModel();
  try (var lathe = BundleEmbeddingModel.builder(bundle, tokenizer).build()) {
    var expected = peer.embedAll(sentences);
    double gap = largestGap(lathe.embedAll(sentences).content(), expected.content());
    if (!(gap <= 1e-5)) {
      throw new IllegalStateException("the vectors differ by " + gap);
    }
    double loadBefore = load();
    Table table =
        new Table("call", "LangChain4j /s", "Lathe /s", "ratio", "range", "ratio of CPU time");
    List<EmbeddingModel> models = List.of(peer, lathe);
    race(table, "embedAll", models, rounds, sentences.size(), each -> each.embedAll(sentences));
    race(table, "embed", models, rounds, sentences.size(), each -> sentences.forEach(each::embed));
    IO.println(table.toText());
    Map<String, String> machine = Environment.current();
    IO.println(
        """
        Medians of %d rounds of %d sentences, of %.1f tokens on average.
        Ratios are of the same round; above 1, Lathe is better. Vectors differ by at most %.1e.
        %s, %s processors; load average %.1f before and %.1f after."""
            .formatted(
                rounds,
                sentences.size(),
                expected.tokenUsage().inputTokenCount() / (double) sentences.size(),
                gap,
                machine.get("cpu"),
                machine.get("processors"),
                loadBefore,
                load()));
  }
}

record Cost(double seconds, double cpuSeconds) {}

record Round(Cost peer, Cost lathe) {}

/** Adds a row. Who goes first alternates, and one round before the rest only warms up. */
void race(
    Table table,
    String name,
    List<EmbeddingModel> models,
    int count,
    int sentences,
    Consumer<EmbeddingModel> work)
    throws InterruptedException {
  List<Round> rounds = new ArrayList<>();
  for (int round = 0; round <= count; round++) {
    Cost[] costs = new Cost[2];
    for (int turn = 0; turn < 2; turn++) {
      int who = (round + turn) % 2;
      // The other's threads spin for a while after its last call.
      Thread.sleep(200);
      long cpu = cpuNanos();
      long start = System.nanoTime();
      work.accept(models.get(who));
      costs[who] = new Cost((System.nanoTime() - start) / 1e9, (cpuNanos() - cpu) / 1e9);
    }
    rounds.add(new Round(costs[0], costs[1]));
  }
  rounds.removeFirst();
  ToDoubleFunction<Round> ratio = round -> round.peer().seconds() / round.lathe().seconds();
  DoubleSummaryStatistics range = rounds.stream().mapToDouble(ratio).summaryStatistics();
  table.add(
      name,
      "%.0f".formatted(median(rounds, round -> sentences / round.peer().seconds())),
      "%.0f".formatted(median(rounds, round -> sentences / round.lathe().seconds())),
      "%.2f".formatted(median(rounds, ratio)),
      "%.2f to %.2f".formatted(range.getMin(), range.getMax()),
      "%.2f".formatted(median(rounds, r -> r.peer().cpuSeconds() / r.lathe().cpuSeconds())));
}

double median(List<Round> rounds, ToDoubleFunction<Round> figure) {
  return Quantiles.median(rounds.stream().mapToDouble(figure));
}

long cpuNanos() {
  return ProcessHandle.current().info().totalCpuDuration().orElseThrow().toNanos();
}

double load() {
  return ManagementFactory.getOperatingSystemMXBean().getSystemLoadAverage();
}

double largestGap(List<Embedding> ours, List<Embedding> theirs) {
  double gap = 0;
  for (int text = 0; text < theirs.size(); text++) {
    Shape shape = Shape.of(theirs.get(text).dimension());
    Discrepancy found =
        Discrepancy.of(
            Tensor.of(shape, theirs.get(text).vector()), Tensor.of(shape, ours.get(text).vector()));
    gap = Math.max(gap, found.nonFinite().count() > 0 ? Double.NaN : found.maxError());
  }
  return gap;
}

/** Seeded words, since only the lengths matter: log-normal, about a median of 14 words. */
List<TextSegment> sentences(int count) {
  String[] words =
      "the a of in wood steel turns slowly spindle workshop apprentice measured twice before cutting"
          .split(" ");
  Random random = new Random(0);
  List<TextSegment> sentences = new ArrayList<>();
  while (sentences.size() < count) {
    long length = Math.clamp(Math.round(14 * Math.exp(0.5 * random.nextGaussian())), 2, 60);
    sentences.add(
        TextSegment.from(
            random
                .ints(length, 0, words.length)
                .mapToObj(word -> words[word])
                .collect(Collectors.joining(" ", "", "."))));
  }
  return sentences;
}

Path fromPeer(String resource, Path file) throws IOException {
  try (InputStream in = AllMiniLmL6V2EmbeddingModel.class.getResourceAsStream("/" + resource)) {
    Files.copy(in, file, StandardCopyOption.REPLACE_EXISTING);
  }
  return file;
}
