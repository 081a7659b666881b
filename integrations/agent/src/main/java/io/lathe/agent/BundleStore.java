package io.lathe.agent;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.DSYNC;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.lathe.Decision;
import io.lathe.SavedReport;
import io.lathe.agent.ToolError.Code;
import io.lathe.error.LatheException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.UUID;

/** The host's folder: a bundle for each workload, and beside it the report of a later failure. */
final class BundleStore {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final List<String> OF_A_REPORT =
      List.of("selected", "baseline", "reason", "cache_hit", "warnings", "notes", "policy");
  private static final List<String> OF_A_CANDIDATE =
      List.of("name", "status", "reason", "device", "precision", "latency_ms", "speedup");

  private final Path folder;
  private final Set<String> fresh = new HashSet<>();

  BundleStore(Path folder) {
    this.folder = folder.toAbsolutePath().normalize();
  }

  Path bundle(String name) {
    return folder.resolve(name);
  }

  /** No workload's name has a dot. */
  private Path failure(String name) {
    return folder.resolve(name + ".no-plan.json");
  }

  synchronized void save(String name, Decision decision) {
    decision.saveBundle(bundle(name));
    try {
      Files.deleteIfExists(failure(name));
    } catch (IOException e) {
      throw new LatheException("the bundle is saved, but an older report stays: " + e, e);
    }
    fresh.add(name);
  }

  synchronized void saveFailure(String name, String reportJson) {
    Path partial = folder.resolve("." + UUID.randomUUID() + ".tmp");
    try {
      Files.createDirectories(folder);
      try {
        Files.writeString(partial, reportJson, CREATE_NEW, DSYNC);
        Files.move(partial, failure(name), ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(partial);
      }
    } catch (IOException e) {
      throw new LatheException("cannot write " + failure(name) + ": " + e, e);
    }
    fresh.add(name);
  }

  synchronized boolean hasReport(String name) {
    return Files.exists(failure(name)) || Files.exists(bundle(name).resolve("report.json"));
  }

  /** Returns the answer of get_report. */
  synchronized ObjectNode report(String name, String detail) {
    if (!hasReport(name)) {
      throw new ToolError(
          Code.NO_REPORT, "'" + name + "' has no report yet: call optimize_workload first");
    }
    SavedReport saved =
        SavedReport.read(Files.exists(failure(name)) ? failure(name) : bundle(name));
    JsonNode report = parse(saved.json());
    ObjectNode answer = JSON.createObjectNode();
    ObjectNode summary =
        answer
            .putObject("summary")
            .put("workload", name)
            .put("bundle", report.hasNonNull("selected") ? bundle(name).toString() : null)
            .put("from_earlier_process", !fresh.contains(name))
            .putNull("selected");
    copy(OF_A_REPORT, report, summary);
    ArrayNode candidates = summary.putArray("candidates");
    report.path("candidates").forEach(row -> copy(OF_A_CANDIDATE, row, candidates.addObject()));
    return switch (detail) {
      case "text" -> answer.put("text", saved.toString());
      case "full" -> answer.set("report", report);
      default -> answer;
    };
  }

  private static void copy(List<String> keys, JsonNode from, ObjectNode to) {
    keys.stream().filter(from::hasNonNull).forEach(key -> to.set(key, from.get(key)));
  }

  private static JsonNode parse(String json) {
    try {
      return JSON.readTree(json);
    } catch (JsonProcessingException e) {
      throw new LatheException("the report is damaged: " + e.getOriginalMessage(), e);
    }
  }
}
