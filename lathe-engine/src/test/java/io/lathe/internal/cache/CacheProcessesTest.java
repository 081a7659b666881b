package io.lathe.internal.cache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.ort.DefaultProvider;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** What other processes, a kill and a failing disk do to a cache, with real ones. */
@Timeout(value = 180, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class CacheProcessesTest {
  private static final int BALLAST = 200_000;

  @TempDir Path folder;
  private final List<Process> started = new ArrayList<>();

  /** The other process. */
  static final class Child {
    private Child() {}

    static void main(String[] args) throws IOException {
      Bench bench = new Bench(Path.of(args[1]));
      bench.scaler.ballast = BALLAST;
      switch (args[0]) {
        case "stall" ->
            new CacheFolder(bench.folder)
                .write(
                    bench.key().id(),
                    out -> {
                      out.write(new byte[BALLAST]);
                      System.out.println("writing");
                      System.in.read();
                    });
        case "compete" -> {
          System.out.println("ready");
          System.in.read();
          compete(bench).forEach(System.out::println);
        }
        default -> {
          // ONNX Runtime unpacks its library, which must come before the limit on files.
          new DefaultProvider().checkAvailable();
          System.out.println("ready");
          System.in.read();
          bench.run();
          bench.notices.forEach(System.out::println);
        }
      }
    }
  }

  /** Stores, reads and clears one entry, and returns each notice of an entry that was damaged. */
  private static List<String> compete(Bench bench) {
    List<String> faults = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      bench.run();
      bench.notices.stream()
          .filter(notice -> notice.contains("cannot be used") && !notice.endsWith("no such file"))
          .forEach(faults::add);
      if (i % 3 == 2) {
        new CacheFolder(bench.folder).clear();
      }
    }
    return faults;
  }

  private Process start(String role, String firstLine) throws IOException {
    Process child =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--enable-native-access=ALL-UNNAMED",
                "--sun-misc-unsafe-memory-access=allow",
                "-XX:TieredStopAtLevel=1",
                "-cp",
                System.getProperty("java.class.path"),
                Child.class.getName(),
                role,
                folder.toString())
            .redirectErrorStream(true)
            .start();
    started.add(child);
    assertThat(reader(child).readLine()).isEqualTo(firstLine);
    return child;
  }

  private static BufferedReader reader(Process child) {
    return child.inputReader(UTF_8);
  }

  private static String rest(Process child) throws Exception {
    String output = String.join("\n", reader(child).lines().toList());
    assertThat(child.waitFor()).as(output).isZero();
    return output;
  }

  @AfterEach
  void endChildren() {
    started.forEach(Process::destroyForcibly);
  }

  @Test
  void processesThatStoreReadAndClearAtOnceAllGetRightPlans() throws Exception {
    List<Process> rivals = List.of(start("compete", "ready"), start("compete", "ready"));
    for (Process rival : rivals) {
      rival.getOutputStream().close();
    }
    for (Process rival : rivals) {
      assertThat(rest(rival)).isEmpty();
    }
  }

  @Test
  void aKillInMidWriteLeavesTheOldEntryAndADraftThatIsSweptLater() throws Exception {
    Bench bench = new Bench(folder);
    bench.run();
    start("stall", "writing").destroyForcibly().waitFor();

    List<Path> drafts;
    try (var all = Files.list(folder)) {
      drafts = all.filter(file -> !file.equals(bench.entry())).toList();
    }
    // The child has made the same key, so keys hold from one process to the next.
    assertThat(drafts).singleElement().asString().startsWith(bench.entry().toString());
    assertThat(drafts.getFirst()).hasSize(BALLAST);
    assertThat(bench.hits()).isTrue();
    assertThat(new CacheFolder(folder).list()).hasSize(1);

    bench.workload = Bench.given("second", 1, 1, 2);
    bench.run();
    assertThat(drafts.getFirst()).exists();
    assertThat(drafts.getFirst().toFile().setLastModified(1000)).isTrue();
    bench.workload = Bench.given("third", 1, 1, 2);
    bench.run();
    assertThat(drafts.getFirst()).doesNotExist();
  }

  /** A limit on the size of files fails a write midway, as a full disk does, and needs no mount. */
  @Test
  void aWriteThatTheSystemRefusesCostsOnlyTheEntry() throws Exception {
    assumeTrue(Files.isExecutable(Path.of("/usr/bin/prlimit")), "prlimit is not installed");
    Process child = start("once", "ready");
    Process limit =
        new ProcessBuilder("/usr/bin/prlimit", "--pid=" + child.pid(), "--fsize=" + 2 * BALLAST)
            .start();
    assertThat(limit.waitFor()).isZero();
    child.getOutputStream().close();

    assertThat(rest(child)).contains("the plan was not cached: cannot write " + folder);
    assertThat(folder).isEmptyDirectory();
  }
}
