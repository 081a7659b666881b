package io.lathe.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.Profiler;
import io.lathe.Workload;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.Providers;
import io.lathe.internal.report.Scenario;
import io.lathe.internal.routing.Routes;
import io.lathe.internal.routing.RoutingCandidate;
import io.lathe.internal.select.Preparation;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Progress;
import io.lathe.profile.CallProfile;
import io.lathe.sweep.Sweep;
import io.lathe.sweep.SweepResult;
import io.lathe.tensor.Shape;
import java.nio.file.Path;
import java.time.Duration;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A bundle that sends its first case to its second member, and all else to its first. */
class RoutedBundleTest {
  private static final Map<String, Shape> ROUTED = Map.of("image", Shape.of(2, 8, 4, 4));

  @TempDir static Path bundle;

  @BeforeAll
  static void save() {
    Model model = Networks.dense(1, 2);
    BuildRequest request =
        Preparation.unprofiled(
            model,
            Mix.of(new CaseSpec("a", 1, Map.of(), ROUTED)),
            Duration.ZERO,
            Tuning.DEFAULT,
            Progress.NONE);
    SequencedMap<String, Candidate> members = new LinkedHashMap<>();
    for (String name : List.of("ort-default", "ort-tuned")) {
      Providers.installed(_ -> {}).stream()
          .filter(provider -> provider.name().equals(name))
          .forEach(provider -> members.put(name, provider.build(request)));
    }
    String report =
        Scenario.STORED.edited(
            tree -> {
              tree.withObject("/workload/0").putObject("inputs").put("image", "float32[2,8,4,4]");
              tree.withArray("candidates")
                  .add(InspectionTest.selected(tree).deepCopy().put("name", "routing"));
              tree.put("selected", "routing");
            });
    Candidate routing = new RoutingCandidate(members, new Routes(Map.of(ROUTED, 1), 0));
    BundleWriter.write(
        bundle, "routing", model.signature(), routing, Map.of("report.json", report));
    routing.plan().close();
  }

  @Test
  void inspectShowsTheMemberThatServesTheShapesThatItCountsFor() {
    ModelSummary summary = Inspection.read(bundle).summary();
    assertThat(summary.notes()).anyMatch(note -> note.contains("this is ort-tuned"));
    // Only this member has the norms folded.
    assertThat(summary.operators())
        .extracting(ModelSummary.Operator::op)
        .containsExactly("Conv", "Relu", "Concat");
  }

  @Test
  void theProfileIsOfTheMemberThatTheCallReaches() {
    Profiler profiler = Profiler.create().withTime(Duration.ZERO).withRoofline(false);
    CallProfile planned = profiler.withWorkload(Workload.ofShapes(ROUTED)).profileBundle(bundle);
    Workload other = Workload.ofShapes(Map.of("image", Shape.of(3, 8, 4, 4)));
    assertThat(planned.provider()).isEqualTo("ort-tuned");
    assertThat(planned.notes()).anyMatch(note -> note.contains("routes calls"));
    assertThat(profiler.withWorkload(other).profileBundle(bundle).provider())
        .isEqualTo("ort-default");
  }

  @Test
  void aSweepReachesBoth() {
    SweepResult result =
        Sweep.create()
            .workload(Workload.ofShapes(ROUTED))
            .batches(2, 3)
            .warmup(0)
            .iterations(2)
            .run(bundle);
    assertThat(result.provider()).isEqualTo("routing");
    assertThat(result.rows()).extracting(SweepResult.Row::batch).containsExactly(2L, 3L);
  }
}
