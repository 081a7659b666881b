package io.lathe.internal.machine;

import io.lathe.error.UnavailableException;
import java.util.List;
import java.util.ServiceLoader;

/** The GPUs, their driver and libraries. The CUDA back end registers one with ServiceLoader. */
public interface GpuStack {
  /** Describes each GPU, the driver and each library. What is missing is a finding too. */
  List<Finding> survey();

  /**
   * Returns the meters of the GPU on which plans run.
   *
   * @throws UnavailableException naming what is missing
   */
  GpuSensor sensor();

  /**
   * Returns the one on the class path.
   *
   * @throws UnavailableException if there is none
   */
  static GpuStack installed() {
    return ServiceLoader.load(GpuStack.class)
        .findFirst()
        .orElseThrow(() -> new UnavailableException("lathe-cuda is not on the class path"));
  }
}
