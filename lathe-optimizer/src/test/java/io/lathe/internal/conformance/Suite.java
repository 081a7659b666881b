package io.lathe.internal.conformance;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.plan.Provider;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;

/** Finds the conformance cases, and runs them on all cores. */
final class Suite {
  private static final String FOLDER = "LATHE_ONNX_CASES";
  private static final Duration DEADLINE = Duration.ofMinutes(4);

  private Suite() {}

  /** Returns the cases of the release that the exclusions and the documented counts are for. */
  static List<NodeCase> pinned() throws IOException {
    assumeTrue(variable(FOLDER).isPresent(), FOLDER + " is not set: run scripts/conformance");
    return read(Path.of(variable(FOLDER).orElseThrow()));
  }

  /** Returns the pinned cases if they are installed, or else those of the Python at hand. */
  static List<NodeCase> any(Path scratch) throws IOException, InterruptedException {
    return variable(FOLDER).isPresent() ? pinned() : generated(scratch);
  }

  static List<NodeCase> generated(Path scratch) throws IOException, InterruptedException {
    Path cases = scratch.resolve("cases");
    Path script = Files.writeString(scratch.resolve("write_cases.py"), resource("write_cases.py"));
    Process python =
        new ProcessBuilder(
                variable("LATHE_PYTHON").orElse("python3"), script.toString(), cases.toString())
            .redirectErrorStream(true)
            .start();
    String output = new String(python.getInputStream().readAllBytes(), UTF_8);
    assumeTrue(!output.contains("No module named 'onnx'"), "Python lacks the package onnx");
    assertThat(python.waitFor()).as(output).isZero();
    return read(cases);
  }

  private static List<NodeCase> read(Path root) throws IOException {
    List<NodeCase> cases = new ArrayList<>();
    try (Stream<Path> folders = Files.list(root)) {
      for (Path folder : folders.filter(Files::isDirectory).sorted().toList()) {
        cases.add(NodeCase.read(folder));
      }
    }
    assertThat(cases).as("the cases in %s", root).isNotEmpty();
    return cases;
  }

  /** Runs each case as it is given and with constant operands, and prints the report. */
  static List<CaseResult> run(List<NodeCase> given, Provider provider, Path scratch)
      throws InterruptedException {
    List<NodeCase> cases =
        given.stream()
            .flatMap(test -> Stream.concat(Stream.of(test), test.withConstantOperands().stream()))
            .toList();
    int threads =
        variable("LATHE_CASE_THREADS")
            .map(Integer::valueOf)
            .orElse(Runtime.getRuntime().availableProcessors());
    // A call that hangs in native code cannot be stopped, and must not keep the report back.
    ExecutorService pool =
        Executors.newFixedThreadPool(threads, Thread.ofPlatform().daemon().factory());
    Set<String> started = ConcurrentHashMap.newKeySet();
    List<Callable<CaseResult>> tasks = new ArrayList<>();
    for (NodeCase test : cases) {
      tasks.add(
          () -> {
            started.add(test.name());
            return ConformanceRun.run(test, provider, scratch);
          });
    }
    long start = System.nanoTime();
    List<Future<CaseResult>> futures =
        pool.invokeAll(tasks, DEADLINE.toSeconds(), TimeUnit.SECONDS);
    pool.shutdown();
    List<CaseResult> verdicts = new ArrayList<>();
    for (int i = 0; i < cases.size(); i++) {
      Future<CaseResult> future = futures.get(i);
      NodeCase test = cases.get(i);
      String late = started.contains(test.name()) ? "was running at the deadline" : "never started";
      verdicts.add(
          switch (future.state()) {
            case SUCCESS -> future.resultNow();
            case FAILED ->
                new CaseResult(test, CaseResult.Kind.FAILED, future.exceptionNow().toString());
            default -> new CaseResult(test, CaseResult.Kind.FAILED, late);
          });
    }
    long seconds = TimeUnit.NANOSECONDS.toSeconds(System.nanoTime() - start);
    System.out.print(CaseResult.report("%s in %s s".formatted(provider.name(), seconds), verdicts));
    return verdicts;
  }

  static String resource(String name) throws IOException {
    try (InputStream in = Suite.class.getResourceAsStream(name)) {
      return new String(in.readAllBytes(), UTF_8);
    }
  }

  static Optional<String> variable(String name) {
    return Optional.ofNullable(System.getenv(name)).filter(value -> !value.isEmpty());
  }
}
