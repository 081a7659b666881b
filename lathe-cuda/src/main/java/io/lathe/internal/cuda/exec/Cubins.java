package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.cuda.kernel.Target;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;

/** Machine code by source: from a bundle if it has it, else compiled once for the process. */
public final class Cubins {
  private static final int MAX_REMEMBERED = 2048;
  private static final String HEADERS = Digest.of(Sources.headers().toString());
  private static final SequencedMap<String, CompletableFuture<byte[]>> COMPILED =
      new LinkedHashMap<>(16, 0.75f, true);

  private final Target target;
  private final Map<String, byte[]> stored;

  /** {@code stored} is by {@link #key}, so code made from another source is never picked up. */
  public Cubins(Target target, Map<String, byte[]> stored) {
    this.target = target;
    this.stored = Map.copyOf(stored);
  }

  String key(String source) {
    return Digest.of(target.architecture() + HEADERS + source);
  }

  public byte[] get(String source) {
    String key = key(source);
    byte[] known = stored.get(key);
    if (known != null) {
      return known;
    }
    CompletableFuture<byte[]> mine = new CompletableFuture<>();
    CompletableFuture<byte[]> other;
    synchronized (COMPILED) {
      other = COMPILED.putIfAbsent(key, mine);
      if (COMPILED.size() > MAX_REMEMBERED) {
        COMPILED.pollFirstEntry();
      }
    }
    if (other != null) {
      return Workers.join(other);
    }
    // Run here; the future hands the code, or the failure, to all who ask for the same source.
    return Workers.join(
        mine.completeAsync(
            () -> Nvrtc.get().compile(source, Sources.headers(), target.architecture()),
            Runnable::run));
  }
}
