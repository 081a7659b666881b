package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.template.Template;
import java.util.List;
import java.util.Map;

/** A GPU, with the ways in which one style of plan may use it. */
public record Backend(Gpu gpu, Catalog catalog, MachineCode code) {
  /** Returns the back end on this machine's GPU, with our own kernels alone. */
  public static Backend of(Style style, Map<String, byte[]> storedCode) {
    return of(style, storedCode, List.of());
  }

  /** Returns the back end with machine code that a bundle brought, and a user's templates. */
  public static Backend of(Style style, Map<String, byte[]> storedCode, List<Template> templates) {
    Gpu gpu = Gpu.get();
    Target target = new Target(gpu.capability(), gpu.multiprocessors(), gpu.sharedBytesPerBlock());
    MachineCode code = new MachineCode(target, storedCode);
    return new Backend(gpu, CudaFamilies.catalog(style, target, code, templates), code);
  }

  public Backend with(Catalog other) {
    return new Backend(gpu, other, code);
  }

  public Modules newModules() {
    return new Modules(gpu, code);
  }

  /** Whether our kernels are launched so that each may start while the one before still runs. */
  public boolean launchesEarly() {
    return catalog.style().fuses() && catalog.target().capability() >= 90 && gpu.overlapsKernels();
  }
}
