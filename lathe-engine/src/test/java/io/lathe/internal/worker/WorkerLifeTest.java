package io.lathe.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.LatheException;
import io.lathe.internal.measure.Meter;
import io.lathe.plan.Candidate;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Workers that hang or spin, and parents that die. */
@Timeout(300)
class WorkerLifeTest {
  private static final Duration AMPLE = Duration.ofMinutes(2);
  private static final Meter.Block BLOCK = new Meter.Block(0, 20);

  @TempDir Path folder;

  /** A program with one worker that is stopped for spinning, and one that hangs. */
  public static final class Parent {
    public static void main(String[] args) {
      try (Workers workers = new Workers(AMPLE, _ -> false)) {
        build(workers, Map.of("build", "spin"), AMPLE);
        build(workers, Map.of("build", "hang", "marker", args[0]), AMPLE);
      }
    }
  }

  @Test
  void aHangAtAnyMomentEndsTheWorkerAndSaysWhen() throws Exception {
    List<Callable<Object>> hangs =
        List.of(
            hang("build", "building", _ -> {}),
            hang("first", "making its first call", built -> meter(built).first(Faulty.SAMPLE)),
            hang("timing", "being timed", built -> meter(built).time(Faulty.SAMPLE, BLOCK)),
            () -> {
              List<String> notices = new ArrayList<>();
              try (Workers workers = new Workers(Duration.ofSeconds(1), _ -> false)) {
                Candidate loser =
                    Requests.build(
                        workers, new Faulty(), Map.of("close", "hang"), AMPLE, into(notices));
                loser.plan().close();
                assertThat(process(loser)).isEmpty();
              }
              return assertThat(notices.getLast()).contains("did not close", "hung while closing");
            });
    try (ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor()) {
      for (Future<Object> hang : threads.invokeAll(hangs)) {
        hang.get();
      }
    }
  }

  private static Callable<Object> hang(String moment, String doing, Consumer<Candidate> use) {
    return () -> {
      try (Workers workers = new Workers(Duration.ofSeconds(1), _ -> false)) {
        Duration budget = moment.equals("build") ? Duration.ZERO : AMPLE;
        return assertThatThrownBy(() -> use.accept(build(workers, Map.of(moment, "hang"), budget)))
            .isInstanceOf(LatheException.class)
            .hasMessageContainingAll("it hung while " + doing, "after 1 s", "--timeout");
      }
    };
  }

  @Test
  void aWorkerThatSpinsIsStoppedWhileAnotherIsTimedAndThenWorksOn() throws IOException {
    assumeTrue(Files.isDirectory(Path.of("/proc/self")));
    try (Workers workers = new Workers(AMPLE, _ -> false)) {
      RemoteCandidate spinner = build(workers, Map.of("build", "spin", "open", "segfault"), AMPLE);
      meter(build(workers, Map.of(), AMPLE)).time(Faulty.SAMPLE, BLOCK);
      assertThat(Files.readString(Path.of("/proc", spinner.configuration().get("pid"), "status")))
          .containsPattern("State:\\s+T");
      assertThat(meter(spinner).time(Faulty.SAMPLE, BLOCK)).hasSize(BLOCK.calls());

      // Were this not tried in the worker first, it would end the tests.
      assertThatThrownBy(spinner::bringHome)
          .hasMessageContaining("crashed while opening what it saved");
    }
  }

  @ParameterizedTest(name = "forcibly: {0}")
  @ValueSource(booleans = {true, false})
  void nothingOutlivesAParentThatIsKilled(boolean forcibly) throws Exception {
    assumeTrue(Files.isDirectory(Path.of("/proc/self")));
    Path temporary =
        Files.createDirectory(folder.resolve("tmp " + "long".repeat(forcibly ? 0 : 25)));
    Path abandoned = Files.createDirectory(temporary.resolve("lathe-work-0-0"));
    Files.createFile(abandoned.resolve("lock"));
    Path marker = folder.resolve("hanging");
    Process parent =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:TieredStopAtLevel=1",
                "-XX:-UsePerfData",
                "-Djava.io.tmpdir=" + temporary,
                "-cp",
                System.getProperty("java.class.path"),
                Parent.class.getName(),
                marker.toString())
            .start();
    try {
      while (!Files.exists(marker)) {
        assertThat(parent.isAlive()).isTrue();
        Thread.sleep(20);
      }
      List<ProcessHandle> children = parent.descendants().toList();
      assertThat(children).as("two workers and the janitor").hasSize(3);
      assertThat(abandoned).doesNotExist();
      assertThat(temporary).isNotEmptyDirectory();
      var _ = forcibly ? parent.toHandle().destroyForcibly() : parent.toHandle().destroy();
      while (children.stream().anyMatch(WorkerLifeTest::isRunning)) {
        Thread.sleep(20);
      }
      assertThat(temporary).isEmptyDirectory();
    } finally {
      parent.destroyForcibly();
    }
  }

  /** A container's first process may never reap the dead. */
  private static boolean isRunning(ProcessHandle process) {
    try {
      return !Files.readString(Path.of("/proc/" + process.pid() + "/stat")).contains(") Z");
    } catch (IOException _) {
      return false;
    }
  }

  @Test
  void aProviderWhoseClassesNoWorkerCanLoadRunsInProcess() {
    ClassLoader inMemory = new ClassLoader(getClass().getClassLoader()) {};
    Class<?> type =
        Proxy.newProxyInstance(inMemory, new Class<?>[] {Runnable.class}, (_, _, _) -> null)
            .getClass();
    List<String> notices = new ArrayList<>();
    try (Workers workers = new Workers(AMPLE, _ -> false)) {
      Candidate built =
          workers.isolate(type, new Faulty(), Map.of()).build(Requests.of(AMPLE, into(notices)));
      assertThat(process(built)).contains(ProcessHandle.current());
      assertThat(built.configuration()).containsEntry("process", "caller");
    }
    assertThat(notices.getFirst())
        .contains("runs in the caller's process", "its classes come from");
  }

  private static RemoteCandidate build(
      Workers workers, Map<String, String> script, Duration budget) {
    return Requests.build(workers, new Faulty(), script, budget, Progress.NONE);
  }

  private static Meter meter(Candidate candidate) {
    return (Meter) candidate.plan();
  }

  private static Optional<ProcessHandle> process(Candidate candidate) {
    return ProcessHandle.of(Long.parseLong(candidate.configuration().get("pid")));
  }

  private static Progress into(List<String> notices) {
    return new Progress() {
      @Override
      public void notice(String message) {
        notices.add(message);
      }
    };
  }
}
