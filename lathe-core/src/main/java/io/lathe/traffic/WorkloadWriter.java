package io.lathe.traffic;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import io.lathe.internal.npy.Coercion;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.model.Signature;
import io.lathe.tensor.Npz;
import io.lathe.tensor.ShapeRange;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;

/** Writes the workload file of docs/optimize.md. Each case is JSON, which YAML takes. */
record WorkloadWriter(Path file, Signature signature) {
  void write(List<RecordedCase> recorded, long calls) {
    List<CallGroup> all = recorded.stream().map(RecordedCase::calls).toList();
    List<String> cases = new ArrayList<>();
    Map<String, Integer> uses = new HashMap<>();
    for (RecordedCase each : recorded) {
      String name = name(each.calls(), all);
      int use = uses.merge(name, 1, Integer::sum);
      cases.add(
          "{\"name\": %s, \"weight\": %s, %s}"
              .formatted(
                  quote(use == 1 ? name : name + " #" + use), each.calls().calls(), fields(each)));
    }
    String text =
        fileName().toLowerCase(Locale.ROOT).endsWith(".json")
            ? "{\"version\": 1, \"name\": \"recorded\", \"cases\": [\n  %s\n]}\n"
                .formatted(String.join(",\n  ", cases))
            : """
              # Recorded from %s calls, of which the cases cover %s.
              # The model takes %s.
              version: 1
              name: recorded
              cases:
                - %s
              """
                .formatted(
                    calls,
                    all.stream().mapToLong(CallGroup::calls).sum(),
                    quote(signature.inputs().stream().map(String::valueOf).collect(joining(", "))),
                    String.join("\n  - ", cases));
    AtomicFiles.writeString(file, text);
  }

  /** Names a case by the first of its shapes in which the cases differ. */
  private static String name(CallGroup group, List<CallGroup> all) {
    return group.range().inputs().entrySet().stream()
        .filter(
            input ->
                all.size() == 1
                    || all.stream()
                        .anyMatch(
                            other ->
                                !input
                                    .getValue()
                                    .equals(other.range().inputs().get(input.getKey()))))
        .map(input -> input.getKey() + input.getValue())
        .findFirst()
        .orElse("default");
  }

  private String fields(RecordedCase each) {
    CallGroup calls = each.calls();
    boolean real = !calls.sample().isEmpty();
    if (each.bins().isEmpty()) {
      return real ? inputs(calls) : shapes(calls.range().inputs()) + fill(calls, false);
    }
    List<String> varying =
        calls.range().inputs().entrySet().stream()
            .filter(input -> !input.getValue().isExact())
            .map(Map.Entry::getKey)
            .toList();
    String bins =
        each.bins().stream()
            .map(
                bin -> {
                  Map<String, ShapeRange> own = new TreeMap<>(bin.range().inputs());
                  own.keySet().retainAll(varying);
                  return "{\"weight\": %s, %s%s}"
                      .formatted(bin.calls(), shapes(own), fill(bin, true));
                })
            .collect(joining(",\n      "));
    return "%s%s, \"distribution\": [\n      %s]"
        .formatted(real ? inputs(calls) + ", " : "", shapes(calls.range().inputs()), bins);
  }

  private static String shapes(Map<String, ShapeRange> inputs) {
    return inputs.entrySet().stream()
        .map(input -> quote(input.getKey()) + ": " + sizes(input.getValue()))
        .collect(joining(", ", "\"shapes\": {", "}"));
  }

  private static String sizes(ShapeRange range) {
    return range.axes().stream()
        .map(axis -> axis.isExact() ? axis.toString() : quote(axis.toString()))
        .collect(joining(", ", "[", "]"));
  }

  /** Without a fill, the masks of a range are ragged, and those of one shape are full. */
  private static String fill(CallGroup calls, boolean ranged) {
    return calls.tokens() == 0 || (!ranged && calls.tokens() >= calls.positions())
        ? ""
        : String.format(
            Locale.ROOT,
            ", \"fill\": %.3f",
            Math.clamp((double) calls.tokens() / (double) calls.positions(), 0.001, 1));
  }

  private String inputs(CallGroup calls) {
    // Named by its shapes, so that an older workload file stays right until it is replaced.
    String shapes = calls.range().inputs().toString();
    String id = UUID.nameUUIDFromBytes(shapes.getBytes(UTF_8)).toString().substring(24);
    String name = fileName() + "." + id + ".npz";
    Npz.write(file.resolveSibling(name), Coercion.toNumpy(calls.sample(), _ -> {}));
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
