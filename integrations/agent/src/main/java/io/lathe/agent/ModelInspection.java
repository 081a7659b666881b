package io.lathe.agent;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.agent.ToolError.Code;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The answer of inspect_runtime. Finding it starts a process for each provider, so that is done
 * once, and never while an optimization is being timed.
 */
final class ModelInspection {
  private final Supplier<Optional<String>> optimizing;
  private final Supplier<JsonNode> probe;
  private final Lock probing = new ReentrantLock();
  private @Nullable JsonNode found;

  ModelInspection(Supplier<Optional<String>> optimizing, Supplier<JsonNode> probe) {
    this.optimizing = optimizing;
    this.probe = probe;
  }

  JsonNode answer() {
    lock();
    try {
      if (found == null) {
        found = look();
      }
      return found;
    } finally {
      probing.unlock();
    }
  }

  /** Waits for a look that is under way. The caller already counts as optimizing. */
  void awaitEnd() {
    lock();
    probing.unlock();
  }

  private JsonNode look() {
    Optional<String> workload = optimizing.get();
    if (workload.isPresent()) {
      throw new ToolError(
          Code.BUSY,
          "trying the providers would disturb the timing of '%s': call again when it is optimized"
              .formatted(workload.get()));
    }
    JsonNode machine = probe.get();
    // An interrupt makes every provider look broken.
    if (Thread.currentThread().isInterrupted()) {
      throw cancelled();
    }
    return machine;
  }

  private void lock() {
    try {
      probing.lockInterruptibly();
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw cancelled();
    }
  }

  private static ToolError cancelled() {
    return new ToolError(Code.CANCELLED, "the call was cancelled");
  }
}
