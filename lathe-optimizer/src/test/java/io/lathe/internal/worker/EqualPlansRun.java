package io.lathe.internal.worker;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.Decision;
import io.lathe.Workload;
import io.lathe.internal.demo.DemoModel;
import io.lathe.plan.Device;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * An A/A experiment: eight workers race the same plan on the demo model, so any winner but the
 * baseline is a false one. It takes minutes and measures the machine, so it runs only when named.
 */
class EqualPlansRun {
  private static final int RUNS = Integer.getInteger("lathe.runs", 20);

  @Test
  void countFalseWinners(@TempDir Path temp) throws IOException {
    Field field = new Field(temp);
    field.builder.device(Device.CPU);
    List.of(
            new Twin.A(),
            new Twin.B(),
            new Twin.C(),
            new Twin.D(),
            new Twin.E(),
            new Twin.F(),
            new Twin.G(),
            new Twin.H())
        .forEach(field::add);
    Workload workload = Workload.ofShapes(Map.of("image", Shape.of(1, 3, 128, 128)));
    int falseWinners = 0;
    for (int run = 0; run < RUNS; run++) {
      try (Decision decision = field.optimize(DemoModel.create(), workload)) {
        JsonNode report = new ObjectMapper().readTree(decision.reportJson());
        List<JsonNode> rows = report.get("candidates").valueStream().toList();
        assertThat(rows).hasSize(8).allMatch(row -> row.get("status").asText().equals("valid"));
        falseWinners += decision.selected().equals("A") ? 0 : 1;
        System.out.printf(
            "%.0f s, baseline's mean %.2f ms, best in the first race %.2fx. %s%n",
            report.get("total_seconds").asDouble(),
            rows.getFirst().at("/latency_ms/mean").asDouble(),
            rows.stream()
                .skip(1)
                .mapToDouble(row -> row.get("speedup").asDouble())
                .max()
                .orElseThrow(),
            decision.reason());
      }
    }
    System.out.printf("%s false winners in %s runs%n", falseWinners, RUNS);
  }
}
