package io.lathe.internal.machine;

import org.jspecify.annotations.Nullable;

/** The meters of a whole GPU, which count the work of every process on it. */
public interface GpuSensor {
  /**
   * A figure is null if the GPU does not give it.
   *
   * @param utilisation the share of the last 1/6 to 1 second in which a kernel ran
   * @param watts on most GPUs, the mean of the last second
   * @param joules the energy since the driver was loaded
   */
  record Reading(
      @Nullable Double utilisation,
      @Nullable Double watts,
      @Nullable Double joules,
      @Nullable Long usedBytes) {}

  Reading read();
}
