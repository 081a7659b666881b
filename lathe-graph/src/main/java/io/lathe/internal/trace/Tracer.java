package io.lathe.internal.trace;

import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.ServiceLoader;

/** Records what a saved plan does in a call. Found with {@link java.util.ServiceLoader}. */
public interface Tracer {
  /**
   * The call to record.
   *
   * @param time about how long to go on calling
   */
  record Request(Map<String, Tensor> inputs, Duration time, Progress progress) {}

  /** Whether this understands the plans of a provider. */
  boolean traces(Provider provider);

  /**
   * Opens what the provider saved in a folder, and records calls to it.
   *
   * @param trusted whether a user's kernels may run
   */
  Recording record(Provider provider, Path folder, boolean trusted, Request request)
      throws IOException;

  static Optional<Tracer> of(Provider provider) {
    return ServiceLoader.load(Tracer.class, Tracer.class.getClassLoader()).stream()
        .map(ServiceLoader.Provider::get)
        .filter(tracer -> tracer.traces(provider))
        .findFirst();
  }
}
