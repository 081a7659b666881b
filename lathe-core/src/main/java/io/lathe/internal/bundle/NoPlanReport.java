package io.lathe.internal.bundle;

import com.fasterxml.jackson.databind.JsonNode;
import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Json;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.function.Function;

/** The report that stands where a bundle would have, when no plan qualified. */
public final class NoPlanReport {
  private NoPlanReport() {}

  /**
   * Writes the report, under another name if the folder has a bundle with a report of its own.
   *
   * @param page makes the HTML page from the JSON file
   * @return the page's file
   */
  public static Path write(Path folder, String json, Function<Path, String> page) {
    BundleWriter.checkDestination(folder);
    String name = Files.exists(folder.resolve(Manifest.FILE)) ? "no-plan" : "report";
    Path data = folder.resolve(name + ".json");
    Path html = folder.resolve(name + ".html");
    AtomicFiles.writeString(data, json);
    AtomicFiles.writeString(html, page.apply(data));
    return html;
  }

  /** Returns the names of such a report's files in a folder, which the next run may replace. */
  static Set<String> filesIn(Path folder) {
    try {
      JsonNode report = Json.read(folder.resolve("report.json"), JsonNode.class);
      return report.has("schema") && report.has("candidates") && report.path("selected").isNull()
          ? Set.of("report.json", "report.html")
          : Set.of();
    } catch (BadInputException _) {
      return Set.of();
    }
  }
}
