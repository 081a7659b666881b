package io.lathe.bundle;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.NoPlanReport;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class NoPlanReportTest {
  private static final String JSON = "{\"schema\": 2, \"selected\": null, \"candidates\": []}";

  @TempDir Path folder;

  private Path refuse() {
    return NoPlanReport.write(folder, JSON, _ -> "page");
  }

  @Test
  void aBundleMayFollowItAndIsThenLeftAlone() {
    refuse();
    assertThat(refuse()).hasFileName("report.html");
    BundleWriter.write(
        folder,
        "number",
        NumberProvider.SIGNATURE,
        new NumberProvider.Answer(1),
        Map.of("report.json", "the bundle's"));
    assertThat(refuse()).hasFileName("no-plan.html");
    assertThat(folder.resolve("no-plan.json")).hasContent(JSON);
    assertThat(folder.resolve("report.json")).hasContent("the bundle's");
    Bundle.open(folder).close();
  }

  @Test
  void anotherReportIsNeverReplaced() throws IOException {
    String theirs = JSON.replace("null", "\"ort-default\"");
    Path file = Files.writeString(folder.resolve("report.json"), theirs);
    assertThatThrownBy(this::refuse).isInstanceOf(BadInputException.class);
    assertThat(file).hasContent(theirs);
  }
}
