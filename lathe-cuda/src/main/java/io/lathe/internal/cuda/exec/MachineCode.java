package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.cuda.kernel.Target;
import io.lathe.internal.cuda.library.CodeCache;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Compiled code: from a bundle if it has it, and otherwise compiled once for the process. */
public final class MachineCode implements CodeCache {
  private static final int MAX_REMEMBERED = 2048;
  private static final String HEADERS = Digest.of(Sources.headers().toString());
  private static final SequencedMap<String, CompletableFuture<byte[]>> COMPILED =
      new LinkedHashMap<>(16, 0.75f, true);

  private final Target target;
  private final Map<String, byte[]> stored;

  /** {@code stored} is by {@link #key}, so code made from anything else is never picked up. */
  public MachineCode(Target target, Map<String, byte[]> stored) {
    this.target = target;
    this.stored = Map.copyOf(stored);
  }

  String key(String recipe) {
    return Digest.of(target + HEADERS + recipe);
  }

  /** Returns the cubin of one of our kernels, whose recipe is its source. */
  public byte[] get(String source) {
    return get(source, () -> Nvrtc.get().compile(source, Sources.headers(), target.architecture()));
  }

  @Override
  public byte[] get(String recipe, Supplier<byte[]> compile) {
    String key = key(recipe);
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
    // This thread compiles; the future hands the code, or the failure, to all who ask for the same.
    return Workers.join(other != null ? other : mine.completeAsync(compile, Runnable::run));
  }
}
