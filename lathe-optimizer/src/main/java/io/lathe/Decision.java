package io.lathe;

import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.bundle.TextSettings;
import io.lathe.internal.bundle.WithFile;
import io.lathe.internal.check.SeededCheck;
import io.lathe.internal.noise.FreshSeeds;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.HtmlReport;
import io.lathe.internal.report.page.TextReport;
import io.lathe.internal.select.Pipeline;
import io.lathe.internal.util.Json;
import io.lathe.model.Signature;
import io.lathe.plan.Candidate;
import io.lathe.plan.Plan;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalInt;

/**
 * The plan that won, and the evidence. Closing the decision and closing its plan are the same
 * thing, so do either or both; the report and {@link #saveBundle} go on working afterwards.
 */
public final class Decision implements AutoCloseable {
  private final Signature signature;
  private final Plan plan;
  private final Report report;
  private final Candidate saved;

  Decision(
      Signature signature, Pipeline.Outcome outcome, SeededCheck check, OptionalInt tokenLimit) {
    this.signature = FreshSeeds.signature(signature);
    this.plan = FreshSeeds.around(outcome.winner().plan());
    this.report = outcome.report();
    Candidate checked = check.addTo(outcome.winner());
    this.saved =
        tokenLimit.isEmpty()
            ? checked
            : new WithFile(checked, TextSettings.FILE, TextSettings.of(tokenLimit.getAsInt()));
  }

  /** Returns the very plan that was verified and timed, the same one each time. */
  public Plan plan() {
    return plan;
  }

  /** Returns the name of the plan's provider. */
  public String selected() {
    return Objects.requireNonNull(report.selected());
  }

  /** Returns why this plan was selected, in a sentence or two. */
  public String reason() {
    return report.reason();
  }

  /** Whether the plan came from the {@linkplain Optimizer.Builder#cache cache}. */
  public boolean cacheHit() {
    return report.cacheHit();
  }

  /** Returns what weakens the evidence, such as an output that does not depend on the input. */
  public List<String> warnings() {
    return report.warnings();
  }

  /** Returns the text of the bundle's {@code report.json}. */
  public String reportJson() {
    return Json.write(report);
  }

  /**
   * Saves the plan, its check and the report in a folder that is new, empty or a bundle already. A
   * bundle is replaced only by a complete one, and other files in its folder are kept.
   *
   * @throws io.lathe.error.BadInputException if the folder holds something else, or writing fails
   */
  public void saveBundle(Path folder) {
    Map<String, String> reports =
        Map.of("report.json", reportJson(), "report.html", HtmlReport.of(report));
    BundleWriter.write(folder, selected(), signature, saved, reports);
  }

  @Override
  public void close() {
    plan().close();
  }

  /**
   * Returns the bottlenecks, the table of candidates and the verdict, as the command prints them.
   */
  @Override
  public String toString() {
    return TextReport.of(report);
  }
}
