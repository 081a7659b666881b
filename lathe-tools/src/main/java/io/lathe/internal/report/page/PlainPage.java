package io.lathe.internal.report.page;

import io.lathe.internal.report.chart.LineChart;
import io.lathe.internal.report.chart.RowChart;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A self-contained page of charts and tables in the report's style. All text is escaped. */
public final class PlainPage {
  private final Contents contents;

  record Contents(
      String kind,
      String title,
      List<String> lead,
      List<String> warnings,
      List<Section> sections) {}

  /**
   * Starts a page.
   *
   * @param kind the small line above the title
   * @param lead the sentences below it
   */
  public PlainPage(String kind, String title, List<String> lead) {
    this.contents = new Contents(kind, title, lead, new ArrayList<>(), new ArrayList<>());
  }

  /** Adds notices that stand out below the lead. */
  public PlainPage warnings(List<String> warnings) {
    contents.warnings().addAll(warnings);
    return this;
  }

  /** Begins the section to which what follows is added. */
  public PlainPage section(String title) {
    return section(new Section(title));
  }

  public PlainPage section(Section section) {
    contents.sections().add(section);
    return this;
  }

  public PlainPage text(List<String> paragraphs) {
    contents.sections().getLast().text(paragraphs);
    return this;
  }

  public PlainPage table(String caption, Table table) {
    contents.sections().getLast().table(caption, table);
    return this;
  }

  public PlainPage facts(String caption, Map<String, String> facts) {
    return table(caption, Details.facts("fact", facts));
  }

  public PlainPage chart(RowChart chart) {
    contents.sections().getLast().chart(chart);
    return this;
  }

  public PlainPage chart(LineChart chart) {
    contents.sections().getLast().chart(chart);
    return this;
  }

  public String html() {
    return HtmlReport.render("plain.mustache", contents);
  }
}
