package io.lathe.internal.report.export;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.bundle.Version;
import io.lathe.internal.report.Evidence;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.Sha256;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The manifest of an export: what its files came from, and how that was measured. It holds no path
 * and no time of its own, so the same report always gives the same manifest.
 *
 * @param bundle the manifest of the bundle that the report lies in, if it does
 */
record Provenance(
    String format,
    int formatVersion,
    String exportedByLathe,
    String reportSha256,
    int reportSchema,
    String model,
    @Nullable String selected,
    @Nullable String baseline,
    boolean cacheHit,
    @Nullable String workloadName,
    @Nullable Long expectedCalls,
    List<Report.Traffic> workload,
    Report.Policy policy,
    Map<String, String> environment,
    Map<String, Map<String, String>> configurations,
    List<String> warnings,
    List<String> notes,
    @Nullable Manifest bundle,
    List<Entry> files) {

  static final String FILE = "provenance.json";
  private static final String FORMAT = "lathe-provenance";

  /**
   * One exported file.
   *
   * @param reportSha256 the report that it was made from, which is another for a file that an
   *     earlier export left
   */
  record Entry(String path, long bytes, String sha256, String reportSha256) {}

  static Provenance of(ReportFile source, List<Entry> files) {
    Report report = source.report();
    Map<String, Map<String, String>> configurations = new LinkedHashMap<>();
    new Evidence(report)
        .timed()
        .forEach(each -> configurations.put(each.row().name(), each.row().configuration()));
    return new Provenance(
        FORMAT,
        1,
        Version.current(),
        Sha256.of(source.bytes()),
        report.schema(),
        report.model(),
        report.selected(),
        report.baseline(),
        report.cacheHit(),
        report.workloadName(),
        report.expectedCalls(),
        report.workload(),
        report.policy(),
        report.environment(),
        configurations,
        report.warnings(),
        report.notes(),
        source.bundle().orElse(null),
        files);
  }

  /** Returns the files that an earlier export to a folder lists; nothing if there was none. */
  static Optional<List<Entry>> listed(Path folder) {
    Path file = folder.resolve(FILE);
    try {
      JsonNode manifest = Files.isRegularFile(file) ? Json.read(file, JsonNode.class) : null;
      if (manifest == null || !manifest.path("format").asText().equals(FORMAT)) {
        return Optional.empty();
      }
      return Optional.of(
          manifest
              .path("files")
              .valueStream()
              .map(
                  each ->
                      new Entry(
                          each.path("path").asText(),
                          each.path("bytes").asLong(),
                          each.path("sha256").asText(),
                          each.path("report_sha256").asText()))
              .filter(entry -> entry.path().matches("[a-z0-9-]+\\.[a-z]+"))
              .toList());
    } catch (BadInputException _) {
      return Optional.empty();
    }
  }
}
