package io.lathe.internal.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.LatheException;
import io.lathe.internal.util.Folders;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.Channel;
import java.nio.channels.Channels;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One worker process, from its parent's side. One thread asks at a time; any may kill it. */
final class Worker {
  private static final Duration START_LIMIT = Duration.ofMinutes(1);

  /** ONNX Runtime's threads spin for about 50 ms after a call, and OpenMP's for 200. */
  private static final Duration SPIN_LIMIT = Duration.ofSeconds(1);

  /** Systems allow 104 to 108. */
  private static final int MAX_SOCKET_PATH = 100;

  private final Workspace workspace;
  private final Path folder;
  private final Process process;
  private final WorkerOutput output;
  private final SocketChannel socket;
  private final MessageEncoder requests;
  private final MessageDecoder replies;
  private volatile boolean overdue;
  private @Nullable String death;
  private boolean settled;
  private boolean restless;
  private boolean suspended;
  private boolean stopShows = true;

  /**
   * Starts a worker, and waits for it to connect.
   *
   * @throws IOException saying why it cannot start
   */
  Worker(String name, Class<?> provider, Workspace workspace, MessageEncoder.Sharing weights)
      throws IOException {
    this.workspace = workspace;
    folder = Files.createTempDirectory(workspace.folder(), "w");
    try (ServerSocketChannel server = ServerSocketChannel.open(StandardProtocolFamily.UNIX)) {
      Path wanted = folder.resolve("s");
      boolean fits = wanted.toString().getBytes(UTF_8).length <= MAX_SOCKET_PATH;
      server.bind(fits ? UnixDomainSocketAddress.of(wanted) : null);
      Path path = ((UnixDomainSocketAddress) server.getLocalAddress()).getPath();
      try {
        process = JavaCommand.of(provider, folder, path).start();
        output = new WorkerOutput(name, process);
        socket = accept(server, process, output);
      } finally {
        Files.deleteIfExists(path);
      }
    }
    requests = new MessageEncoder(Channels.newOutputStream(socket), weights);
    replies = new MessageDecoder(Channels.newInputStream(socket));
  }

  private static SocketChannel accept(
      ServerSocketChannel server, Process process, WorkerOutput output) throws IOException {
    var _ =
        process
            .onExit()
            .orTimeout(START_LIMIT.toSeconds(), TimeUnit.SECONDS)
            .whenComplete((_, _) -> close(server));
    try {
      return server.accept();
    } catch (IOException e) {
      process.toHandle().destroyForcibly();
      List<String> printed = output.lastLines();
      throw new IOException(
          "its JVM did not start" + (printed.isEmpty() ? "" : ": " + printed.getFirst()), e);
    }
  }

  /**
   * Returns the answer to a request.
   *
   * @param doing what the worker is doing meanwhile, to follow "while"
   * @param limit how long it may go without an answer or a step that it has not reported before
   * @throws LatheException with what the provider threw, or with how its process died or hung
   */
  <T> T ask(
      WorkerRequest request, Class<T> answer, String doing, Duration limit, Progress progress) {
    if (death != null) {
      throw new LatheException(death);
    }
    resume();
    settled = false;
    Set<Reply.Step> steps = new HashSet<>();
    CompletableFuture<?> alarm = alarm(limit);
    try {
      requests.send(request);
      while (true) {
        switch (replies.receive(Object.class)) {
          case Reply.Step step -> {
            if (step.done() <= step.total() && steps.add(step)) {
              alarm.cancel(false);
              alarm = alarm(limit);
            }
            progress.step(step.work(), step.done(), step.total());
          }
          case Reply.Notice(String message) -> progress.notice(message);
          case Reply.Failed failed -> throw failed.toException();
          case Object reply -> {
            return answer.cast(reply);
          }
        }
      }
    } catch (IOException e) {
      String cause = causeOfDeath(doing, limit);
      death = cause;
      kill();
      throw new LatheException(cause, e);
    } finally {
      alarm.cancel(false);
    }
  }

  private CompletableFuture<?> alarm(Duration limit) {
    CompletableFuture<Boolean> alarm = new CompletableFuture<>();
    var _ =
        alarm
            .completeOnTimeout(true, TimeUnit.MILLISECONDS.convert(limit), TimeUnit.MILLISECONDS)
            .thenRun(
                () -> {
                  overdue = true;
                  close(socket);
                });
    return alarm;
  }

  private String causeOfDeath(String doing, Duration limit) {
    if (overdue) {
      return ("it hung while %s, and was stopped after %s s without a sign of progress."
              + " If it is only slow, raise the limit (--timeout).")
          .formatted(doing, limit.toSeconds());
    }
    if (Thread.currentThread().isInterrupted()) {
      return "the optimizer was interrupted";
    }
    return awaitExit()
        ? PostMortem.of(
            doing, process.exitValue(), folder.resolve(JavaCommand.CRASH_LOG), output.lastLines())
        : "its process stopped answering while " + doing;
  }

  Duration cpuTime() {
    return process.info().totalCpuDuration().orElse(Duration.ZERO);
  }

  boolean isAlive() {
    return death == null && process.isAlive();
  }

  /** Makes sure that the worker uses no CPU until it is next asked, by force if need be. */
  void settle() {
    if (settled || !isAlive()) {
      return;
    }
    settled = true;
    restless = restless || !WorkerActivity.awaitIdle(process.toHandle(), SPIN_LIMIT);
    if (restless) {
      suspended = workspace.suspend(process.pid(), true);
      // Where even a stopped process looks busy, waiting at every turn would gain nothing.
      stopShows =
          suspended && stopShows && WorkerActivity.awaitIdle(process.toHandle(), SPIN_LIMIT);
    }
  }

  private void resume() {
    if (suspended) {
      suspended = false;
      workspace.suspend(process.pid(), false);
    }
  }

  /** Makes the request that is under way fail, as if the process had been killed. */
  void abort() {
    process.descendants().forEach(ProcessHandle::destroyForcibly);
    process.toHandle().destroyForcibly();
    close(socket);
  }

  /** Returns a path for a file that outlasts this worker, though not the run. */
  Path keepsake() {
    return workspace.folder().resolve(folder.getFileName() + ".journal");
  }

  /** Ends the process and all that it has started, and waits until its memory is free. */
  void kill() {
    resume();
    if (process.isAlive()) {
      List<ProcessHandle> descendants = process.descendants().toList();
      process.toHandle().destroyForcibly();
      descendants.forEach(ProcessHandle::destroyForcibly);
    }
    close(socket);
    awaitExit();
    process.destroyForcibly();
    Folders.delete(folder, _ -> true);
  }

  private boolean awaitExit() {
    try {
      return process.waitFor(Duration.ofSeconds(10));
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      return false;
    }
  }

  private static void close(Channel channel) {
    try {
      channel.close();
    } catch (IOException _) {
      // Whoever waits on it has been woken, which is all that this is for.
    }
  }
}
