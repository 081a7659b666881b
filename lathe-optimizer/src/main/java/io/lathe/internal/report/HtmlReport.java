package io.lathe.internal.report;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.samskivert.mustache.Mustache;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.verify.Tolerance;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** A report as one page that needs no other file. The template escapes every value. */
public final class HtmlReport {
  private HtmlReport() {}

  /** A plan's median and 90th percentile, in percent of the chart's width. */
  record Bar(String name, boolean selected, String median, String tail, String label) {}

  /**
   * A part of the page.
   *
   * @param open whether it is shown without a click
   */
  record Section(String title, boolean open, List<String> paragraphs, List<Table> tables) {
    Section {
      tables = tables.stream().filter(table -> !table.rows().isEmpty()).toList();
    }
  }

  record Page(Report report, List<Bar> bars, List<Section> sections) {}

  public static String of(Report report) {
    try (Reader template =
        new InputStreamReader(
            Objects.requireNonNull(HtmlReport.class.getResourceAsStream("report.mustache")),
            UTF_8)) {
      return Mustache.compiler()
          .nullValue("no plan")
          .compile(template)
          .execute(new Page(report, bars(report), sections(report)));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<Bar> bars(Report report) {
    Map<String, Timings.Latency> timed = new LinkedHashMap<>();
    for (Report.Row row : report.candidates()) {
      Timings.Latency latency = row.latencyMs();
      if (latency != null) {
        timed.put(row.name(), latency);
      }
    }
    double longest = timed.values().stream().mapToDouble(Timings.Latency::p90).max().orElse(1);
    List<Bar> bars = new ArrayList<>();
    timed.forEach(
        (name, latency) ->
            bars.add(
                new Bar(
                    name,
                    name.equals(report.selected()),
                    Tables.number("%.1f", 100 * latency.p50() / longest),
                    Tables.number("%.1f", 100 * (latency.p90() - latency.p50()) / longest),
                    Tables.millis(latency.p50()) + " ms")));
    return bars;
  }

  private static List<Section> sections(Report report) {
    List<Section> sections = new ArrayList<>();
    sections.add(shown("Candidates", Tables.reasons(report), Tables.candidates(report)));
    sections.add(shown("Parity", List.of(rule(report.policy())), Tables.parity(report)));
    sections.add(
        shown(
            "Bottlenecks",
            List.of(report.profile().method()),
            Tables.operators(report.profile(), Integer.MAX_VALUE)));
    sections.add(
        shown(
            "Rewrites",
            List.of(TextReport.nodes(report.rewrites()) + "."),
            Tables.hits(report.rewrites()),
            Tables.declined(report.rewrites())));
    List<String> notes = new ArrayList<>(Tables.aboutWorkload(report));
    notes.addAll(report.notes());
    sections.add(shown("Workload and notes", notes, Tables.cases(report), Tables.workload(report)));
    if (!report.profile().entries().isEmpty()) {
      sections.add(folded("Time of each node", Tables.nodes(report.profile())));
    }
    for (Report.Row row : report.candidates()) {
      if (row.buildSeconds() != null) {
        Map<String, String> facts = new LinkedHashMap<>();
        facts.put("device", row.device());
        facts.put("precision", row.precision());
        Long bytes = row.deviceBytes();
        if (bytes != null) {
          facts.put("device memory", Tables.number("%.1f MiB", bytes / (double) (1 << 20)));
        }
        facts.putAll(row.configuration());
        sections.add(
            folded("Configuration of " + row.name(), Tables.facts(facts), Tables.placements(row)));
      }
    }
    sections.add(folded("Environment", Tables.facts(report.environment())));
    return sections;
  }

  private static String rule(Report.Policy policy) {
    List<String> limits = new ArrayList<>();
    if (policy.relativeL2() != null) {
      limits.add("a relative L2 error of " + policy.relativeL2());
    } else if (policy.allclose() == null) {
      limits.add("a relative L2 error of 1e-4 in FP32, or 1e-2 in TF32 and FP16");
    }
    limits.add(
        policy.allclose() instanceof Tolerance.Allclose(double rtol, double atol)
            ? "rtol " + rtol + " with atol " + atol + " in each element"
            : "ten times that in each element, relative to its size plus the output's RMS");
    if (policy.mismatchShare() > 0) {
      limits.add("a share of " + policy.mismatchShare() + " of integers differing");
    }
    return "The reference is ONNX Runtime on the CPU, with optimizations off, on the original model."
        + (" The limits are " + String.join("; ", limits) + ".");
  }

  private static Section shown(String title, List<String> paragraphs, Table... tables) {
    return new Section(title, true, paragraphs, List.of(tables));
  }

  private static Section folded(String title, Table... tables) {
    return new Section(title, false, List.of(), List.of(tables));
  }
}
