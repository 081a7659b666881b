package io.lathe.internal.kernel.tune;

import static io.lathe.internal.kernel.tune.Landscape.problem;
import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.error.BadInputException;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(300)
class RecordsTest {
  private static final Problem TASK = problem("a", 64, 1);

  @TempDir Path folder;

  /** Searches a task on a machine that is named for what else it does. */
  public static final class Searcher {
    public static void main(String[] args) {
      Path file = Path.of(args[0]);
      SearchRun run = new SearchRun().records(file).machine(args[1]).strategy("exhaustive");
      run.bench.outcome =
          attempt -> {
            int done = run.bench.finished.size();
            if (args[1].equals("dies") && done == 100) {
              Runtime.getRuntime().halt(9);
            }
            if (args[1].equals("rewrites") && done % 50 == 0) {
              Records.merge(file, List.of());
            }
            return Landscape.time(attempt);
          };
      System.out.println(run.search(TASK).best().micros() + " " + run.notices);
    }
  }

  private Path file(String name) {
    return folder.resolve(name);
  }

  private Path recorded(String machine, int trials) {
    new SearchRun()
        .records(file(machine))
        .machine(machine)
        .strategy("random")
        .trials(trials)
        .search(TASK);
    return file(machine);
  }

  private static long trials(Path file) {
    return Records.read(file).stream().filter(Entry.Tried.class::isInstance).count();
  }

  private static Process start(List<String> prefix, Path file, String machine) throws IOException {
    List<String> command = new ArrayList<>(prefix);
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:-UsePerfData", "-XX:TieredStopAtLevel=1", "-cp"));
    command.add(System.getProperty("java.class.path"));
    command.addAll(List.of(Searcher.class.getName(), file.toString(), machine));
    return new ProcessBuilder(command).redirectErrorStream(true).start();
  }

  @Test
  void aRecordComesBackAsItWasWritten() {
    String awkward = "a \"b\"\n{\"lathe_tuning\":1, \u00fc\u2028";
    var values = new LinkedHashMap<>(Map.of("A", 0.1, "B", 3e18, "C", Double.NaN, awkward, -2.0));
    Problem task = new Problem("k", "p", awkward, 2, values, 0.25, List.of());
    Choice choice = new Choice(awkward, "f", "r", values, values, Double.NaN);
    List<Entry> entries =
        List.of(
            new Entry.Tried("m", 1_800_000_000_123L, task, choice, 3, 9, Trial.timed(awkward, 1.5)),
            new Entry.Tried("n", 2, task, choice, 3, 9, Trial.failed(awkward, awkward)),
            new Entry.Ended("m", 3, "k", "digest"));
    entries.forEach(new Records(file("new/folder/r"), Progress.NONE)::append);
    assertThat(Records.read(file("new/folder/r"))).isEqualTo(entries);
  }

  @Test
  void aWriteCutAtAnyByteCostsOnlyItsOwnRecord() throws IOException {
    List<String> lines = Files.readAllLines(recorded("here", 3));
    Entry third = Records.read(file("here")).get(2);
    for (int cut = 0; cut < lines.get(1).length(); cut++) {
      String torn = lines.get(0) + "\n" + lines.get(1).substring(0, cut);
      assertThat(trials(Files.writeString(file("joined"), torn + lines.get(2)))).isEqualTo(2);
      new Records(Files.writeString(file("torn"), torn), Progress.NONE).append(third);
      assertThat(trials(file("torn"))).isEqualTo(2);
    }
  }

  @Test
  void processesThatAddRewriteAndDieAtOnceLoseNoTrial() throws Exception {
    List<Process> processes = new ArrayList<>();
    for (String machine : List.of("adds", "rewrites", "dies")) {
      processes.add(start(List.of(), file("shared"), machine));
    }
    List<Integer> statuses = new ArrayList<>();
    for (Process process : processes) {
      statuses.add(process.waitFor());
    }
    assertThat(statuses).containsExactly(0, 0, 9);
    assertThat(trials(file("shared"))).isEqualTo(515 + 515 + 100);
  }

  @Test
  void aFullDiskCostsANoticeAndTheTrialsThatDoNotFit() throws Exception {
    assumeTrue(Files.isExecutable(Path.of("/bin/sh")));
    List<String> quota = List.of("/bin/sh", "-c", "ulimit -f 20; exec \"$@\"", "sh");
    Process process = start(quota, file("full"), "here");
    assertThat(new String(process.getInputStream().readAllBytes(), UTF_8))
        .startsWith("100.0 [")
        .containsOnlyOnce("new trials are not kept");
    assertThat(trials(file("full"))).isBetween(10L, 100L);
  }

  @Test
  void aReadOnlyFileIsStillUsed() {
    Path file = recorded("here", 5);
    assumeTrue(file.toFile().setReadOnly() && !Files.isWritable(file));
    SearchRun run = new SearchRun().records(file);
    assertThat(run.search(TASK).recordedTrials()).isEqualTo(5);
    assertThat(run.notices).singleElement().asString().contains("not kept", file.toString());
  }

  @Test
  void whatIsNotARecordsFileIsLeftAlone() throws IOException {
    Path notes = Files.writeString(file("notes"), "my notes\n");
    for (Path path : List.of(notes, folder, notes.resolve("below"))) {
      SearchRun run = new SearchRun().records(path).trials(3);
      assertThat(run.search(TASK).newTrials()).isEqualTo(3);
      assertThat(run.notices).singleElement().asString().contains(path.toString());
    }
    Path good = recorded("here", 3);
    assertThatThrownBy(() -> Records.merge(notes, List.of(good)))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("no tuning records");
    assertThat(notes).hasContent("my notes");
    for (Path source : List.of(notes, file("missing"))) {
      assertThatThrownBy(() -> Records.merge(file("out"), List.of(good, source)))
          .isInstanceOf(BadInputException.class)
          .hasMessageContaining(source.toString());
      assertThat(file("out")).doesNotExist();
    }
  }

  @Test
  void mergingIsJoiningWithoutRepeats() throws IOException {
    List<Path> both = List.of(recorded("here", 5), recorded("there", 7));
    assertThat(Records.merge(file("all"), both))
        .isEqualTo(new Records.Merged(12, 12, 1, List.of("here", "there"), 0));
    assertThat(Records.merge(file("all"), List.of(file("all"), file("here"))).added()).isZero();
    String here = Files.readString(file("here"));
    Files.writeString(file("cat"), here.strip() + Files.readString(file("there")) + here);
    assertThat(Records.read(file("cat"))).isEqualTo(Records.read(file("all")));
  }

  @Test
  void theLaterOfTwoTimesHoldsInEitherOrder() throws IOException {
    Choice choice = TASK.choices().getFirst();
    Problem task = TASK.with(List.of());
    Entry early = new Entry.Tried("m", 1, task, choice, 0, 1, Trial.timed(choice.id(), 1));
    Entry late = new Entry.Tried("m", 2, task, choice, 0, 1, Trial.timed(choice.id(), 2));
    for (List<Entry> order : List.of(List.of(early, late), List.of(late, early))) {
      Files.write(file("r"), order.stream().map(RecordFormat::write).toList());
      assertThat(Records.read(file("r"))).containsExactly(late);
    }
  }

  @Test
  void aFileOpensAndGrowsHoweverItWasSaved() throws IOException {
    String text = Files.readString(recorded("here", 5));
    Files.writeString(file("windows"), "\ufeff" + text.replace("\n", "\r\n"));
    Files.writeString(file("powershell"), text, UTF_16);
    Files.writeString(file("power cut"), "\0".repeat(4096) + "\n" + text);
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(file("zipped")))) {
      out.write(text.getBytes(UTF_8));
    }
    for (String name : List.of("windows", "powershell", "power cut", "zipped")) {
      Result result = new SearchRun().records(file(name)).trials(4).search(TASK);
      assertThat(result.recordedTrials()).as(name).isEqualTo(5);
      assertThat(trials(file(name))).as(name).isEqualTo(9);
    }
  }

  @Test
  void aGzFileIsWrittenByAMergeAndOnlyReadByASearch() throws IOException {
    Records.merge(file("all.gz"), List.of(recorded("here", 5)));
    byte[] merged = Files.readAllBytes(file("all.gz"));
    assertThat(merged).startsWith(0x1f, 0x8b);
    SearchRun run = new SearchRun().records(file("all.gz"));
    assertThat(run.search(TASK).recordedTrials()).isEqualTo(5);
    assertThat(run.notices).singleElement().asString().contains("is compressed");
    assertThat(file("all.gz")).hasBinaryContent(merged);
  }

  @Test
  void aLaterFormatIsSkippedAndKept() throws IOException {
    String later = "{\"lathe_tuning\":12,\"machine\":[1]}";
    Files.writeString(file("mixed"), later + "\n" + Files.readString(recorded("here", 5)));
    assertThat(Records.merge(file("mixed"), List.of(file("mixed"))).skipped()).isEqualTo(1);
    assertThat(trials(file("mixed"))).isEqualTo(5);
    assertThat(Files.readAllLines(file("mixed"))).containsOnlyOnce(later);
  }

  @Test
  void aLargeFileIsCutToTheNewestTasksBestTrials() {
    Path file = file("records");
    List<Problem> tasks = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      tasks.add(problem("t" + i, 64, 1));
      new SearchRun().records(file).strategy("exhaustive").trials(300).search(tasks.getLast());
    }
    new Records(file, Progress.NONE).trim(50_000);
    assertThat(file.toFile().length()).isBetween(10_000L, 25_000L);
    Result newest =
        new SearchRun().records(file).strategy("exhaustive").trials(300).search(tasks.getLast());
    assertThat(newest.newTrials()).isZero();
    assertThat(newest.best().micros()).isEqualTo(100);
    assertThat(Records.read(file)).noneMatch(entry -> entry.key().equals("t0"));
  }
}
