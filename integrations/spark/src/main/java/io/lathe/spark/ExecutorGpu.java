package io.lathe.spark;

import io.lathe.error.UnavailableException;
import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.ServiceConfigurationError;
import java.util.ServiceLoader;
import java.util.concurrent.ConcurrentHashMap;

/** Points Lathe at the GPU that Spark has assigned to a task. */
final class ExecutorGpu {
  static final String PROPERTY = "lathe.cuda.device";

  private static final Map<String, Boolean> ON_CPU = new ConcurrentHashMap<>();

  private ExecutorGpu() {}

  /**
   * Claims one of a task's GPUs for the whole process.
   *
   * @throws UnavailableException if the plan would run on a GPU that is not the task's
   */
  static void claim(List<String> assigned, String provider, Properties system) {
    if (assigned.isEmpty() || ON_CPU.computeIfAbsent(provider, ExecutorGpu::staysOnCpu)) {
      return;
    }
    system.putIfAbsent(PROPERTY, Collections.min(assigned));
    String claimed = system.getProperty(PROPERTY);
    if (!assigned.contains(claimed)) {
      throw new UnavailableException(
          ("Spark assigned the GPU %s to this task, but its executor already has %s=%s, and Lathe"
                  + " uses one GPU in a process: set spark.executor.resource.gpu.amount=1, and"
                  + " leave %s unset")
              .formatted(assigned, PROPERTY, claimed, PROPERTY));
    }
  }

  private static boolean staysOnCpu(String name) {
    // A routing bundle's device is that of its parts, which shows only once it is open.
    if (name.equals("routing")) {
      return false;
    }
    try {
      for (Provider provider : ServiceLoader.load(Provider.class)) {
        if (provider.name().equals(name)) {
          return provider.device() == Device.CPU;
        }
      }
    } catch (ServiceConfigurationError _) {
      // Opening the bundle reports this. Until then, it may need a GPU.
    }
    return false;
  }
}
