package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.conformance.CaseResult.Kind;
import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.util.AtomicFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.SortedSet;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Keeps docs/operators.md true. Lowering is pure Java, so this needs no GPU. */
class OperatorsPageTest {
  private static final Path PAGE = Path.of("../docs/operators.md");
  private static final String STALE =
      "docs/operators.md is stale: run scripts/conformance --update";

  @Test
  void listsTheOperatorsThatLower() throws IOException {
    assumeTrue(!updating(), "the page is being rewritten");
    List<String> listed =
        Pattern.compile("(?m)^\\| `([\\w.]+)` \\|")
            .matcher(Files.readString(PAGE))
            .results()
            .map(row -> row.group(1))
            .toList();
    assertThat(listed).as(STALE).containsExactlyElementsOf(operators());
  }

  @Test
  @Tag("conformance")
  void countsTheCasesThatLower(@TempDir Path scratch) throws IOException {
    String page = page(Suite.pinned(), scratch);
    if (updating()) {
      AtomicFiles.writeString(PAGE, page);
    }
    assertThat(Files.readString(PAGE)).as(STALE).isEqualTo(page);
  }

  private static SortedSet<String> operators() {
    SortedSet<String> all = new TreeSet<>(DeviceGraphs.operators());
    all.addAll(Lowering.operators());
    return all;
  }

  private static boolean updating() {
    return Boolean.getBoolean("lathe.updateDocs");
  }

  private static String page(List<NodeCase> cases, Path scratch) throws IOException {
    Exclusions exclusions = Exclusions.parse(Suite.resource("exclusions.txt"));
    Map<Kind, List<NodeCase>> byKind =
        cases.stream()
            .collect(
                Collectors.groupingBy(
                    test -> exclusions.find(test).map(Exclusions.Entry::kind).orElse(Kind.NATIVE)));
    List<NodeCase> passing = byKind.get(Kind.NATIVE);
    int asGiven = 0;
    List<NodeCase> lowered = new ArrayList<>();
    for (NodeCase test : passing) {
      Optional<NodeCase> variant = test.withConstantOperands();
      if (test.lower(scratch).isPresent()) {
        asGiven++;
        lowered.add(test);
      } else if (variant.isPresent() && variant.get().lower(scratch).isPresent()) {
        lowered.add(test);
      }
    }
    String rows =
        operators().stream()
            .map(op -> "| `%s` | %s | %s |".formatted(op, count(op, passing), count(op, lowered)))
            .collect(Collectors.joining("\n"));
    Map<String, Integer> counts =
        Map.of(
            "all", cases.size(),
            "passed", passing.size(),
            "ortFails", byKind.get(Kind.ORT_FAILS).size(),
            "native", asGiven,
            "nativeWithConstants", lowered.size(),
            "operators", operators().size());
    return Pattern.compile("\\{(\\w+)}")
        .matcher(Suite.resource("operators.md").replace("{rows}", rows))
        .replaceAll(key -> String.format(Locale.ROOT, "%,d", counts.get(key.group(1))));
  }

  private static long count(String op, List<NodeCase> cases) {
    return cases.stream()
        .map(test -> test.model().getGraph())
        .filter(graph -> graph.getNodeCount() == 1 && graph.getNode(0).getOpType().equals(op))
        .count();
  }
}
