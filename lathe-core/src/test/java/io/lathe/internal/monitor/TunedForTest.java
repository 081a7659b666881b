package io.lathe.internal.monitor;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.bundle.BundleWriter;
import io.lathe.model.Signature;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TunedForTest {
  private static final String REPORT =
      """
      {"selected": "fast",
       "workload": [
         {"name": "day", "weight": 5, "inputs": {"x": "float32[1,3]", "k": "int64[]"}},
         {"name": "night", "weight": 1, "inputs": {"k": "int64[]", "x": "float32[1,3]"}},
         {"name": "bulk", "weight": 2, "inputs": {"x": "float32[8,3]"}}],
       "candidates": [
         {"name": "slow", "device": "cpu", "cases": [{"name": "bulk", "samples_ms": [99]}]},
         {"name": "fast", "device": "cuda", "cases": [
           {"name": "day", "samples_ms": [9, 1, 2]}, {"name": "night", "samples_ms": [3]}]}]}
      """;

  @TempDir Path temp;
  private final List<String> said = new ArrayList<>();

  private Path bundle(Map<String, String> documents) {
    Candidate empty =
        new Candidate() {
          @Override
          public Plan plan() {
            throw new UnsupportedOperationException();
          }

          @Override
          public void save(Path folder) {}
        };
    BundleWriter.write(temp, "fast", new Signature(List.of(), List.of()), empty, documents);
    return temp;
  }

  @Test
  void aCaseKeepsItsRanges() {
    String ranged =
        REPORT.replace("\"weight\": 2,", "\"weight\": 2, \"ranges\": {\"x\": \"[2..16,3]\"},");
    TunedFor read = TunedFor.read(bundle(Map.of("report.json", ranged)), said::add);
    assertThat(read.cases().getLast().range()).hasToString("x[2..16,3]");
  }

  @Test
  void casesOfTheSameShapesAreOne() {
    TunedFor read = TunedFor.read(bundle(Map.of("report.json", REPORT)), said::add);
    assertThat(read.cases())
        .containsExactly(
            new TunedFor.TunedCase(
                "day+night", Map.of("x", Shape.of(1, 3), "k", Shape.of()), 0.75, 3.0),
            new TunedFor.TunedCase("bulk", Map.of("x", Shape.of(8, 3)), 0.25, null));
    assertThat(read.onGpu()).isTrue();
    assertThat(said).isEmpty();
  }

  @Test
  void aReportThatCannotBeTrustedIsNamedAndLeftAside() throws IOException {
    isUnknown(bundle(Map.of()), "has no report.json");
    isUnknown(bundle(Map.of("report.json", "{")), "damaged");
    isUnknown(bundle(Map.of("report.json", REPORT.replace("[8,3]", "[n]"))), "not a tensor's type");
    isUnknown(bundle(Map.of("report.json", "{\"selected\": \"slow\"}")), "does not select");
    Files.writeString(temp.resolve("report.json"), REPORT);
    isUnknown(temp, "not the one that was saved");
  }

  private void isUnknown(Path bundle, String why) {
    assertThat(TunedFor.read(bundle, said::add)).isEqualTo(TunedFor.UNKNOWN);
    assertThat(said.removeLast()).contains(why);
  }
}
