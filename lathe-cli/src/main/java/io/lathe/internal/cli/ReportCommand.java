package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.report.ReportSchema;
import io.lathe.internal.report.compare.Metric;
import io.lathe.internal.report.compare.RegressionGate;
import io.lathe.internal.report.compare.ReportComparison;
import io.lathe.internal.report.export.Export;
import io.lathe.internal.report.export.ExportFormat;
import io.lathe.internal.report.page.TextReport;
import java.math.BigDecimal;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Objects;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "report",
    customSynopsis = {
      "lathe report REPORT [--export DIR [--format KIND,...]]",
      "       lathe report BEFORE AFTER [--threshold 5%%] [--metric mean|p50|p99]",
      "       lathe report --schema"
    },
    description = "Show a saved report, export its figures, or compare two.",
    footer =
        """

        A comparison tests the whole workload and each case, by the confidence interval
        of the ratio after/before:
          slower     wholly above 1 + threshold; the status is 3
          faster     wholly below 1 / (1 + threshold)
          no worse   wholly below 1 + threshold
          unclear    on both sides of 1 + threshold
        A later run without a plan is a regression too. The status is 2 for other
        hardware, cases or shapes, and for too few calls: p99 needs 200 in each report.

        An export always has provenance.json, with checksums and settings, and:
          csv         candidates, cases, samples, confirmation, parity, profile and
                      rewrites; text that a spreadsheet would run gets a leading '
          json        results.json, with those tables but no samples, and report.json
          latex       table.tex, which needs no package, and the document results.tex
          paragraph   results.txt, with the setting, the result and any warnings
          png         latency, p99, speedup, pass-coverage and parity, at 300 dpi
          html        report.html
        Only the unedited files of an earlier export are replaced.""")
final class ReportCommand extends Subcommand {
  @Parameters(
      paramLabel = "REPORT",
      arity = "0..*",
      description = "A report.json, or a bundle. With two, a significant regression is status 3.")
  List<Path> reports = new ArrayList<>();

  @Option(
      names = "--export",
      paramLabel = "DIR",
      description = "Write tables, figures and a provenance manifest to this folder.")
  @Nullable Path export;

  @Option(
      names = "--format",
      split = ",",
      paramLabel = "KIND",
      description = "What to export: ${COMPLETION-CANDIDATES} (default: all).")
  List<ExportFormat> formats = new ArrayList<>();

  @Option(
      names = "--threshold",
      paramLabel = "SHARE",
      description = "How much slower is still no regression, as 5%% or 0.05 (default: 5%%).")
  @Nullable String threshold;

  @Option(
      names = "--metric",
      paramLabel = "mean|p50|p99",
      description = "The statistic to compare (default: mean).")
  @Nullable Metric metric;

  @Option(
      names = "--force",
      description = "Compare runs on other hardware or cases; let an export replace any file.")
  boolean force;

  @Option(names = "--schema", description = "Print the JSON Schema of report.json.")
  boolean schema;

  @Override
  public void run() {
    require(
        schema || !reports.isEmpty(), "name a report.json or a bundle; see 'lathe report --help'");
    require(reports.size() <= 2, "name one report to show, or two to compare");
    require(!schema || reports.isEmpty(), "--schema takes no report");
    require(export == null || reports.size() == 1, "--export takes one report");
    require(export != null || formats.isEmpty(), "--format needs --export DIR");
    require(
        reports.size() == 2 || (threshold == null && metric == null),
        "--threshold and --metric need two reports to compare");
    if (schema) {
      main.terminal.result(ReportSchema.text());
      return;
    }
    ReportFile first = read(reports.getFirst());
    if (reports.size() == 2) {
      compare(first, read(reports.getLast()));
    } else if (export != null) {
      export(first, export);
    } else {
      main.terminal.result(main.json ? first.json() : TextReport.whole(first.report()));
    }
  }

  private ReportFile read(Path path) {
    ReportFile file = ReportFile.read(path);
    if (file.isAltered()) {
      main.terminal.notice(
          "warning: " + file.path() + " is not the report that was saved with this bundle's plan");
    }
    return file;
  }

  private void compare(ReportFile before, ReportFile after) {
    RegressionGate gate =
        new RegressionGate(
            Objects.requireNonNullElse(metric, Metric.MEAN),
            threshold == null ? RegressionGate.DEFAULT_THRESHOLD : share(threshold),
            force);
    ReportComparison comparison = gate.compare(before.report(), after.report());
    main.print(comparison, comparison.toText());
    if (comparison.regression()) {
      throw new NoPlanException(after.path() + " is a regression from " + before.path());
    }
  }

  private void export(ReportFile report, Path folder) {
    Export done =
        Export.write(
            report,
            formats.isEmpty() ? EnumSet.allOf(ExportFormat.class) : EnumSet.copyOf(formats),
            folder,
            force);
    if (!done.stale().isEmpty()) {
      main.terminal.notice(
          "warning: these files are still from another report: " + String.join(", ", done.stale()));
    }
    main.print(
        done,
        done.files().stream()
            .map(name -> written("Written", folder.resolve(name)))
            .collect(Collectors.joining()));
  }

  /** A bare 5 could mean 5% or 500%, so it is refused. */
  private static double share(String text) {
    require(
        text.matches("(\\d+\\.?\\d*|\\.\\d+) ?%|0?\\.\\d+|0"),
        "--threshold '"
            + text
            + "' is neither a percentage such as 5% nor a share below 1 such as 0.05");
    return new BigDecimal(text.replace("%", "").strip())
        .movePointLeft(text.endsWith("%") ? 2 : 0)
        .doubleValue();
  }

  private static void require(boolean condition, String otherwise) {
    if (!condition) {
      throw new BadInputException(otherwise);
    }
  }
}
