package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.Preloader.Need;
import io.lathe.internal.cuda.library.CublasFamily;
import io.lathe.internal.kernel.lower.Contraction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PreloaderTest {
  /** Preloading drops its failures, so nothing else would notice that the rehearsal has broken. */
  @Test
  void theRehearsalGivesAnOperationThatTheLibrariesTake() {
    Preloader.rehearsePacking();
    assertThat(Preloader.rehearse())
        .isInstanceOfSatisfying(
            Contraction.class,
            conv -> {
              assertThat(conv.geometry().isPointwise()).isTrue();
              assertThat(CublasFamily.fuses(conv)).isTrue();
            });
  }

  @Test
  void onlyWhatTheChoicesCallForIsNeeded(@TempDir Path plan) throws IOException {
    assertThat(Preloader.needs(plan)).isEmpty();
    Files.writeString(
        plan.resolve("plan.json"),
        """
        {"choices": {"a": "cublaslt fused algorithm=0", "b": "attention direct"}}""");
    assertThat(Preloader.needs(plan)).containsExactly(Need.CUBLAS, Need.ONNX_RUNTIME);
    Files.writeString(
        plan.resolve("plan.json"),
        """
        {"shapes": [{"attention_mask": [1]}], "slicings": [{"choices": {"a": "cudnn engine=1"}}]}""");
    assertThat(Preloader.needs(plan)).containsExactly(Need.CUDNN);
  }
}
