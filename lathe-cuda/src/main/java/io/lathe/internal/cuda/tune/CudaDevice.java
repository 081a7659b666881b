package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.TargetDevice;
import io.lathe.internal.kernel.device.WholePlans;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;

/** The GPU, as the tuner sees it. */
public record CudaDevice(Backend backend) implements TargetDevice {
  @Override
  public Catalog catalog() {
    return backend.catalog();
  }

  @Override
  public TaskBench bench() {
    return new CudaBench(backend);
  }

  @Override
  public WholePlans<?> wholePlans(Schedule schedule) {
    return new Arrangements(backend, schedule);
  }

  @Override
  public boolean libraryAccepts(Task task) {
    try (Modules modules = backend.newModules();
        Implementation first =
            Implementation.preferred(task.operation(), backend.catalog(), modules)) {
      return first.launches().stream().anyMatch(LibraryCall.class::isInstance);
    }
  }

  @Override
  public RuntimeException failure(String message) {
    return new CudaException(message);
  }
}
