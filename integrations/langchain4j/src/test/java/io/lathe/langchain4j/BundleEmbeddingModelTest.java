package io.lathe.langchain4j;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.EmbeddingModel;
import dev.langchain4j.model.embedding.onnx.allminilml6v2.AllMiniLmL6V2EmbeddingModel;
import dev.langchain4j.model.embedding.request.EmbeddingRequest;
import dev.langchain4j.model.output.FinishReason;
import dev.langchain4j.model.output.Response;
import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.testing.QuickDecisions;
import io.lathe.langchain4j.BundleEmbeddingModel.Pooling;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

@QuickDecisions
class BundleEmbeddingModelTest {
  private static final List<TextSegment> TEXTS =
      segments(
          "A lathe turns wood.",
          "no",
          "Antidisestablishmentarianism isn't easy to spell, e.g. at 3:15 a.m.!",
          "Größe, café, 東京の天気, привет and 🙂",
          "tabs\tand\r\nlines, with a \0 and [SEP] inside",
          "A lathe turns steel.",
          "The tide came in over the unforgivingly flat sands. ".repeat(30),
          "A lathe turns wood.");

  @TempDir static Path dir;
  private static Path tokenizer;

  @BeforeAll
  static void unpack() throws IOException {
    tokenizer = fromPeer("all-minilm-l6-v2-tokenizer.json");
  }

  @Test
  void theVectorsAreThoseOfLangChain4jsOwnMiniLm() throws IOException {
    Path bundle = bundle(Model.read(fromPeer("all-minilm-l6-v2.onnx")));
    EmbeddingModel peer = new AllMiniLmL6V2EmbeddingModel();
    Response<List<Embedding>> expected = peer.embedAll(TEXTS);
    try (var model = BundleEmbeddingModel.builder(bundle, tokenizer).build()) {
      Response<List<Embedding>> actual = model.embedAll(TEXTS);
      assertSame(actual.content(), expected.content());
      assertThat(actual.tokenUsage()).isEqualTo(expected.tokenUsage());
      assertThat(model.dimension()).isEqualTo(peer.dimension());
      assertSame(
          TEXTS.parallelStream().map(text -> model.embed(text).content()).toList(),
          expected.content());
      assertSame(
          model
              .embed(EmbeddingRequest.builder().textSegment(TEXTS.getFirst()).build())
              .embeddings(),
          expected.content().subList(0, 1));
    }
  }

  @Test
  void theModelsOwnLimitComesBeforeTheTokenizers(@TempDir Path folder) throws IOException {
    GraphBuilder graph = new GraphBuilder(17);
    TensorType ids =
        TensorType.of(DataType.INT64, List.of(new Dim.Symbol("n"), new Dim.Symbol("s")));
    String sum = graph.op("Add", graph.input("input_ids", ids), graph.input("attention_mask", ids));
    String vectors =
        graph.op(
            "Unsqueeze",
            graph.op("Cast", Map.of("to", new Attribute.Int(1)), sum),
            graph.constant(Tensor.ofLongs(Shape.of(1), 2)));
    Path file = folder.resolve("onnx/model.onnx");
    Model.of(ShapeInference.infer(graph.build(vectors))).write(file);
    Files.writeString(folder.resolve("sentence_bert_config.json"), "{\"max_seq_length\": 256}");
    Path bundle = dir.resolve("limited");
    Optimizer optimizer =
        Optimizer.builder().device(Device.CPU).budget(Duration.ZERO).workers(false).build();
    try (Decision decision = optimizer.optimize(Model.read(file), Workload.seeded())) {
      decision.saveBundle(bundle);
    }
    Path beside = Files.copy(tokenizer, folder.resolve("tokenizer.json"));

    assertThat(read(BundleEmbeddingModel.builder(bundle, tokenizer))).isEqualTo(256);
    assertThat(read(BundleEmbeddingModel.builder(bundle, tokenizer).maxTokens(128))).isEqualTo(128);
    assertThat(read(BundleEmbeddingModel.builder(Bundle.open(bundle), beside))).isEqualTo(256);
    assertThat(read(BundleEmbeddingModel.builder(Bundle.open(bundle), tokenizer))).isEqualTo(128);
    assertThat(read(BundleEmbeddingModel.builder(new Echo(), beside))).isEqualTo(5);

    Files.writeString(folder.resolve("sentence_bert_config.json"), "{}");
    Files.writeString(folder.resolve("tokenizer_config.json"), "{\"model_max_length\": 200}");
    Files.writeString(folder.resolve("config.json"), "{\"max_position_embeddings\": 512}");
    assertThat(read(BundleEmbeddingModel.builder(Bundle.open(bundle), beside))).isEqualTo(200);
    Files.writeString(folder.resolve("sentence_bert_config.json"), "{\"max_seq_length\": -1}");
    refuses(BundleEmbeddingModel.builder(new Echo(), beside), "its max_seq_length is -1");
  }

  /** Returns how many tokens of a long text are read, with the two marks. */
  private static int read(BundleEmbeddingModel.Builder builder) {
    try (var model = builder.build()) {
      return model.embed("a ".repeat(600)).tokenUsage().inputTokenCount() + 2;
    }
  }

  /** In this vocabulary [CLS] is 101, [SEP] 102, "a" 1037 and "b" 1038. */
  @Test
  void aFixedShapeIsFilledAndItsPaddingLeftOut() {
    try (var model = BundleEmbeddingModel.builder(new Echo(), tokenizer).normalize(false).build()) {
      Response<List<Embedding>> response = model.embedAll(segments("a", "a b", "b"));
      assertThat(response.content())
          .extracting(vector -> vector.vector()[0])
          .containsExactly(1240 / 3f, 2278 / 4f, 1241 / 3f);
      assertThat(response.finishReason()).isNull();
      assertThat(model.embedAll(List.of()).content()).isEmpty();
    }
    var first = BundleEmbeddingModel.builder(new Echo(), tokenizer).pooling(Pooling.CLS);
    try (var model = first.normalize(false).build()) {
      assertThat(model.embed("a b").content().vector()).containsExactly(101);
    }
    var pooled = BundleEmbeddingModel.builder(new Echo(), tokenizer).output("pooled");
    try (var model = pooled.normalize(false).build()) {
      assertThat(model.embed("a b").content().vector()).containsExactly(101, 1037, 1038, 102, 0);
    }
  }

  @Test
  void truncationIsToldOrRefused() {
    try (var model = BundleEmbeddingModel.builder(new Echo(), tokenizer).build()) {
      assertThat(model.embed("a a a").finishReason()).isNull();
      assertThat(model.embed("a a a b").finishReason()).isEqualTo(FinishReason.LENGTH);
    }
    try (var model = BundleEmbeddingModel.builder(new Echo(), tokenizer).truncate(false).build()) {
      assertThatThrownBy(() -> model.embedAll(segments("a", "a a a b")))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining("segment 1 is over 5 tokens");
    }
  }

  @Test
  void faultsAreNamedAndThePlanIsClosed() throws IOException {
    Path config = Files.writeString(dir.resolve("config.json"), "{}");
    Path broken = Files.writeString(dir.resolve("broken.json"), "{\"model\": 1}");
    Echo plan = new Echo();
    refuses(BundleEmbeddingModel.builder(plan, config), "not a Hugging Face tokenizer.json");
    assertThat(plan.closed()).isTrue();
    refuses(BundleEmbeddingModel.builder(new Echo(), broken), "cannot use the tokenizer");
    refuses(BundleEmbeddingModel.builder(new Echo(), dir.resolve("none")), "is missing");
    refuses(BundleEmbeddingModel.builder(new Echo(), tokenizer).maxTokens(6), "no more than 5");
    refuses(BundleEmbeddingModel.builder(new Echo(), tokenizer).output("logits"), "logits is none");
    Echo maskless = new Echo(List.of("input_ids"), new AtomicBoolean());
    refuses(BundleEmbeddingModel.builder(maskless, tokenizer), "attention_mask");

    var model = BundleEmbeddingModel.builder(new Echo(), tokenizer).build();
    assertThatThrownBy(() -> model.embed("\u200b")).hasMessage("segment 0 has no tokens");
    model.close();
    assertThatThrownBy(() -> model.embed("a")).isInstanceOf(IllegalStateException.class);
  }

  /** A model of int32[2, 5] whose vector for a token is its id. */
  private record Echo(List<String> inputs, AtomicBoolean closed) implements Plan {
    private static final Shape SHAPE = Shape.of(2, 5);

    Echo() {
      this(List.of("input_ids", "attention_mask"), new AtomicBoolean());
    }

    @Override
    public Signature signature() {
      return new Signature(
          inputs.stream().map(name -> port(name, DataType.INT32, SHAPE)).toList(),
          List.of(
              port("states", DataType.FLOAT32, Shape.of(2, 5, 1)),
              port("pooled", DataType.FLOAT32, SHAPE)));
    }

    private static Port port(String name, DataType type, Shape shape) {
      return new Port(name, TensorType.of(type, shape), false);
    }

    @Override
    public Tensors run(Map<String, Tensor> call) {
      signature().check(call);
      Tensor ids = Tensor.of(SHAPE, call.get("input_ids").toFloats());
      return Tensors.of(Map.of("states", ids.reshape(Shape.of(2, 5, 1)), "pooled", ids));
    }

    @Override
    public void close() {
      closed.set(true);
    }
  }

  /** Saves the baseline without a race, which takes long; bench/Embeddings.java checks a winner. */
  private static Path bundle(Model model) {
    Provider provider =
        Providers.installed(_ -> {}).stream()
            .filter(each -> each.name().equals("ort-default"))
            .findFirst()
            .orElseThrow();
    Profile none = new Profile("none", List.of());
    Candidate built =
        provider.build(
            new BuildInputs(model, model, List.of(), none, Duration.ZERO, Progress.NONE));
    built.plan().close();
    BundleWriter.write(dir.resolve("bundle"), provider.name(), model.signature(), built, Map.of());
    return dir.resolve("bundle");
  }

  private static void refuses(BundleEmbeddingModel.Builder builder, String said) {
    assertThatThrownBy(builder::build)
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(said);
  }

  private static void assertSame(List<Embedding> actual, List<Embedding> expected) {
    assertThat(actual).hasSameSizeAs(expected);
    for (int i = 0; i < actual.size(); i++) {
      assertThat(actual.get(i).vector())
          .as("text " + i)
          .containsExactly(expected.get(i).vector(), within(1e-5f));
    }
  }

  private static List<TextSegment> segments(String... texts) {
    return Stream.of(texts).map(TextSegment::from).toList();
  }

  private static Path fromPeer(String name) throws IOException {
    try (InputStream in = BundleEmbeddingModelTest.class.getResourceAsStream("/" + name)) {
      Files.copy(in, dir.resolve(name));
    }
    return dir.resolve(name);
  }
}
