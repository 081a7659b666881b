package io.lathe.internal.bundle;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.util.Json;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;

/**
 * Finds how many tokens a sentence encoder reads, in the files that sentence-transformers saves.
 */
public final class TextSettings {
  public static final String FILE = "sentence_bert_config.json";

  private static final String CONFIG = "config.json";
  private static final String TOKENIZER = "tokenizer_config.json";
  private static final String LIMIT = "max_seq_length";

  /** All that may be read, of the model's folder or of that of the model it was exported from. */
  public static final List<String> FILES = List.of(FILE, CONFIG, TOKENIZER);

  private TextSettings() {}

  /** Returns the text of a {@link #FILE} that gives this limit. */
  public static String of(int limit) {
    return Json.write(Map.of(LIMIT, limit));
  }

  /** Returns the limit for a model or a tokenizer. Exports lie in a folder {@code onnx}. */
  public static OptionalInt beside(Path file) {
    Path parent = file.toAbsolutePath().getParent();
    if (parent == null) {
      return OptionalInt.empty();
    }
    List<Path> folders =
        parent.endsWith("onnx") ? List.of(parent, parent.getParent()) : List.of(parent);
    return Stream.concat(folders.stream(), folders.stream().flatMap(f -> cachedOrigin(f).stream()))
        .flatMapToInt(folder -> in(folder).stream())
        .findFirst();
  }

  /**
   * Returns the limit that a folder's own files give.
   *
   * @throws BadInputException if one is damaged
   */
  public static OptionalInt in(Path folder) {
    if (!Files.isRegularFile(folder.resolve(FILE))) {
      return OptionalInt.empty();
    }
    JsonNode stated = read(folder, FILE).path(LIMIT);
    if (stated.isMissingNode() || stated.isNull()) {
      // sentence-transformers then takes the smaller of these, and its later versions save it so.
      return Stream.of(
              read(folder, TOKENIZER).path("model_max_length"),
              read(folder, CONFIG).path("max_position_embeddings"))
          .filter(TextSettings::isCount)
          .mapToInt(JsonNode::asInt)
          .min();
    }
    if (!isCount(stated)) {
      throw new BadInputException(
          "%s is damaged: its %s is %s".formatted(folder.resolve(FILE), LIMIT, stated));
    }
    return OptionalInt.of(stated.asInt());
  }

  /** Returns the repository from which the model in a folder says that it was exported. */
  public static Optional<String> origin(Path folder) {
    try {
      return Optional.of(read(folder, CONFIG).path("_name_or_path").asText())
          .filter(name -> name.matches("\\w[\\w.-]*/\\w[\\w.-]*"));
    } catch (BadInputException _) {
      // Any program may have a file of this name.
      return Optional.empty();
    }
  }

  /** In the Hub's cache, each repository is {@code models--OWNER--REPO/snapshots/COMMIT}. */
  private static Optional<Path> cachedOrigin(Path snapshot) {
    Path snapshots = snapshot.getParent();
    if (snapshots == null || !snapshots.endsWith("snapshots")) {
      return Optional.empty();
    }
    return origin(snapshot)
        .map(name -> snapshots.resolve("../../models--" + name.replace("/", "--")).normalize())
        .flatMap(
            repository -> {
              try {
                return Optional.of(Files.readString(repository.resolve("refs/main")).strip())
                    .filter(commit -> commit.matches("[0-9a-f]{40}"))
                    .map(repository.resolve("snapshots")::resolve);
              } catch (IOException _) {
                return Optional.empty();
              }
            });
  }

  private static boolean isCount(JsonNode node) {
    return node.isInt() && node.asInt() > 0;
  }

  private static JsonNode read(Path folder, String name) {
    Path file = folder.resolve(name);
    return Files.isRegularFile(file) ? Json.read(file, JsonNode.class) : MissingNode.getInstance();
  }
}
