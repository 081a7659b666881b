package io.lathe.internal.util;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Test;

class BackgroundTest {
  @Test
  void closingWaitsForAllWorkAndDropsFailures() {
    CompletableFuture<Boolean> gate = new CompletableFuture<>();
    AtomicBoolean ended = new AtomicBoolean();
    try (Background work = new Background()) {
      work.start(
              () -> {
                throw new UnsatisfiedLinkError();
              })
          .start(() -> ended.set(gate.join()));
      var _ = gate.completeOnTimeout(true, 50, TimeUnit.MILLISECONDS);
    }
    assertThat(ended).isTrue();
  }
}
