package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.kernel.template.TemplateLaunch;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;

/** Kernels that are loaded on the GPU and unloaded together. Safe from many threads. */
public final class Modules implements AutoCloseable {
  private final Gpu gpu;
  private final MachineCode code;
  private final Map<String, CudaFunction> loaded = new ConcurrentHashMap<>();
  private final AtomicInteger owners = new AtomicInteger(1);

  public Modules(Gpu gpu, MachineCode code) {
    this.gpu = gpu;
    this.code = code;
  }

  /** Returns these for one more owner. They are unloaded when all owners have closed them. */
  Modules share() {
    owners.incrementAndGet();
    return this;
  }

  CudaFunction load(TemplateLaunch kernel) {
    return load(kernel.name(), kernel.source(), kernel.sharedBytes());
  }

  public CudaFunction load(String name, String source, int sharedBytes) {
    CudaFunction known = loaded.get(source);
    if (known != null) {
      return known;
    }
    // Compiling inside computeIfAbsent would block unrelated keys for as long as it takes.
    return code.load(
        source,
        cubin ->
            loaded.computeIfAbsent(source, _ -> new CudaFunction(gpu, cubin, name, sharedBytes)));
  }

  @Override
  public void close() {
    if (owners.decrementAndGet() <= 0) {
      loaded.values().forEach(CudaFunction::close);
      loaded.clear();
    }
  }
}
