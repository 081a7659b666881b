package io.lathe.traffic;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.lathe.internal.npy.Coercion;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.model.Signature;
import io.lathe.tensor.Npz;
import io.lathe.traffic.ShapeCounts.Kind;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;

/**
 * Writes the workload file of docs/optimize.md. Each case is one line of JSON, which YAML takes.
 */
record WorkloadWriter(Path file, Signature signature) {
  void write(ValueDigest digest, long calls) {
    List<String> cases = new ArrayList<>();
    Map<String, Integer> uses = new HashMap<>();
    for (Kind kind : digest.cases()) {
      String name = name(kind, digest.cases());
      int use = uses.merge(name, 1, Integer::sum);
      cases.add(
          "{\"name\": %s, \"weight\": %s, %s}"
              .formatted(quote(use == 1 ? name : name + " #" + use), kind.calls(), inputs(kind)));
    }
    String text =
        fileName().toLowerCase(Locale.ROOT).endsWith(".json")
            ? "{\"version\": 1, \"name\": \"recorded\", \"cases\": [\n  %s\n]}\n"
                .formatted(String.join(",\n  ", cases))
            : """
              # Recorded from %s calls, of which %s had exactly the shapes of a case.
              # The model takes %s.
              version: 1
              name: recorded
              cases:
                - %s
              """
                .formatted(
                    calls,
                    digest.exactCalls(),
                    quote(signature.inputs().stream().map(String::valueOf).collect(joining(", "))),
                    String.join("\n  - ", cases));
    AtomicFiles.writeString(file, text);
  }

  /** Names a case by the first of its shapes in which the cases differ. */
  private static String name(Kind kind, List<Kind> all) {
    return kind.shapes().entrySet().stream()
        .filter(
            input ->
                all.size() == 1
                    || all.stream()
                        .anyMatch(
                            other -> !input.getValue().equals(other.shapes().get(input.getKey()))))
        .map(input -> input.getKey() + input.getValue())
        .findFirst()
        .orElse("default");
  }

  private String inputs(Kind kind) {
    if (kind.sample().isEmpty()) {
      return kind.shapes().entrySet().stream()
          .map(input -> quote(input.getKey()) + ": " + Arrays.toString(input.getValue().toArray()))
          .collect(joining(", ", "\"shapes\": {", "}"));
    }
    // Named by its shapes, so that an older workload file stays right until it is replaced.
    String id = UUID.nameUUIDFromBytes(kind.text().getBytes(UTF_8)).toString().substring(24);
    String name = fileName() + "." + id + ".npz";
    Npz.write(file.resolveSibling(name), Coercion.toNumpy(kind.sample(), _ -> {}));
    return "\"inputs\": " + quote(name);
  }

  private String fileName() {
    return String.valueOf(file.getFileName());
  }

  /** Writes all but printable ASCII as escapes, as YAML ends lines at more characters than JSON. */
  private static String quote(String text) {
    return text.chars()
        .mapToObj(
            c ->
                c < ' ' || c > '~' || c == '"' || c == '\\'
                    ? "\\u%04x".formatted(c)
                    : Character.toString(c))
        .collect(joining("", "\"", "\""));
  }
}
