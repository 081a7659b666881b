package io.lathe.internal.hub;

import java.util.List;
import java.util.Optional;

/** Models that Lathe has run, by short name. Each is pinned, so that it stays the one that ran. */
public final class Catalogue {
  /** A short name, and the {@code hf:} name for which it stands. */
  public record Entry(String name, String description, String licence, long bytes, String model) {}

  private static final String MINILM =
      "hf:Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9/onnx/";
  private static final String PIPER =
      "hf:rhasspy/piper-voices@787e2bde51f316fdd6727dbe37b765f37c766413/en/en_US/";

  public static final List<Entry> ENTRIES =
      List.of(
          new Entry(
              "minilm",
              "all-MiniLM-L6-v2, a sentence encoder",
              "apache-2.0",
              90_387_606,
              MINILM + "model.onnx"),
          new Entry(
              "minilm-int8",
              "all-MiniLM-L6-v2 with INT8 weights",
              "apache-2.0",
              22_972_370,
              MINILM + "model_quantized.onnx"),
          new Entry(
              "piper-ljspeech",
              "Piper, English speech from phonemes",
              "mit",
              63_531_379,
              PIPER + "ljspeech/medium/en_US-ljspeech-medium.onnx"));

  private Catalogue() {}

  public static Optional<Entry> find(String name) {
    return ENTRIES.stream().filter(entry -> entry.name.equals(name)).findFirst();
  }

  /** Returns the short name of a cached model, or else its full one. */
  public static String nameOf(HubCache.Listed cached) {
    HubName name = HubName.parse(cached.name());
    String pinned = new HubName(name.repository(), cached.commit(), name.file()).toString();
    return ENTRIES.stream()
        .filter(entry -> entry.model.equals(pinned))
        .map(Entry::name)
        .findFirst()
        .orElse(cached.name());
  }

  static List<String> names() {
    return ENTRIES.stream().map(Entry::name).toList();
  }
}
