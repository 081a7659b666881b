package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.kernel.Target;
import io.lathe.internal.cuda.lower.Style;
import java.util.Map;

/** A GPU, with the ways in which one style of plan may use it. */
public record Backend(Gpu gpu, Catalog catalog, Cubins cubins) {
  /** Returns the back end on this machine's GPU, with machine code that a bundle brought. */
  public static Backend of(Style style, Map<String, byte[]> storedCubins) {
    Gpu gpu = Gpu.get();
    Target target = new Target(gpu.capability(), gpu.multiprocessors(), gpu.sharedBytesPerBlock());
    return new Backend(gpu, new Catalog(style, target), new Cubins(target, storedCubins));
  }

  public Modules newModules() {
    return new Modules(gpu, cubins);
  }

  /** Whether our kernels are launched so that each may start while the one before still runs. */
  public boolean launchesEarly() {
    return catalog.style().fuses() && gpu.overlapsKernels();
  }
}
