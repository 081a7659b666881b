package io.lathe.langchain4j;

import dev.langchain4j.data.embedding.Embedding;
import dev.langchain4j.data.segment.TextSegment;
import dev.langchain4j.model.embedding.DimensionAwareEmbeddingModel;
import dev.langchain4j.model.output.FinishReason;
import dev.langchain4j.model.output.Response;
import dev.langchain4j.model.output.TokenUsage;
import io.lathe.bundle.Bundle;
import io.lathe.bundle.TokenLimit;
import io.lathe.error.BadInputException;
import io.lathe.langchain4j.Batcher.Batch;
import io.lathe.langchain4j.Tokenizer.Tokens;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/**
 * Embeds texts with the bundle of a BERT-like model, in batches of like length. Any number of
 * threads may call it.
 */
public final class BundleEmbeddingModel extends DimensionAwareEmbeddingModel
    implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger(BundleEmbeddingModel.class.getName());
  private static final int CPU_TOKENS = 512;
  private static final int GPU_TOKENS = 8192;
  private static final String UNKNOWN_LIMIT =
      ". The model's own limit is not known, and may be higher: put its sentence_bert_config.json"
          + " beside the tokenizer, or set maxTokens";

  private final Plan plan;
  private final TextEncoder encoder;
  private final Tokenizer tokenizer;
  private final Batcher batcher;
  private final boolean truncate;
  private final String advice;
  private final AtomicBoolean warned = new AtomicBoolean();

  /** Calls overlap each other, but not the freeing of the native tokenizer. */
  private final ReadWriteLock use = new ReentrantReadWriteLock();

  private boolean closed;

  /** How the vectors of a text's tokens become one. */
  public enum Pooling {
    /** Their mean, as for MiniLM, MPNet and E5. */
    MEAN,
    /** The first token's, as for BGE. */
    CLS
  }

  private BundleEmbeddingModel(Builder settings, Plan plan) {
    this.plan = plan;
    truncate = settings.truncate;
    encoder = new TextEncoder(plan, settings.output, settings.pooling, settings.normalize);
    OptionalInt length = encoder.fixed(1);
    if (length.isPresent() && settings.maxTokens.orElse(0) > length.getAsInt()) {
      throw new BadInputException("the model takes no more than " + length.getAsInt() + " tokens");
    }
    OptionalInt limit = settings.maxTokens;
    if (limit.isEmpty()) {
      OptionalInt own = settings.bundle.map(TokenLimit::ofBundle).orElse(OptionalInt.empty());
      own = own.isPresent() ? own : TokenLimit.beside(settings.tokenizer);
      limit = IntStream.concat(own.stream(), length.stream()).min();
    }
    advice = limit.isPresent() ? "" : UNKNOWN_LIMIT;
    tokenizer = new Tokenizer(settings.tokenizer, limit);
    boolean gpu = plan instanceof DevicePlan;
    batcher =
        new Batcher(
            settings.batchTokens.orElse(gpu ? GPU_TOKENS : CPU_TOKENS),
            gpu,
            encoder.fixed(0),
            length);
  }

  /** Starts a model of a bundle's folder and the Hugging Face {@code tokenizer.json} for it. */
  public static Builder builder(Path bundle, Path tokenizer) {
    return new Builder(() -> Bundle.open(bundle), Optional.of(bundle), tokenizer);
  }

  /** Starts a model of an open plan, which is closed with the model, or if building it fails. */
  public static Builder builder(Plan plan, Path tokenizer) {
    return new Builder(() -> plan, Optional.empty(), tokenizer);
  }

  /**
   * Returns a vector for each segment, in their order. The finish reason is {@code LENGTH} if one
   * was truncated, and otherwise null.
   *
   * @throws BadInputException if a segment has no tokens, or too many to go untruncated
   */
  @Override
  public Response<List<Embedding>> embedAll(List<TextSegment> segments) {
    use.readLock().lock();
    try {
      if (closed) {
        throw new IllegalStateException("the embedding model is closed");
      }
      return embedTokens(tokenize(segments));
    } finally {
      use.readLock().unlock();
    }
  }

  /** Unlike the inherited method, keeps the finish reason. */
  @Override
  public Response<Embedding> embed(TextSegment segment) {
    Response<List<Embedding>> all = embedAll(List.of(segment));
    return Response.from(all.content().getFirst(), all.tokenUsage(), all.finishReason());
  }

  /** Waits for the calls in progress, and frees the plan and the tokenizer. */
  @Override
  public void close() {
    use.writeLock().lock();
    try {
      if (!closed) {
        closed = true;
        tokenizer.close();
        plan.close();
      }
    } finally {
      use.writeLock().unlock();
    }
  }

  private List<Tokens> tokenize(List<TextSegment> segments) {
    List<Tokens> texts = new ArrayList<>();
    for (TextSegment segment : segments) {
      Tokens text = tokenizer.encode(segment.text());
      if (text.count() == 0) {
        throw new BadInputException("segment " + texts.size() + " has no tokens");
      }
      if (text.cut()) {
        String fault = "segment %s is over %s tokens".formatted(texts.size(), tokenizer.limit());
        if (!truncate) {
          throw new BadInputException(fault + ": split it, or raise maxTokens" + advice);
        }
        if (!warned.getAndSet(true)) {
          LOG.log(
              System.Logger.Level.WARNING,
              fault + ", so its end is ignored (said only once)" + advice);
        }
      }
      texts.add(text);
    }
    return texts;
  }

  private Response<List<Embedding>> embedTokens(List<Tokens> texts) {
    Embedding[] vectors = new Embedding[texts.size()];
    for (Batch batch : batcher.split(texts.stream().mapToInt(Tokens::length).toArray())) {
      List<float[]> made =
          encoder.encode(
              batch.texts().stream().map(texts::get).toList(), batch.rows(), batch.length());
      for (int row = 0; row < made.size(); row++) {
        vectors[batch.texts().get(row)] = Embedding.from(made.get(row));
      }
    }
    return Response.from(
        List.of(vectors),
        new TokenUsage(texts.stream().mapToInt(Tokens::count).sum()),
        texts.stream().anyMatch(Tokens::cut) ? FinishReason.LENGTH : null);
  }

  /** Collects the settings. For MiniLM, the defaults give the vectors of sentence-transformers. */
  public static final class Builder {
    private final Supplier<Plan> source;
    private final Optional<Path> bundle;
    private final Path tokenizer;
    private Pooling pooling = Pooling.MEAN;
    private boolean normalize = true;
    private boolean truncate = true;
    private Optional<String> output = Optional.empty();
    private OptionalInt maxTokens = OptionalInt.empty();
    private OptionalInt batchTokens = OptionalInt.empty();

    private Builder(Supplier<Plan> source, Optional<Path> bundle, Path tokenizer) {
      this.bundle = bundle;
      this.source = source;
      this.tokenizer = tokenizer;
    }

    /** Sets the pooling, by default the mean. An output with a vector for each text needs none. */
    public Builder pooling(Pooling kind) {
      this.pooling = kind;
      return this;
    }

    /** Sets whether vectors are scaled to length 1; by default they are. */
    public Builder normalize(boolean scale) {
      this.normalize = scale;
      return this;
    }

    /** Names the output that has the vectors; by default it is the first. */
    public Builder output(String name) {
      this.output = Optional.of(name);
      return this;
    }

    /**
     * Sets how many tokens of a text are read, marks included. The default is the model's {@link
     * TokenLimit}, from the bundle or beside the tokenizer, within its length if that is fixed. If
     * there is neither, it is the tokenizer's limit, or else 512.
     */
    public Builder maxTokens(int limit) {
      this.maxTokens = count("maxTokens", limit);
      return this;
    }

    /** Sets whether a longer text loses its end, as by default, or is refused. */
    public Builder truncate(boolean cut) {
      this.truncate = cut;
      return this;
    }

    /** Sets the most tokens in a call, with padding: by default 512, and 8192 on a GPU. */
    public Builder batchTokens(int limit) {
      this.batchTokens = count("batchTokens", limit);
      return this;
    }

    /**
     * Opens the bundle and the tokenizer.
     *
     * @throws BadInputException if either is at fault, or the model is not one of text
     */
    public BundleEmbeddingModel build() {
      Plan plan = source.get();
      try {
        return new BundleEmbeddingModel(this, plan);
      } catch (RuntimeException | Error e) {
        plan.close();
        throw e;
      }
    }

    private static OptionalInt count(String setting, int tokens) {
      if (tokens < 3 || tokens > 1 << 20) {
        throw new BadInputException(setting + " must be from 3 to 1048576, not " + tokens);
      }
      return OptionalInt.of(tokens);
    }
  }
}
