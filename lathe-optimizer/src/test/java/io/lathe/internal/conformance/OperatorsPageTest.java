package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.conformance.CaseResult.Kind;
import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Lowering;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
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
    assertThat(listed).as(STALE).containsExactlyElementsOf(Lowering.operators());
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
      if (lowers(test, scratch)) {
        asGiven++;
        lowered.add(test);
      } else if (variant.isPresent() && lowers(variant.get(), scratch)) {
        lowered.add(test);
      }
    }
    String rows =
        Lowering.operators().stream()
            .map(op -> "| `%s` | %s | %s |".formatted(op, count(op, passing), count(op, lowered)))
            .collect(Collectors.joining("\n"));
    Map<String, Integer> counts =
        Map.of(
            "all", cases.size(),
            "passed", passing.size(),
            "ortFails", byKind.get(Kind.ORT_FAILS).size(),
            "native", asGiven,
            "nativeWithConstants", lowered.size(),
            "operators", Lowering.operators().size());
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

  private static boolean lowers(NodeCase test, Path scratch) throws IOException {
    Model model = Model.read(Files.write(scratch.resolve("model"), test.model().toByteArray()));
    Map<String, Shape> shapes = new LinkedHashMap<>();
    NodeCase.tensors(test.inputs(), scratch.resolve("inputs"))
        .forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    try {
      OnnxModel recognized =
          DeviceGraphs.specialize(new Rewriter(new OrtEvaluator()), model.onnx(), shapes, false);
      if (new Support(recognized).refusal().isPresent()) {
        return false;
      }
      Lowering.lower(recognized, Style.PLAIN);
      return true;
    } catch (RuntimeException e) {
      throw new AssertionError("lowering crashes on " + test.name(), e);
    }
  }
}
