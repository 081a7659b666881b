package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.Nvrtc;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.cuda.library.CodeCache;
import io.lathe.internal.kernel.lower.Digest;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.util.SharedCache;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;

/** Compiled code: from a bundle if it has it, and otherwise from a cache of the process. */
public final class MachineCode implements CodeCache {
  private static final long MAX_REMEMBERED_BYTES = 64 << 20;
  private static final String HEADERS = Digest.of(Sources.headers().toString());
  private static final SharedCache<String, byte[]> COMPILED = newCache();

  private final Target target;
  private final Map<String, byte[]> stored;
  private final Function<String, byte[]> compiler;
  private final SharedCache<String, byte[]> compiled;

  /** {@code stored} is by {@link #key}, so code made from anything else is never picked up. */
  public MachineCode(Target target, Map<String, byte[]> stored) {
    this(
        target,
        stored,
        source -> Nvrtc.get().compile(source, Sources.headers(), target.architecture()),
        COMPILED);
  }

  /** Compiles our kernels in another way than for the target itself, and so shares no code. */
  public MachineCode(Target target, Map<String, byte[]> stored, Function<String, byte[]> compiler) {
    this(target, stored, compiler, newCache());
  }

  private MachineCode(
      Target target,
      Map<String, byte[]> stored,
      Function<String, byte[]> compiler,
      SharedCache<String, byte[]> compiled) {
    this.target = target;
    this.stored = new ConcurrentHashMap<>(stored);
    this.compiler = compiler;
    this.compiled = compiled;
  }

  private static SharedCache<String, byte[]> newCache() {
    return new SharedCache<>(MAX_REMEMBERED_BYTES, code -> code.length, _ -> {});
  }

  String key(String recipe) {
    return Digest.of(target + HEADERS + recipe);
  }

  /** Returns the cubin of one of our kernels, whose recipe is its source. */
  public byte[] get(String source) {
    return get(source, () -> compiler.apply(source));
  }

  @Override
  public byte[] get(String recipe, Supplier<byte[]> compile) {
    String key = key(recipe);
    byte[] known = stored.get(key);
    return known != null ? known : compiled.use(key, compile, code -> code);
  }

  <T> T load(String source, Function<byte[], T> loader) {
    return load(source, () -> compiler.apply(source), loader);
  }

  /** Stored code that this machine's driver or libraries refuse is dropped, and compiled here. */
  @Override
  public <T> T load(String recipe, Supplier<byte[]> compile, Function<byte[], T> loader) {
    String key = key(recipe);
    byte[] known = stored.get(key);
    if (known != null) {
      try {
        return loader.apply(known);
      } catch (CudaException e) {
        if (e.isOutOfMemory()) {
          throw e;
        }
        stored.remove(key);
      }
    }
    return loader.apply(compiled.use(key, compile, code -> code));
  }
}
