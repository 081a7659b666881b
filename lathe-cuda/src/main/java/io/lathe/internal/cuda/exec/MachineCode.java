package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.cuda.library.CodeCache;
import io.lathe.internal.kernel.lower.Digest;
import io.lathe.internal.kernel.template.Target;
import java.util.Map;
import java.util.function.Supplier;

/** Compiled code: from a bundle if it has it, and otherwise from a cache of the process. */
public final class MachineCode implements CodeCache {
  private static final long MAX_REMEMBERED_BYTES = 64 << 20;
  private static final String HEADERS = Digest.of(Sources.headers().toString());
  private static final SharedCache<String, byte[]> COMPILED =
      new SharedCache<>(MAX_REMEMBERED_BYTES, code -> code.length, _ -> {});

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
    return known != null ? known : COMPILED.use(key, compile, code -> code);
  }
}
