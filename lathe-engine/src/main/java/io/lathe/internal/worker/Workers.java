package io.lathe.internal.worker;

import io.lathe.plan.Device;
import io.lathe.plan.Provider;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The worker processes of one run of the optimizer, one for each provider. Closing this ends them
 * all, and removes their files.
 */
public final class Workers implements AutoCloseable {
  private final Duration timeout;
  private final Predicate<Provider> expected;
  private final List<RemoteProvider> providers = new ArrayList<>();
  private final List<Worker> started = new ArrayList<>();
  private @Nullable Shared shared;

  private record Shared(Workspace workspace, SharedWeights weights) {}

  /**
   * Starts no process yet.
   *
   * @param timeout how long a worker may go without progress
   * @param expected the providers that will compete if their device does, and so start together
   */
  public Workers(Duration timeout, Predicate<Provider> expected) {
    this.timeout = timeout;
    this.expected = expected;
  }

  /**
   * Returns a provider that does this one's work in a worker. It is made there anew by the public
   * constructor of {@code type}, and then given the options.
   */
  Provider isolate(Class<?> type, Provider provider, Map<String, String> options) {
    providers.add(new RemoteProvider(this, type, provider, options));
    return providers.getLast();
  }

  Duration timeout() {
    return timeout;
  }

  /** Loading libraries takes each worker a second or two, during which nothing is timed. */
  void startAll(Device device) {
    providers.stream()
        .filter(provider -> provider.device() == device && expected.test(provider))
        .forEach(RemoteProvider::startChecking);
  }

  Worker start(String name, Class<?> type) throws IOException {
    Shared files = shared();
    Worker worker = new Worker(name, type, files.workspace(), files.weights());
    synchronized (this) {
      started.add(worker);
    }
    return worker;
  }

  private synchronized Shared shared() throws IOException {
    if (shared == null) {
      Workspace workspace = new Workspace();
      shared = new Shared(workspace, new SharedWeights(workspace.folder().resolve("weights")));
    }
    return shared;
  }

  /** Leaves the machine to one worker. */
  void silenceAllBut(Worker timed) {
    providers.forEach(RemoteProvider::awaitCheck);
    all().stream().filter(worker -> !worker.equals(timed)).forEach(Worker::settle);
  }

  private synchronized List<Worker> all() {
    return List.copyOf(started);
  }

  @Override
  public void close() {
    providers.forEach(RemoteProvider::awaitCheck);
    all().forEach(Worker::kill);
    synchronized (this) {
      if (shared != null) {
        shared.workspace().close();
      }
    }
  }
}
