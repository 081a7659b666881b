package io.lathe.internal.report;

import com.fasterxml.jackson.core.JacksonException;
import com.fasterxml.jackson.core.JsonLocation;
import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.util.Json;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** A saved report, checked so that it can be shown in every form. */
public final class ReportFile {
  public static final String NAME = "report.json";
  private static final long MAX_BYTES = 256L << 20;

  private final Path path;
  private final byte[] bytes;
  private final JsonNode tree;
  private final Report report;

  private ReportFile(Path path, byte[] bytes) throws IOException {
    this.path = path;
    this.bytes = bytes;
    this.tree = parse(bytes);
    checkFormat(tree);
    try {
      this.report = Json.parse(bytes, Report.class);
    } catch (JacksonException e) {
      throw damaged(e.getOriginalMessage());
    }
    checkSense(report);
  }

  /**
   * Reads a file, or the report in a bundle's folder.
   *
   * @throws BadInputException if it is missing, damaged, foreign or of another schema
   */
  public static ReportFile read(Path fileOrFolder) {
    boolean folder = Files.isDirectory(fileOrFolder);
    Path file = folder ? fileOrFolder.resolve(NAME) : fileOrFolder;
    if (folder && !Files.exists(file)) {
      throw new BadInputException("the folder " + fileOrFolder + " has no " + NAME);
    }
    return UserFiles.read(
        file,
        () -> {
          if (Files.size(file) > MAX_BYTES) {
            throw new BadInputException("it is over 256 MiB, which no report is");
          }
          return new ReportFile(file, Files.readAllBytes(file));
        });
  }

  public Path path() {
    return path;
  }

  public byte[] bytes() {
    return bytes.clone();
  }

  public Report report() {
    return report;
  }

  /** Returns the manifest of the bundle that this is the report of, if there is one. */
  public Optional<Manifest> bundle() {
    return manifest().filter(_ -> !isAltered());
  }

  /** Whether this stands as a bundle's report, but is not the one that was saved with its plan. */
  public boolean isAltered() {
    Manifest manifest = manifest().orElse(null);
    try {
      return manifest != null
          && (!manifest.provider().equals(report.selected())
              || manifest.changedDocuments(folder()).contains(NAME));
    } catch (IOException e) {
      throw new BadInputException("cannot read " + path + ": " + UserFiles.reason(e), e);
    }
  }

  private Optional<Manifest> manifest() {
    try {
      return path.endsWith(NAME) ? Optional.of(Manifest.read(folder())) : Optional.empty();
    } catch (BadInputException _) {
      // A report is worth reading without its bundle.
      return Optional.empty();
    }
  }

  private Path folder() {
    return path.toAbsolutePath().resolveSibling("");
  }

  /** Returns the JSON with the very fields that the file has. */
  public String json() {
    return Json.write(tree);
  }

  /** Refuses to let another page take the place of the one beside a report. */
  public static void requireNotItsPage(Path file) {
    if (file.endsWith("report.html") && Files.exists(file.resolveSibling(NAME))) {
      throw new BadInputException(file + " is the place of a report; name another file");
    }
  }

  private static JsonNode parse(byte[] bytes) throws IOException {
    String start = UserFiles.text(bytes).stripLeading();
    if (start.regionMatches(true, 0, "<!doctype html", 0, 14)) {
      throw new BadInputException("it is a web page; name the " + NAME + " that lies beside it");
    }
    if (start.startsWith("version https://git-lfs")) {
      throw new BadInputException("it is a Git LFS pointer; fetch the file with 'git lfs pull'");
    }
    if (!start.startsWith("{")) {
      throw foreign("it holds no JSON object");
    }
    try {
      return Json.parse(bytes, JsonNode.class);
    } catch (JacksonException e) {
      JsonLocation at = e.getLocation();
      boolean ended =
          String.valueOf(e.getOriginalMessage()).contains("end-of-input")
              || (at != null && at.getByteOffset() >= bytes.length - "false".length());
      throw ended
          ? new BadInputException("it is truncated: the JSON ends too soon", e)
          : damaged("the JSON is broken" + (at == null ? "" : " in line " + at.getLineNr()));
    }
  }

  private static void checkFormat(JsonNode tree) {
    // A later schema may change any other field.
    JsonNode schema = tree.path("schema");
    boolean ours = tree.has("candidates") || tree.has("selected");
    if (!schema.isIntegralNumber() || !ours) {
      throw foreign("it lacks the fields 'schema' and 'candidates'");
    }
    if (schema.asDouble() > Report.SCHEMA) {
      throw new BadInputException(
          "it has schema %s, and this Lathe reads up to schema %s: upgrade Lathe"
              .formatted(schema, Report.SCHEMA));
    }
    if (schema.asDouble() < Report.SCHEMA) {
      throw new BadInputException(
          "it has schema " + schema + ", which no release wrote: optimize again");
    }
    List<String> violations = ReportSchema.violations(tree);
    if (!violations.isEmpty()) {
      throw damaged(violations.getFirst());
    }
  }

  /** Checks what a schema cannot: that the parts agree with each other. */
  private static void checkSense(Report report) {
    Evidence evidence = new Evidence(report);
    double weights = report.workload().stream().mapToDouble(Report.Traffic::weight).sum();
    if (!(weights > 0 && Double.isFinite(weights))) {
      throw damaged("its cases' weights add up to " + weights);
    }
    for (String name :
        Stream.concat(Stream.ofNullable(report.selected()), Stream.ofNullable(report.baseline()))
            .toList()) {
      if (evidence.row(name).isEmpty()) {
        throw damaged("'" + name + "' is not among its candidates");
      }
    }
    if (report.selected() != null && evidence.timed(report.selected()).isEmpty()) {
      throw damaged("the selected plan has no times");
    }
    for (Evidence.Timed each : evidence.timed()) {
      for (Report.Traffic traffic : report.workload()) {
        boolean sampled =
            Evidence.samples(each.row(), traffic.name())
                .filter(one -> !one.samplesMs().isEmpty())
                .isPresent();
        if (traffic.weight() > 0 && !sampled) {
          throw damaged(
              "'%s' has no samples of case '%s'".formatted(each.row().name(), traffic.name()));
        }
      }
    }
  }

  private static BadInputException foreign(String why) {
    return new BadInputException("it is not a Lathe report: " + why);
  }

  private static BadInputException damaged(String how) {
    return new BadInputException("it is damaged: " + how);
  }
}
