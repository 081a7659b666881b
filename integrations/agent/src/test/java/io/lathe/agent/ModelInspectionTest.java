package io.lathe.agent;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.node.IntNode;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ModelInspectionTest {
  @Test
  void aCancelledLookIsForgottenAndAWholeOneIsKept() {
    AtomicInteger looks = new AtomicInteger();
    ModelInspection inspection =
        new ModelInspection(
            Optional::empty,
            () -> {
              if (looks.incrementAndGet() == 1) {
                Thread.currentThread().interrupt();
              }
              return new IntNode(looks.get());
            });
    assertThatThrownBy(inspection::answer).hasMessageContaining("cancelled");
    assertThat(Thread.interrupted()).isTrue();
    assertThat(inspection.answer().asInt()).isEqualTo(2);
    assertThat(inspection.answer().asInt()).isEqualTo(2);
  }

  @Test
  void anOptimizationWaitsForALookThatIsUnderWay() throws InterruptedException {
    CompletableFuture<Void> begun = new CompletableFuture<>();
    CompletableFuture<IntNode> machine = new CompletableFuture<>();
    ModelInspection inspection =
        new ModelInspection(
            Optional::empty,
            () -> {
              begun.complete(null);
              return machine.join();
            });
    Thread.startVirtualThread(inspection::answer);
    begun.join();
    Thread optimization = Thread.ofPlatform().start(inspection::awaitEnd);
    while (optimization.isAlive() && optimization.getState() != Thread.State.WAITING) {
      Thread.sleep(1);
    }
    assertThat(optimization.isAlive()).isTrue();
    machine.complete(new IntNode(1));
    optimization.join();
  }
}
