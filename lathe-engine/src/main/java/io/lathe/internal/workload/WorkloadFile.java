package io.lathe.internal.workload;

import io.lathe.tensor.Shape;
import java.nio.file.Files;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;

/** Reads the workload file that docs/optimize.md describes. */
public final class WorkloadFile {
  static final int VERSION = 1;

  private static final List<String> KEYS =
      List.of("name", "expected_calls", "cases", "objective", "min_speedup", "limits", "version");
  private static final List<String> LIMIT_KEYS = List.of("setup", "first_call", "memory", "p99");
  private static final List<String> CASE_KEYS =
      List.of("name", "weight", "inputs", "shapes", "outputs");

  private static final Map<String, Function<String, Goal>> GOAL_KEYS =
      Map.of(
          "objective", text -> new Goal(Quantities.objective(text), null, null, null, null, null),
          "min_speedup", text -> new Goal(null, Quantities.speedup(text), null, null, null, null),
          "setup", text -> new Goal(null, null, Quantities.time(text), null, null, null),
          "first_call", text -> new Goal(null, null, null, Quantities.time(text), null, null),
          "memory", text -> new Goal(null, null, null, null, Quantities.bytes(text), null),
          "p99", text -> new Goal(null, null, null, null, null, Quantities.time(text)));

  private WorkloadFile() {}

  public static Mix read(Path file) {
    return Yaml.read(file, WorkloadFile::mix);
  }

  private static Mix mix(Yaml root) {
    // The version comes first, as a newer format's keys would pass for misspellings.
    optional(root.entries(), "version").ifPresent(WorkloadFile::checkVersion);
    Map<String, Yaml> fields = root.fields(KEYS);
    String name = optional(fields, "name").map(Yaml::text).orElse(null);
    Long calls = optional(fields, "expected_calls").map(WorkloadFile::count).orElse(null);
    Yaml list = optional(fields, "cases").orElseThrow(() -> root.fault("there are no 'cases'"));
    List<CaseSpec> cases = cases(list.items("a case"));
    Goal goal = goal(fields);
    return list.locate(() -> new Mix(name, calls, cases, goal));
  }

  /** Each value makes a goal by itself first, so that a refusal names its line. */
  private static Goal goal(Map<String, Yaml> fields) {
    Map<String, Yaml> all = new LinkedHashMap<>(fields);
    optional(fields, "limits").ifPresent(limits -> all.putAll(limits.fields(LIMIT_KEYS)));
    Goal goal = Goal.NONE;
    for (Map.Entry<String, Yaml> field : all.entrySet()) {
      Function<String, Goal> part = GOAL_KEYS.get(field.getKey());
      Yaml value = field.getValue();
      if (part != null && !value.isNull()) {
        String text = value.text();
        goal = goal.orElse(value.locate(() -> part.apply(text)));
      }
    }
    return goal;
  }

  private static Optional<Yaml> optional(Map<String, Yaml> fields, String key) {
    return Optional.ofNullable(fields.get(key)).filter(value -> !value.isNull());
  }

  private static void checkVersion(Yaml version) {
    if (count(version) > VERSION) {
      throw version.fault(
          "the format is version %s, and this release reads up to %s: use a newer Lathe"
              .formatted(version.text(), VERSION));
    }
  }

  private static List<CaseSpec> cases(List<Yaml> items) {
    List<Double> weights = weights(items);
    List<CaseSpec> cases = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (int i = 0; i < items.size(); i++) {
      Yaml item = items.get(i);
      Map<String, Yaml> fields = item.entries();
      Yaml named = fields.get("name");
      String name = named == null ? "case " + (i + 1) : named.text();
      if (!names.add(name)) {
        throw item.fault("two cases are named '" + name + "'");
      }
      if (optional(fields, "inputs").isPresent() && optional(fields, "shapes").isPresent()) {
        throw item.fault("give case '" + name + "' either 'inputs' or 'shapes', not both");
      }
      Path inputs = optional(fields, "inputs").map(WorkloadFile::path).orElse(null);
      Map<String, Shape> shapes = new LinkedHashMap<>();
      optional(fields, "shapes")
          .ifPresent(all -> all.entries().forEach((input, each) -> shapes.put(input, shape(each))));
      SampleOutputs outputs =
          new SampleOutputs(
              Map.of(), optional(fields, "outputs").map(WorkloadFile::path).orElse(null));
      double weight = weights.get(i);
      cases.add(item.locate(() -> new CaseSpec(name, weight, Map.of(), shapes, inputs, outputs)));
    }
    return cases;
  }

  private static List<Double> weights(List<Yaml> items) {
    List<Yaml> given =
        items.stream()
            .map(item -> item.fields(CASE_KEYS).get("weight"))
            .filter(Objects::nonNull)
            .toList();
    if (given.isEmpty()) {
      return Collections.nCopies(items.size(), 1.0);
    }
    for (Yaml item : items) {
      if (!item.entries().containsKey("weight")) {
        throw item.fault("this case has no 'weight': give one to every case, or to none");
      }
    }
    return CaseWeights.of(given);
  }

  private static Path path(Yaml value) {
    try {
      Path typed = value.file().resolveSibling(value.text());
      Path fromWindows = value.file().resolveSibling(value.text().replace('\\', '/'));
      if (!Files.exists(typed) && !Files.exists(fromWindows)) {
        throw value.fault(typed + " is missing; paths are relative to the workload file");
      }
      return (Files.exists(typed) ? typed : fromWindows).toAbsolutePath();
    } catch (InvalidPathException e) {
      throw value.fault(value.label() + " is not a path: " + e.getReason());
    }
  }

  private static Shape shape(Yaml value) {
    String text =
        value.isList()
            ? value.items("a size").stream()
                .map(size -> size.text().replace("_", "").replaceFirst("\\.0$", ""))
                .collect(Collectors.joining(", ", "[", "]"))
            : value.text();
    return value
        .locate(() -> ShapeText.parse(text))
        .orElseThrow(
            () ->
                value.fault(
                    "%s has the shape %s: write whole numbers, as in [8, 3, 224, 224] or 8x3x224x224"
                        .formatted(value.label(), text)));
  }

  private static long count(Yaml value) {
    String text = value.text();
    return value.locate(() -> Quantities.count(value.label(), text));
  }
}
