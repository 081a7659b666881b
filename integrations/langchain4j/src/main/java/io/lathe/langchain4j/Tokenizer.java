package io.lathe.langchain4j;

import ai.djl.huggingface.tokenizers.Encoding;
import ai.djl.huggingface.tokenizers.HuggingFaceTokenizer;
import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.error.BadInputException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.OptionalInt;

/** A Hugging Face {@code tokenizer.json}, run by DJL as in LangChain4j's own models. */
final class Tokenizer implements AutoCloseable {
  private static final int USUAL_LIMIT = 512;

  static {
    // Otherwise DJL asks the cloud's metadata service who we are, and reports that.
    unlessSet("OPT_OUT_TRACKING", "true");
    // Otherwise, beside a GPU, it downloads a library in place of the one in its jar.
    unlessSet("RUST_FLAVOR", "cpu");
  }

  private final HuggingFaceTokenizer tokenizer;
  private final int limit;
  private final int marks;

  /**
   * A text as the model reads it.
   *
   * @param count its tokens, without marks such as [CLS]
   * @param cut whether its end was dropped
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Tokens(long[] ids, long[] types, int count, boolean cut) {
    int length() {
      return ids.length;
    }
  }

  /** Reads the file. Without a limit, it is the file's own. */
  Tokenizer(Path file, OptionalInt maxTokens) {
    JsonNode json = read(file);
    if (!json.has("model")) {
      throw new BadInputException(file + " is not a Hugging Face tokenizer.json");
    }
    limit = maxTokens.orElse(json.at("/truncation/max_length").asInt(USUAL_LIMIT));
    String most = Integer.toString(limit);
    try {
      tokenizer =
          HuggingFaceTokenizer.newInstance(
              file, Map.of("padding", "false", "maxLength", most, "modelMaxLength", most));
    } catch (IOException | RuntimeException e) {
      throw new BadInputException("cannot use the tokenizer " + file + ": " + e.getMessage(), e);
    }
    marks = tokenizer.encode("").getIds().length;
    if (limit <= marks) {
      close();
      throw new BadInputException("a limit of " + limit + " tokens leaves no room for text");
    }
  }

  int limit() {
    return limit;
  }

  Tokens encode(String text) {
    Encoding encoding = tokenizer.encode(text);
    long[] ids = encoding.getIds();
    return new Tokens(ids, encoding.getTypeIds(), ids.length - marks, encoding.exceedMaxLength());
  }

  @Override
  public void close() {
    tokenizer.close();
  }

  private static JsonNode read(Path file) {
    try {
      return new ObjectMapper().readTree(Files.readAllBytes(file));
    } catch (NoSuchFileException e) {
      throw new BadInputException(file + " is missing", e);
    } catch (JacksonException e) {
      throw new BadInputException(file + " is damaged: " + e.getOriginalMessage(), e);
    } catch (IOException e) {
      throw new BadInputException("cannot read " + file + ": " + e.getMessage(), e);
    }
  }

  private static void unlessSet(String name, String value) {
    if (System.getenv(name) == null && System.getProperty(name) == null) {
      System.setProperty(name, value);
    }
  }
}
