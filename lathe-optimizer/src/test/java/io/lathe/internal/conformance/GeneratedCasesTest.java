package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.conformance.CaseResult.Kind;
import io.lathe.internal.ort.UnoptimizedProvider;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tries on the CPU how a GPU host gets its cases, and with them the newest opsets. */
@Tag("python")
class GeneratedCasesTest {
  @Test
  void theCasesOfTheInstalledOnnxPass(@TempDir Path scratch) throws Exception {
    assumeTrue(Suite.variable("LATHE_PYTHON").isPresent(), "LATHE_PYTHON is not set");
    List<CaseResult> verdicts =
        Suite.run(Suite.generated(scratch), new UnoptimizedProvider(), scratch);
    assertThat(verdicts).extracting(CaseResult::kind).doesNotContain(Kind.FAILED);
    assertThat(verdicts.stream().filter(CaseResult::passed).count()).isGreaterThan(1000);
  }
}
