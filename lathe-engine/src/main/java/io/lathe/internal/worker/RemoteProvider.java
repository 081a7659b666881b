package io.lathe.internal.worker;

import io.lathe.error.LatheException;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import org.jspecify.annotations.Nullable;

/** Stands for a provider in a worker. If none can be started, it says so and works in process. */
final class RemoteProvider extends Proxy {
  private static final Duration START_LIMIT = Duration.ofMinutes(1);

  /** Even a slow disk, and a runtime that reads the weights several times, do better. */
  private static final long BYTES_PER_SECOND = 10 << 20;

  private final Workers workers;
  private final Class<?> type;
  private volatile String whyLocal = "";
  private @Nullable CompletableFuture<Optional<Worker>> checked;

  RemoteProvider(Workers workers, Class<?> type, Provider local, Map<String, String> options) {
    super(local, options);
    this.workers = workers;
    this.type = type;
  }

  @Override
  public void checkAvailable() {
    workers.startAll(device());
    if (worker().isEmpty()) {
      local.checkAvailable();
    }
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    Optional<Worker> found = worker();
    if (found.isEmpty()) {
      return local.profile(model, inputs, progress);
    }
    Worker worker = found.get();
    workers.silenceAllBut(worker);
    try {
      WorkerRequest request = new WorkerRequest.TakeProfile(model, inputs);
      return worker
          .ask(request, Reply.Profiled.class, "profiling", limit(model), progress)
          .profile();
    } catch (LatheException e) {
      // The failure may have poisoned the process, and the build deserves a sound one.
      worker.kill();
      checked = null;
      throw e;
    }
  }

  @Override
  public Candidate build(BuildRequest request) {
    Optional<Worker> found = worker();
    if (found.isEmpty()) {
      return new LocalProvider(local, options, whyLocal).build(request);
    }
    Supervisor supervisor = new Supervisor(request, found.get().keepsake());
    while (true) {
      try {
        return build(request, found.get(), supervisor);
      } catch (RuntimeException e) {
        if (!supervisor.recovers(e)) {
          throw e;
        }
        found = Optional.of(worker().orElseThrow(() -> e));
      }
    }
  }

  private Candidate build(BuildRequest request, Worker worker, Supervisor supervisor) {
    checked = null;
    workers.silenceAllBut(worker);
    Duration loading = limit(request.original()).plus(local.compileTime());
    try {
      Duration limit = loading.plus(request.budget());
      Reply.Built built =
          supervisor.build(
              worker,
              build -> worker.ask(build, Reply.Built.class, "building", limit, request.progress()));
      RemotePlan plan = new RemotePlan(name(), workers, worker, built, request.progress());
      return new RemoteCandidate(
          this,
          plan,
          describe(built.configuration(), "worker"),
          built.placements(),
          loading,
          request.progress());
    } catch (RuntimeException e) {
      worker.kill();
      throw e;
    }
  }

  Plan openInNewWorker(Path folder, Duration limit) {
    Worker worker = start().orElseThrow(() -> new LatheException(whyLocal));
    try {
      WorkerRequest open = new WorkerRequest.Open(folder.toAbsolutePath().toString());
      Reply.Built opened =
          worker.ask(open, Reply.Built.class, "opening what it saved", limit, Progress.NONE);
      return new RemotePlan(name(), workers, worker, opened, Progress.NONE);
    } catch (RuntimeException e) {
      worker.kill();
      throw e;
    }
  }

  private Duration limit(Model model) {
    return workers.timeout().plusSeconds(model.onnx().graph().weightBytes() / BYTES_PER_SECOND);
  }

  /** Returns a worker in which the provider is available, or nothing if there can be no worker. */
  private Optional<Worker> worker() {
    try {
      return checking().join();
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  void startChecking() {
    var _ = checking();
  }

  void awaitCheck() {
    if (checked != null) {
      checked.exceptionally(_ -> Optional.empty()).join();
    }
  }

  private CompletableFuture<Optional<Worker>> checking() {
    if (checked == null) {
      checked =
          CompletableFuture.supplyAsync(
              this::startAndCheck, work -> Thread.ofPlatform().name("lathe-starter").start(work));
    }
    return checked;
  }

  private Optional<Worker> startAndCheck() {
    local.checkInstalled();
    Optional<Worker> started = start();
    try {
      started.ifPresent(
          worker ->
              worker.ask(
                  new WorkerRequest.Check(),
                  Reply.Done.class,
                  "loading its libraries",
                  Collections.max(List.of(START_LIMIT, workers.timeout())),
                  Progress.NONE));
      return started;
    } catch (RuntimeException e) {
      started.ifPresent(Worker::kill);
      throw e;
    }
  }

  private Optional<Worker> start() {
    Worker worker = null;
    try {
      worker = workers.start(name(), type);
      WorkerRequest adopt =
          new WorkerRequest.Adopt(type.getName(), options, JavaCommand.properties());
      String name = worker.ask(adopt, String.class, "starting", START_LIMIT, Progress.NONE);
      if (!name.equals(name())) {
        throw new IOException("a new instance of its class is named " + name);
      }
      return Optional.of(worker);
    } catch (IOException | LatheException | UnsupportedOperationException e) {
      if (worker != null) {
        worker.kill();
      }
      whyLocal = "no worker can start, as " + e.getMessage();
      return Optional.empty();
    }
  }
}
