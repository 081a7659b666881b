import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.store.embedding.CosineSimilarity;
import io.lathe.langchain4j.BundleEmbeddingModel;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Finds the passage that answers a question. docs/integrations.md shows how to make the bundle.
 *
 * <pre>
 * scripts/langchain4j examples/langchain4j/Search.java build/minilm tokenizer.json
 * </pre>
 */
void main(String[] args) {
  if (args.length != 2) {
    System.err.println("usage: Search.java BUNDLE TOKENIZER.json");
    System.exit(2);
  }
  List<TextSegment> passages =
      Stream.of(
              "Parcels leave our warehouse within two days.",
              "A refund reaches your card a week after we receive the goods.",
              "Oil the chuck once a month, and keep the bed free of shavings.")
          .map(TextSegment::from)
          .toList();
  try (var model = BundleEmbeddingModel.builder(Path.of(args[0]), Path.of(args[1])).build()) {
    var vectors = model.embedAll(passages).content();
    var question = model.embed("When do I get my money back?").content();
    int best =
        IntStream.range(0, passages.size())
            .boxed()
            .max(
                Comparator.comparingDouble(i -> CosineSimilarity.between(question, vectors.get(i))))
            .orElseThrow();
    IO.println(passages.get(best).text());
  }
}
