package io.lathe.internal.worker;

import static io.lathe.internal.worker.ProviderFixture.outcome;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.Decision;
import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.ort.DefaultProvider;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Whole runs of the optimizer, through its public API, with providers in real workers. */
class IsolationTest {
  private static final String OWN_PID = Long.toString(ProcessHandle.current().pid());

  @TempDir Path folder;

  @Test
  void aCandidateThatDiesCostsOnlyItsRow() throws IOException {
    ProviderFixture field =
        new ProviderFixture(folder)
            .add(new Faulty.A(), "baseline=", "profile=segfault", "build=noise", "millis=2")
            .add(new Faulty.B(), "check=segfault")
            .add(new Faulty.C(), "build=exit")
            .add(new Faulty.D(), "first=kill")
            .add(new Faulty.E(), "timing=segfault")
            .add(new Faulty.F(), "check=unavailable")
            .add(new Faulty.G(), "build=out of cheese")
            .add(new Faulty.H(), "millis=50", "close=exit");
    System.setProperty("faulty.property", "set late");
    try (Decision decision = field.optimize()) {
      assertThat(decision.selected()).isEqualTo("A");
      assertThat(outcome(decision, "B"))
          .contains("failed: its process crashed while loading its libraries: SIGSEGV in", "libc");
      assertThat(outcome(decision, "C"))
          .contains("exited with status 7 while building", "the licence has expired");
      assertThat(outcome(decision, "D")).contains("SIGKILL", "first call", "memory");
      assertThat(outcome(decision, "E")).contains("failed", "crashed while being timed");
      assertThat(outcome(decision, "F")).isEqualTo("unavailable: install it");
      assertThat(outcome(decision, "G"))
          .isEqualTo("failed: java.lang.IllegalStateException: out of cheese");
      assertThat(decision.reportJson()).contains("crashed while profiling", "A says hello");
      assertThat(decision.reportJson()).contains("H did not close properly: its process exited");
      JsonNode configuration = ProviderFixture.row(decision, "A").get("configuration");
      assertThat(configuration.get("pid").asText()).isNotEqualTo(OWN_PID);
      assertThat(configuration.get("property").asText()).isEqualTo("set late");
      assertThat(configuration.get("option millis").asText()).isEqualTo("2");

      assertThat(workersOfThisProcess()).isEmpty();
      assertThat(decision.plan().run(Faulty.SAMPLE).get("y").toFloats())
          .containsExactly(-1, 2, -3, 4);
    } finally {
      System.clearProperty("faulty.property");
    }
  }

  @Test
  void aWorkerHidesNoWrongAnswerAndTheWinnerIsCheckedAsItWasSaved() throws IOException {
    ProviderFixture field =
        new ProviderFixture(folder)
            .add(new Faulty.A(), "baseline=", "millis=10")
            .add(new Faulty.B(), "answer=in one buffer")
            .add(new Faulty.C(), "answer=and spoils")
            .add(new Faulty.D(), "answer=by address")
            .add(new Faulty.E(), "saved=wrong");
    try (Decision decision = field.optimize()) {
      assertThat(decision.selected()).isEqualTo("A");
      assertThat(outcome(decision, "B")).startsWith("rejected: on input 1");
      assertThat(outcome(decision, "C")).contains("rejected", "changed its caller's inputs");
      assertThat(outcome(decision, "D")).contains("rejected", "after timing");
      assertThat(outcome(decision, "E")).contains("rejected", "relative L2");
    }
  }

  @Test
  void aLuckyProcessDoesNotWin() throws IOException {
    ProviderFixture field =
        new ProviderFixture(folder)
            .add(new Faulty.A(), "baseline=", "millis=15")
            .add(new Faulty.B(), "lucky=", "millis=30");
    try (Decision decision = field.optimize()) {
      assertThat(decision.selected()).isEqualTo("A");
      assertThat(decision.reason()).contains("heats in fresh processes");
      assertThat(workersOfThisProcess()).isEmpty();
    }
  }

  @Test
  void lathesOwnWinnerLeavesNoProcessOrFileAndStillSaves() throws IOException {
    List<Path> before = workspaces();
    List<ProcessHandle> children = ProcessHandle.current().children().toList();
    Decision decision = new ProviderFixture(folder).add(new DefaultProvider()).optimize();
    assertThat(workspaces()).isSubsetOf(before);
    assertThat(ProcessHandle.current().children().toList()).isSubsetOf(children);
    decision.close();
    decision.saveBundle(folder.resolve("bundle"));
    try (var plan = Bundle.open(folder.resolve("bundle"))) {
      assertThat(plan.run(Faulty.SAMPLE).get("y").toFloats()).containsExactly(-1, 2, -3, 4);
    }
  }

  @Test
  void theReportSaysWhatRanInTheCallersProcess() throws IOException {
    ProviderFixture added = new ProviderFixture(folder);
    added.builder.provider(new Faulty.A());
    try (Decision decision = added.optimize()) {
      assertThat(decision.reportJson()).contains("A runs in the caller's process", "an instance");
    }
    ProviderFixture optedOut = new ProviderFixture(folder).add(new Faulty.B());
    optedOut.builder.workers(false);
    try (Decision decision = optedOut.optimize()) {
      assertThat(decision.reportJson()).contains("caller's process, as asked");
      assertThat(ProviderFixture.row(decision, "B").at("/configuration/pid").asText())
          .isEqualTo(OWN_PID);
    }
  }

  @Test
  void anOptionThatFitsNoProviderIsRefused() {
    assertThatThrownBy(
            new ProviderFixture(folder).add(new DefaultProvider(), "threads=2")::optimize)
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("ort-default takes no options, but was given [threads]");
    ProviderFixture misspelt = new ProviderFixture(folder).add(new DefaultProvider());
    misspelt.builder.option("ort-defualt", "threads", "2");
    assertThatThrownBy(misspelt::optimize)
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("'ort-defualt'", "there are ort-default");
  }

  private static List<ProcessHandle> workersOfThisProcess() {
    return ProcessHandle.current()
        .descendants()
        .filter(each -> each.info().command().orElse("").endsWith("java"))
        .toList();
  }

  private static List<Path> workspaces() throws IOException {
    try (Stream<Path> all = Files.list(Path.of(System.getProperty("java.io.tmpdir")))) {
      return all.filter(each -> each.toString().contains("lathe-work-" + OWN_PID + "-")).toList();
    }
  }
}
