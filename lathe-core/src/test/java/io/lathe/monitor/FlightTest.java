package io.lathe.monitor;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FlightTest {
  private List<RecordedEvent> events;

  private Stream<RecordedEvent> of(String type) {
    return events.stream()
        .filter(event -> event.getEventType().getName().equals("io.lathe." + type))
        .filter(event -> event.getString("plan").equals("flown"));
  }

  @Test
  void aRecordingThatStartsLaterHasEveryKindOfEvent(@TempDir Path temp) throws IOException {
    Service service = new Service();
    Monitor monitor = service.builder().name("flown").build();
    try (Recording recording = new Recording()) {
      recording.enable("io.lathe.Call").withThreshold(Duration.ZERO);
      recording.enable("io.lathe.PlanStatistics").with("period", "endChunk");
      recording.enable("io.lathe.ShapeStatistics").with("period", "endChunk");
      recording.start();
      service.call(monitor, 60, 1, 1);
      service.call(monitor, 40, 3, 7);
      assertThatThrownBy(() -> monitor.plan().run(Map.of())).hasMessage("x is missing");
      service.aMinuteLater(monitor);
      recording.stop();
      recording.dump(temp.resolve("run.jfr"));
    }
    monitor.plan().close();
    assertThat(Flight.open()).doesNotContain(monitor);
    events = RecordingFile.readAllEvents(temp.resolve("run.jfr"));

    assertThat(of("Call").filter(e -> "b1".equals(e.getString("plannedAs")))).hasSize(60);
    assertThat(of("Call").filter(e -> e.getBoolean("failed"))).hasSize(1);
    assertThat(of("UnplannedShape").map(e -> e.getString("shapes"))).containsExactly("x[3]");
    assertThat(of("Drift").map(e -> e.getString("kind"))).containsExactly("shapes");
    assertThat(of("PlanStatistics").map(e -> e.getLong("unplannedCalls"))).containsExactly(40L);
    assertThat(of("LatencyBucket").map(e -> e.getLong("calls"))).containsExactly(60L, 40L);
    assertThat(of("ShapeStatistics").filter(e -> e.getString("shapes").equals("x[3]")))
        .extracting(e -> e.getDuration("p99").toMillis())
        .containsExactly(7L);
  }

  @Test
  void aRuntimeOfTheBaseModuleAloneLacksOnlyTheEvents() throws Exception {
    Process java =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--limit-modules=java.base",
                "-cp",
                System.getProperty("java.class.path"),
                Service.class.getName())
            .redirectErrorStream(true)
            .start();
    assertThat(new String(java.getInputStream().readAllBytes(), UTF_8)).endsWith("100 SHAPES");
    assertThat(java.waitFor()).isZero();
  }
}
