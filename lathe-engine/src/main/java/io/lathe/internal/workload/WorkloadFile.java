package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.SizeDistribution.Bin;
import io.lathe.tensor.ShapeRange;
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
      List.of(
          "name",
          "expected_calls",
          "cases",
          "objective",
          "min_speedup",
          "limits",
          "padding",
          "version");
  private static final List<String> LIMIT_KEYS = List.of("setup", "first_call", "memory", "p99");
  private static final List<String> CASE_KEYS =
      List.of("name", "weight", "inputs", "shapes", "outputs", "fill", "distribution");
  private static final List<String> BIN_KEYS = List.of("weight", "shapes", "fill");

  private static final Map<String, Function<String, Goal>> GOAL_KEYS =
      Map.of(
          "objective", text -> new Goal(Quantities.objective(text), null, null, null, null, null),
          "min_speedup", text -> new Goal(null, Quantities.speedup(text), null, null, null, null),
          "padding", WorkloadFile::padding,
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

  private static Goal padding(String text) {
    return switch (text) {
      case "ignored" -> Goal.IGNORING_PADDING;
      case "kept" -> Goal.NONE;
      default -> throw new BadInputException("padding is 'ignored' or 'kept', not '" + text + "'");
    };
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
    List<Double> weights = weights(items, CASE_KEYS, "case");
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
      SizeDistribution sizes = sizes(fields);
      if (optional(fields, "inputs").isPresent()
          && optional(fields, "shapes").isPresent()
          && !sizes.varies()) {
        throw item.fault(
            "give case '%s' either 'inputs' or 'shapes', not both, unless the shapes have a range"
                .formatted(name));
      }
      Path inputs = optional(fields, "inputs").map(WorkloadFile::path).orElse(null);
      SampleOutputs outputs =
          new SampleOutputs(
              Map.of(), optional(fields, "outputs").map(WorkloadFile::path).orElse(null));
      double weight = weights.get(i);
      cases.add(
          item.locate(
              () ->
                  new CaseSpec(name, weight, Map.of(), Map.of(), inputs)
                      .with(outputs)
                      .over(sizes)));
    }
    return cases;
  }

  private static SizeDistribution sizes(Map<String, Yaml> fields) {
    Map<String, ShapeRange> ranges = ranges(fields);
    Optional<Double> fill = optional(fields, "fill").map(WorkloadFile::fill);
    Yaml list = optional(fields, "distribution").orElse(null);
    if (list == null) {
      return SizeDistribution.uniform(ranges, fill.orElse(null));
    }
    if (ranges.values().stream().allMatch(ShapeRange::isExact)) {
      throw list.fault(
          "a distribution needs a range in the case's 'shapes', as in [1..32, 8..512]");
    }
    List<Yaml> items = list.items("a part of the distribution");
    List<Double> weights = weights(items, BIN_KEYS, "part");
    List<Bin> bins = new ArrayList<>();
    for (Yaml item : items) {
      Map<String, Yaml> own = item.entries();
      Bin bin =
          new Bin(
              weights.get(bins.size()),
              ranges(own),
              optional(own, "fill").map(WorkloadFile::fill).or(() -> fill).orElse(null));
      bins.add(item.locate(() -> bin.within(ranges)));
    }
    return list.locate(() -> new SizeDistribution(ranges, bins));
  }

  private static Map<String, ShapeRange> ranges(Map<String, Yaml> fields) {
    Map<String, ShapeRange> ranges = new LinkedHashMap<>();
    optional(fields, "shapes")
        .ifPresent(all -> all.entries().forEach((input, each) -> ranges.put(input, shape(each))));
    return ranges;
  }

  private static double fill(Yaml value) {
    String text = value.text();
    return value.locate(() -> Quantities.share(text));
  }

  private static List<Double> weights(List<Yaml> items, List<String> keys, String noun) {
    List<Yaml> given =
        items.stream()
            .map(item -> item.fields(keys).get("weight"))
            .filter(Objects::nonNull)
            .toList();
    if (given.isEmpty()) {
      return Collections.nCopies(items.size(), 1.0);
    }
    for (Yaml item : items) {
      if (!item.entries().containsKey("weight")) {
        throw item.fault(
            "this %1$s has no 'weight': give one to every %1$s, or to none".formatted(noun));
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

  private static ShapeRange shape(Yaml value) {
    String text =
        value.isList()
            ? value.items("a size").stream()
                .map(size -> size.text().replace("_", "").replaceFirst("(?<=\\d)\\.0$", ""))
                .collect(Collectors.joining(", ", "[", "]"))
            : value.text();
    return value
        .locate(() -> ShapeRange.read(text))
        .orElseThrow(
            () ->
                value.fault(
                    "%s has the shape %s: write whole numbers, as in [8, 3, 224, 224] or 8x3x224x224, or ranges, as in [1..32, 8..512]"
                        .formatted(value.label(), text)));
  }

  private static long count(Yaml value) {
    String text = value.text();
    return value.locate(() -> Quantities.count(value.label(), text));
  }
}
