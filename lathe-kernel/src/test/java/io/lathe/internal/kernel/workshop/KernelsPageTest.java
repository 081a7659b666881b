package io.lathe.internal.kernel.workshop;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Scaffolds;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.lower.Style;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** What the manual and the scaffolds say that a pattern gets is what it gets. */
class KernelsPageTest {
  private static final List<String> COMMON = Custom.PATTERN.facts();

  @ParameterizedTest
  @FieldSource({
    "io.lathe.internal.kernel.lower.Operations#PATTERNS",
    "io.lathe.internal.kernel.lower.Operations#PRIMITIVES"
  })
  void theTableHasItsOperandsAndConstants(OperatorPattern pattern) {
    PatternComputation computation = PatternComputation.of(pattern);
    String row =
        "| `%s` | %s | `%s` |"
            .formatted(
                pattern.label(),
                pattern.operands().stream()
                    .map(
                        name -> "`" + name + "[" + String.join("][", computation.axes(name)) + "]`")
                    .collect(joining(", ")),
                pattern.facts().stream()
                    .filter(name -> !COMMON.contains(name))
                    .collect(joining(" ")));

    assertThat(Path.of("../docs/kernels.md"))
        .content()
        .contains(row, "Every pattern also has `" + String.join(" ", COMMON) + "`");
  }

  @Test
  void everyMatchHasWhatItsPatternPromises() {
    for (ModelCase each : Scaffolds.cases()) {
      for (var step : each.lower(Style.FUSED).steps()) {
        for (Match match : Workshops.matches(step.operation())) {
          assertThat(match.facts()).containsOnlyKeys(match.pattern().facts());
          assertThat(match.operands()).containsOnlyKeys(match.pattern().operands());
        }
      }
    }
  }
}
