package io.lathe.internal.workload;

import io.lathe.tensor.Shape;
import java.math.BigDecimal;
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
import java.util.stream.Collectors;

/** Reads the workload file that docs/workloads.md describes. */
public final class WorkloadFile {
  static final int VERSION = 1;

  private static final List<String> KEYS = List.of("name", "expected_calls", "cases", "version");
  private static final List<String> CASE_KEYS = List.of("name", "weight", "inputs", "shapes");

  private WorkloadFile() {}

  public static Mix read(Path file) {
    Yaml root = Yaml.read(file);
    // The version comes first, as a newer format's keys would pass for misspellings.
    optional(root.entries(), "version").ifPresent(WorkloadFile::checkVersion);
    Map<String, Yaml> fields = root.fields(KEYS);
    String name = optional(fields, "name").map(Yaml::text).orElse(null);
    Long calls = optional(fields, "expected_calls").map(WorkloadFile::count).orElse(null);
    Yaml list = optional(fields, "cases").orElseThrow(() -> root.fault("there are no 'cases'"));
    List<CaseSpec> cases = cases(list.items("a case"));
    return list.locate(() -> new Mix(name, calls, cases));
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
      double weight = weights.get(i);
      cases.add(item.locate(() -> new CaseSpec(name, weight, Map.of(), shapes, inputs)));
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
    return Weights.of(given);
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
      throw value.fault("'inputs' is not a path: " + e.getReason());
    }
  }

  private static Shape shape(Yaml value) {
    String text =
        value.isList()
            ? value.items("a size").stream()
                .map(size -> size.text().replace("_", ""))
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
    String text = value.text().strip();
    if (text.matches("[1-9]\\d{0,2}\\.000")) {
      throw value.fault(text + " is ambiguous: write it without the point");
    }
    // A count has no fraction, so a comma before three digits can only group them.
    String digits =
        text.matches("[1-9]\\d{0,2}([,'\\h]\\d{3})+") ? text.replaceAll("\\D", "") : text;
    BigDecimal number = number(value, digits);
    if (number.doubleValue() < 1
        || number.doubleValue() > 1e18
        || number.stripTrailingZeros().scale() > 0) {
      throw value.fault(value.label() + " must be a whole number from 1 to 1e18, not " + text);
    }
    return number.longValueExact();
  }

  /** Reads {@code text}, which is the numeric part of {@code value}. */
  static BigDecimal number(Yaml value, String text) {
    try {
      return new BigDecimal(text.replaceAll("(?<=\\d)_(?=\\d)", ""));
    } catch (NumberFormatException _) {
      throw value.fault(
          "%s must be a number such as 80, 0.8, 10_000 or 1e4, not '%s'"
              .formatted(value.label(), value.text()));
    }
  }
}
