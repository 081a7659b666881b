package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.abort;

import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.conformance.CaseResult.Kind;
import io.lathe.plan.Provider;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Each case that ONNX Runtime passes must pass on the GPU. It depends on no list of cases, so any
 * release of onnx serves. {@code LATHE_CASES} is a regular expression that picks some by name.
 */
@Tag("gpu")
class CudaConformanceTest {
  @TempDir Path scratch;
  private List<NodeCase> cases;

  @BeforeEach
  void findCases() throws Exception {
    try {
      provider("cuda-fp32").checkAvailable();
    } catch (UnavailableException e) {
      abort(e.getMessage());
    }
    Predicate<String> wanted =
        Pattern.compile(Suite.variable("LATHE_CASES").orElse("")).asPredicate();
    cases = Suite.any(scratch).stream().filter(test -> wanted.test(test.name())).toList();
  }

  private static Provider provider(String name) {
    return Providers.installed(Assertions::fail).stream()
        .filter(provider -> provider.name().equals(name))
        .findFirst()
        .orElseThrow();
  }

  @Test
  void fp32MeetsEachCasesTolerance() throws Exception {
    check(Suite.run(cases, provider("cuda-fp32"), scratch));
  }

  /** A plan that parity rejects is never selected, so it costs speed and gives no wrong answer. */
  @Test
  void fp16PassesParityOrIsRejectedByIt() throws Exception {
    check(Suite.run(cases, provider("cuda-tuned"), scratch));
  }

  private static void check(List<CaseResult> verdicts) {
    assertThat(verdicts.stream().filter(verdict -> verdict.kind() == Kind.FAILED).count())
        .as("failures, which the report above lists")
        .isZero();
    assertThat(verdicts.stream().filter(CaseResult::passed).count()).as("passes").isPositive();
  }
}
