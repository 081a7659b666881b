package io.lathe.internal.kernel.workshop;

import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.plan.Device;
import java.util.List;
import java.util.Optional;
import java.util.ServiceLoader;

/** Finds the workshops, and says what can be known of a task without its device. */
public final class Workshops {
  private static final Target H100 = new Target(90, 132, 227 << 10);

  private Workshops() {}

  public static Optional<Workshop> on(Device device) {
    return ServiceLoader.load(Workshop.class, Workshop.class.getClassLoader()).stream()
        .map(ServiceLoader.Provider::get)
        .filter(workshop -> workshop.device() == device)
        .findFirst();
  }

  /** Returns a device's name after "the". */
  public static String noun(Device device) {
    return device == Device.CUDA ? "GPU" : "CPU";
  }

  /** Returns a stand-in for a device that this process has not opened. */
  public static Target typical(Device device) {
    return device == Device.CUDA
        ? H100
        : new Target(0, Runtime.getRuntime().availableProcessors(), 0);
  }

  /** Returns the ways in which templates see an operation, the most specific first. */
  public static List<Match> matches(Operation operation) {
    return operation.matches(H100);
  }
}
