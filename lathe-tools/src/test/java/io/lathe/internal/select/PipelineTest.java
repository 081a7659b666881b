package io.lathe.internal.select;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.error.NoPlanException;
import io.lathe.error.UnavailableException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.Report.Status;
import io.lathe.internal.report.page.HtmlReport;
import io.lathe.internal.report.page.TextReport;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.util.Json;
import io.lathe.plan.Device;
import io.lathe.plan.Profile;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PipelineTest {
  private static final Track.Fault WRONG = (_, x, out) -> out.put("y", x);

  private final Track track = new Track();

  @ParameterizedTest
  @CsvSource({"11,stock", "10,stock", "9.9,stock", "9.7,ours"})
  void aChallengerMustBeTwoPercentFaster(double millis, String winner) {
    Track.Scripted stock = track.baseline("stock", 10);
    Track.Scripted ours = track.add("ours", millis);
    Report report = track.run();
    assertThat(report.selected()).isEqualTo(winner);
    assertThat(report.baseline()).isEqualTo("stock");
    assertThat(stock.closed).isEqualTo(winner.equals("ours"));
    assertThat(ours.closed).isEqualTo(winner.equals("stock"));
  }

  @Test
  void aLeadThatTheFreshRunDoesNotRepeatIsNotBelieved() {
    track.baseline("stock", 10);
    track.add("lucky", 0).millis = () -> track.nanos() < 4.66e9 ? 5 : 10;
    Report report = track.run();
    assertThat(Track.row(report, "lucky").speedup()).isCloseTo(2, within(1e-9));
    assertThat(report.confirmation().median()).isEqualTo(1);
    assertThat(report.selected()).isEqualTo("stock");
  }

  /** Copies of 10 ms and more, which vary by several and drift, hide 4 ms of work on the GPU. */
  @ParameterizedTest
  @CsvSource({"4,0,1", "2,19,20"})
  void noisyCopiesNeitherMakeNorHideAWinner(double work, int fewestWins, int mostWins) {
    int wins = 0;
    for (int seed = 0; seed < 20; seed++) {
      Random random = new Random(seed);
      Track noisy = new Track();
      for (Track.Scripted each : List.of(noisy.baseline("stock", 0), noisy.add("ours", 0))) {
        double own = each.baseline ? 4 : work;
        each.onGpu().millis =
            () -> own + 13 + 3 * Math.sin(noisy.nanos() / 4e8) + 2 * random.nextExponential();
      }
      wins += noisy.run().selected().equals("ours") ? 1 : 0;
    }
    assertThat(wins).isBetween(fewestWins, mostWins);
  }

  @Test
  void aBusyMachineIsWarnedOf() {
    Track.Scripted stock = track.baseline("stock", 10);
    assertThat(track.run().warnings()).isEmpty();
    stock.millis = () -> track.nanos() % 1_000_000_000 < 400_000_000 ? 10 : 20;
    assertThat(track.run().warnings()).singleElement().asString().contains("varied widely");
  }

  @Test
  void theBaselineIsTheFastestValidOne() {
    track.baseline("fp32", 50).onGpu();
    track.baseline("fp16", 20).onGpu();
    track.baseline("broken", 5).onGpu().fault = WRONG;
    track.add("tuned", 10).onGpu();
    Track.Scripted cpu = track.baseline("cpu", 1);
    Report report = track.run();
    assertThat(report.baseline()).isEqualTo("fp16");
    assertThat(report.selected()).isEqualTo("tuned");
    assertThat(Track.row(report, "tuned").speedup()).isCloseTo(2, within(1e-9));
    assertThat(cpu.request).isNull();
    assertThat(report.totalSeconds()).as("simulated seconds of measuring").isLessThan(7);
  }

  @ParameterizedTest
  @CsvSource({"0,ort-unoptimized", "50,ort-unoptimized", "1000000,ort-default"})
  void theUnoptimizedRunStandsInOnlyForAWrongBaseline(int goodCalls, String baseline) {
    track.baseline("ort-default", 5).fault =
        (call, x, out) -> out.put("y", call > goodCalls ? x : out.get("y"));
    Track.Scripted reserve = track.add("ort-unoptimized", 10);
    reserve.role = new ProviderRole.Reserve();
    Report report = track.run();
    assertThat(report.baseline()).isEqualTo(baseline);
    assertThat(report.selected()).isEqualTo(baseline);
    boolean needed = baseline.equals(reserve.name());
    assertThat(reserve.request != null).isEqualTo(needed);
    assertThat(report.warnings().toString().contains("because ort-default was rejected"))
        .isEqualTo(needed);
  }

  @ParameterizedTest
  @CsvSource({"true,cuda-mixed", "false,cuda-tuned"})
  void aModelWithFp32LayersRacesOnlyWhenFp16HasFailed(boolean fails, String selected) {
    track.baseline("cuda-fp32", 20).onGpu();
    Track.Scripted tuned = track.add("cuda-tuned", 10).onGpu();
    if (fails) {
      tuned.fault = WRONG;
    }
    Track.Scripted mixed = track.add("cuda-mixed", 5).onGpu();
    mixed.role = new ProviderRole.Rescue("cuda-tuned", true);

    Report report = track.run();

    assertThat(report.selected()).isEqualTo(selected);
    assertThat(mixed.request != null).isEqualTo(fails);
    assertThat(report.notes().toString().contains("so cuda-mixed keeps")).isEqualTo(fails);
  }

  @Test
  void whatAProviderThrowsCostsOnlyItsRow() {
    track.add("absent", 1).onCheck = PipelineTest::noDriver;
    track.add("unlinked", 1).onBuild =
        _ -> {
          throw new UnsatisfiedLinkError("libacme");
        };
    Track.Scripted crashes = track.add("crashes", 1);
    crashes.fault =
        (call, _, _) -> {
          if (call == 200) {
            throw new IllegalStateException("worn out");
          }
        };
    track.add("survivor", 3);
    Report report = track.run();
    assertThat(report.candidates())
        .extracting(Report.Row::status)
        .containsExactly(Status.UNAVAILABLE, Status.FAILED, Status.FAILED, Status.VALID);
    assertThat(TextReport.of(report)).contains("install the driver", "libacme", "worn out");
    assertThat(report.baseline()).isNull();
    assertThat(crashes.closed).isTrue();
  }

  @Test
  void autoFallsBackToTheCpuAndSaysWhy() {
    track.baseline("no-driver", 1).onGpu().onCheck = PipelineTest::noDriver;
    track.add("no-operator", 1).onGpu().onBuild =
        _ -> {
          throw new UnsupportedModelException("no kernel for Relu");
        };
    track.baseline("cpu", 10);
    Report report = track.run();
    assertThat(report.selected()).isEqualTo("cpu");
    assertThat(String.join("\n", report.notes()))
        .contains("using the CPU", "libcuda.so.1 is missing", "no kernel for Relu")
        .doesNotContain("install");
    assertThat(report.candidates())
        .filteredOn(row -> row.name().equals("no-driver"))
        .singleElement()
        .satisfies(row -> assertThat(row.reason()).contains("install the driver"));
    boolean hasGpu = report.environment().containsKey("nvidia_driver");
    assertThat(TextReport.of(report)).containsOnlyOnce(hasGpu ? "install the driver" : "lathe env");
  }

  @Test
  void aNamedDeviceIsNeverSubstituted() {
    track.device = Device.CUDA;
    Track.Scripted cpu = track.baseline("cpu", 10);
    assertThatThrownBy(track::run).hasMessageContaining("no provider for the device");
    track.baseline("a", 1).onGpu().onCheck = PipelineTest::noDriver;
    track.add("b", 1).onGpu().onCheck = PipelineTest::noDriver;
    track.add("c", 1).onGpu().fault = WRONG;
    assertThatThrownBy(track::run)
        .isInstanceOf(NoPlanException.class)
        .hasMessageContainingAll(
            "a, b: libcuda.so.1 is missing. To have it, install the driver", "c: on input 1");
    assertThat(cpu.request).isNull();
  }

  @Test
  void providersGetTheProfileTheRewrittenModelAndTheBudget() {
    Track.Scripted first = track.baseline("first", 1);
    Profile profile = new Profile("guessed", List.of(new Profile.Entry("relu", "Relu", 1)));
    track.add("second", 1).profile = profile;
    Report report = track.run();
    assertThat(first.request.profile()).isEqualTo(profile).isEqualTo(report.profile());
    assertThat(first.request.budget()).isEqualTo(Duration.ofSeconds(15));
    assertThat(first.request.rewritten().onnx().graph().nodes()).hasSize(2);
    assertThat(report.rewrites().hits()).containsValue(1);
  }

  @Test
  void theJsonHasTheDesignedFields() throws IOException {
    track.baseline("stock", 2);
    track.add("wrong", 1).fault = WRONG;
    JsonNode json = new ObjectMapper().readTree(Json.write(track.run()));
    assertThat(json.fieldNames())
        .toIterable()
        .contains("schema", "selected", "baseline", "reason", "cache_hit", "candidates");
    assertThat(json.at("/candidates/0/latency_ms").fieldNames())
        .toIterable()
        .containsExactly("mean", "p50", "p90", "p95", "p99");
    assertThat(json.findValuesAsText("status")).containsExactly("valid", "rejected");
    assertThat(json.at("/candidates/0/cases/0/name").asText()).isEqualTo("only");
    assertThat(json.at("/candidates/0/cases/0/samples_ms/0").asDouble()).isEqualTo(2);
    assertThat(json.at("/candidates/0/parity")).hasSize(4);
    assertThat(json.at("/candidates/1/parity/0/outputs/0/relative_l2").asDouble())
        .isGreaterThan(0.5);
  }

  @Test
  void namesStayText() {
    String name = "<script>{{x}}\033[2J";
    track.baseline(name, 1).profile = new Profile(name, List.of(new Profile.Entry(name, name, 1)));
    Report report = track.run();
    assertThat(HtmlReport.of(report)).doesNotContain("<script").contains("&lt;script&gt;{{x}}");
    assertThat(TextReport.of(report)).doesNotContain("\033").contains("<script>{{x}}\\u001b[2J");
  }

  private static void noDriver() {
    throw new UnavailableException("libcuda.so.1 is missing. To have it, install the driver.");
  }
}
