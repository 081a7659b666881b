package io.lathe.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.LatheException;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.kernel.tune.Entry;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Records;
import io.lathe.internal.kernel.tune.Result;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.kernel.tune.TrialBench;
import io.lathe.internal.kernel.tune.VariantSearch;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Searches in real workers, among kernels that take their process with them. */
@Timeout(300)
class SupervisorTest {
  private static final Duration AMPLE = Duration.ofMinutes(10);

  @TempDir Path folder;
  private final List<String> notices = new ArrayList<>();

  /** Each of its option {@code choices} is a time or a fault. It logs each one that it runs. */
  public static final class Searching extends Faulty implements TrialBench {
    @Override
    public Candidate build(BuildRequest request) {
      System.setProperty("lathe.trialSeconds", script.getOrDefault("patience", "100"));
      List<Choice> choices =
          Stream.of(script.get("choices").split(" "))
              .map(id -> Choice.plain(id, "f", "1"))
              .toList();
      Problem task = new Problem("key", "product", "MatMul", 1, new LinkedHashMap<>(), 1, choices);
      log("budget " + (request.budget().equals(AMPLE) ? "whole" : "less"));
      Result result =
          VariantSearch.run(
                  List.of(task), this, request.tuning(), request.budget(), request.progress())
              .getFirst();
      request
          .progress()
          .notice(
              "%s wins after %s new and %s recorded"
                  .formatted(result.best().variant(), result.newTrials(), result.recordedTrials()));
      return super.build(request);
    }

    @Override
    public String machine() {
      return "here";
    }

    @Override
    public int parallelism() {
      return 2;
    }

    @Override
    public void run(List<Attempt> wave, Observer observer) {
      for (Attempt attempt : wave) {
        String id = attempt.choice().id();
        observer.starting(attempt);
        log(id);
        observer.finished(attempt, Trial.timed(id, time(id)));
      }
    }

    private double time(String id) {
      try {
        switch (id) {
          case "halt" -> Runtime.getRuntime().halt(3);
          case "poison" -> throw new LatheException("an illegal memory access");
          case "segfault" -> commit(id);
          case "spin" -> {
            while (true) {
              Thread.onSpinWait();
            }
          }
          default -> {}
        }
        return Double.parseDouble(id);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }

    private void log(String line) {
      try {
        Files.writeString(Path.of(script.get("log")), line + "\n", StandardOpenOption.APPEND);
      } catch (IOException e) {
        throw new UncheckedIOException(e);
      }
    }
  }

  @Test
  void eachCrashCostsOnlyItselfAndStaysOnRecord() throws IOException {
    Optional<Path> records = Optional.of(folder.resolve("records"));
    assertThat(build(Map.of("choices", "30 segfault 20 halt poison 10"), records, AMPLE))
        .containsExactly(
            "budget whole",
            "30",
            "segfault",
            "budget less",
            "20",
            "halt",
            "budget less",
            "poison",
            "budget less",
            "10");
    assertThat(notices)
        .anyMatch(n -> n.startsWith("segfault for MatMul is left out, as it crashed: SIGSEGV"))
        .contains(
            "halt for MatMul is left out, as it crashed: its process exited with status 3",
            "poison for MatMul is left out, as it crashed: an illegal memory access",
            "10 wins after 6 new and 0 recorded");
    assertThat(Records.read(records.get())).filteredOn(Entry.Tried.class::isInstance).hasSize(6);

    assertThat(build(Map.of("choices", "30 segfault 20 halt poison 10 5"), records, AMPLE))
        .containsExactly("budget whole", "5");
    assertThat(notices).contains("5 wins after 1 new and 6 recorded");
  }

  @Test
  void aHangIsStoppedAndNoTrialIsLostEvenWithoutRecords() throws IOException {
    assertThat(build(Map.of("choices", "30 20 spin 40", "patience", "2"), Optional.empty(), AMPLE))
        .containsExactly("budget whole", "30", "20", "spin", "budget less", "40");
    assertThat(notices)
        .anyMatch(n -> n.startsWith("spin for MatMul is left out, as it hung"))
        .contains("20 wins after 4 new and 0 recorded");
  }

  @Test
  void withNoBudgetTheFirstChoiceThatSurvivesIsTaken() throws IOException {
    assertThat(build(Map.of("choices", "halt 20 10"), Optional.empty(), Duration.ZERO))
        .containsSubsequence("halt", "20")
        .doesNotContain("10");
  }

  @Test
  void aFailureOutsideATrialIsNotTriedAgain() throws IOException {
    assertThatThrownBy(
            () -> build(Map.of("choices", "10", "build", "exit"), Optional.empty(), AMPLE))
        .hasMessageContaining("exited with status 7");
    assertThat(Files.readAllLines(folder.resolve("log"))).containsExactly("budget whole", "10");
  }

  /** Returns the log. */
  private List<String> build(Map<String, String> options, Optional<Path> records, Duration budget)
      throws IOException {
    Path log = Files.writeString(folder.resolve("log"), "");
    Map<String, String> script = new LinkedHashMap<>(options);
    script.put("log", log.toString());
    Progress progress =
        new Progress() {
          @Override
          public void notice(String message) {
            notices.add(message);
          }
        };
    Tuning tuning =
        new Tuning(
            List.of(), records, "exhaustive", OptionalInt.of(100), List.of("k"), Optional.empty());
    try (Workers workers = new Workers(AMPLE, _ -> false)) {
      workers
          .isolate(Searching.class, new Searching().withOptions(script), script)
          .build(
              new BuildInputs(
                  Faulty.MODEL,
                  Faulty.MODEL,
                  List.of(Faulty.SAMPLE),
                  new Profile("none", List.of()),
                  budget,
                  progress,
                  tuning));
    }
    return Files.readAllLines(log);
  }
}
