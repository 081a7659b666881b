package io.lathe.internal.cuda.exec;

import io.lathe.tensor.Shape;
import java.lang.System.Logger.Level;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** Has programs made, one at a time and beside the calls, for the shapes that keep coming back. */
final class BackgroundPrograms implements AutoCloseable {
  /** With more shapes in use than a plan keeps programs, each would be dropped before it paid. */
  private static final int REMEMBERED = CudaPlan.MAX_PROGRAMS;

  private static final int WANTED_AT = 3;
  private static final long STACK_BYTES = 16 << 20;

  private final Consumer<Map<String, Shape>> prepare;
  private final SequencedMap<Map<String, Shape>, Integer> counts =
      new LinkedHashMap<>(16, 0.75f, true);
  private CompletableFuture<Void> building = CompletableFuture.completedFuture(null);

  BackgroundPrograms(Consumer<Map<String, Shape>> prepare) {
    this.prepare = prepare;
  }

  /** Notes a call that had no program of its own. */
  synchronized void seen(Map<String, Shape> shapes) {
    int count = counts.merge(Map.copyOf(shapes), 1, Integer::sum);
    if (counts.size() > REMEMBERED) {
      counts.pollFirstEntry();
    }
    if (count >= WANTED_AT && building.isDone()) {
      // A shape whose program cannot be made is not tried again for as long as it is remembered.
      counts.put(shapes, Integer.MIN_VALUE);
      building =
          CompletableFuture.runAsync(
                  () -> prepare.accept(shapes),
                  Thread.ofPlatform().name("lathe-specialize").stackSize(STACK_BYTES)::start)
              .exceptionally(
                  failure -> {
                    System.getLogger(BackgroundPrograms.class.getName())
                        .log(Level.WARNING, "no program could be made for " + shapes, failure);
                    return null;
                  });
    }
  }

  /** Waits for the program that is being made. */
  @Override
  public synchronized void close() {
    building.join();
  }
}
