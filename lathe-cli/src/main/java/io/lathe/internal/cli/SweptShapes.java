package io.lathe.internal.cli;

import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.sweep.Sweep;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options by which {@code bench} learns which calls to make. */
final class SweptShapes {
  private static final Pattern AXIS = Pattern.compile("(?s)(.+)=(\\d{1,18}(?:,\\d{1,18})*)");

  @Option(
      names = "--batch",
      split = ",",
      paramLabel = "N",
      description = "The batch sizes, as in 1,8,32.")
  long[] batches = {};

  @Option(
      names = "--axis",
      paramLabel = "NAME=N[,N...]",
      description = "The sizes of an axis that the model names, as in sequence=64,128. Repeatable.")
  List<String> axes = new ArrayList<>();

  @Option(
      names = "--shape",
      paramLabel = "NAME=SIZES",
      description = "The shape of a seeded input. Name an input again for another case.")
  List<Syntax.NamedShape> shapes = new ArrayList<>();

  @Option(
      names = "--input",
      paramLabel = "FILE",
      description = "A real call's inputs: npz, or npy for a model with one input.")
  @Nullable Path input;

  @Option(
      names = "--workload",
      paramLabel = "FILE",
      description = "Named cases, in YAML or JSON (default: those that a bundle was tuned for).")
  @Nullable Path workload;

  void applyTo(Sweep sweep) {
    if ((input == null ? 0 : 1) + (workload == null ? 0 : 1) + (shapes.isEmpty() ? 0 : 1) > 1) {
      throw new BadInputException("give only one of --workload, --input and --shape");
    }
    if (workload != null) {
      sweep.workload(Workload.read(workload));
    } else if (input != null) {
      sweep.cases(List.of(new CaseSpec("default", 1, Map.of(), Map.of(), input)));
    } else {
      sweep.cases(cases());
    }
    if (batches.length > 0) {
      sweep.batches(batches);
    }
    Set<String> named = new HashSet<>();
    for (String axis : axes) {
      Matcher matcher = AXIS.matcher(axis);
      if (!matcher.matches()) {
        throw new BadInputException("--axis takes NAME=N[,N...], not '" + axis + "'");
      }
      if (!named.add(matcher.group(1))) {
        throw new BadInputException("--axis names '" + matcher.group(1) + "' twice");
      }
      sweep.axis(
          matcher.group(1),
          Arrays.stream(matcher.group(2).split(",", -1)).mapToLong(Long::parseLong).toArray());
    }
  }

  /** Case n has each input's nth shape, or its only one. */
  private List<CaseSpec> cases() {
    Map<String, List<Shape>> byInput = new LinkedHashMap<>();
    shapes.forEach(
        each -> byInput.computeIfAbsent(each.name(), _ -> new ArrayList<>()).add(each.shape()));
    int count = byInput.values().stream().mapToInt(List::size).max().orElse(0);
    if (byInput.values().stream().anyMatch(own -> own.size() != 1 && own.size() != count)) {
      throw new BadInputException("--shape must name each input once, or as often as the others");
    }
    Map<String, CaseSpec> cases = new LinkedHashMap<>();
    for (int i = 0; i < count; i++) {
      int index = i;
      Map<String, Shape> own = new LinkedHashMap<>();
      byInput.forEach((name, all) -> own.put(name, all.get(index % all.size())));
      String name =
          byInput.values().stream()
              .filter(all -> all.size() > 1)
              .map(all -> all.get(index).toString())
              .collect(Collectors.joining(" "));
      cases.put(name, new CaseSpec(name.isEmpty() ? "default" : name, 1, Map.of(), own));
    }
    return List.copyOf(cases.values());
  }
}
