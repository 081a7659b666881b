package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.kernel.Kernel;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** Kernels that are loaded on the GPU and unloaded together. Safe from many threads. */
public final class Modules implements AutoCloseable {
  private final Gpu gpu;
  private final Cubins cubins;
  private final Map<String, CudaFunction> loaded = new ConcurrentHashMap<>();

  public Modules(Gpu gpu, Cubins cubins) {
    this.gpu = gpu;
    this.cubins = cubins;
  }

  CudaFunction load(Kernel kernel) {
    return load(kernel.name(), kernel.source(), kernel.grid().sharedBytes());
  }

  public CudaFunction load(String name, String source, int sharedBytes) {
    CudaFunction known = loaded.get(source);
    if (known != null) {
      return known;
    }
    // Compiling inside computeIfAbsent would block unrelated keys for as long as it takes.
    byte[] cubin = cubins.get(source);
    return loaded.computeIfAbsent(source, _ -> new CudaFunction(gpu, cubin, name, sharedBytes));
  }

  /** Returns the machine code of all that is loaded, as {@link Cubins} takes it back. */
  SortedMap<String, byte[]> export() {
    SortedMap<String, byte[]> all = new TreeMap<>();
    loaded.keySet().forEach(source -> all.put(cubins.key(source), cubins.get(source)));
    return all;
  }

  @Override
  public void close() {
    loaded.values().forEach(CudaFunction::close);
    loaded.clear();
  }
}
