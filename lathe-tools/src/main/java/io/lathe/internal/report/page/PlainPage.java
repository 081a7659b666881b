package io.lathe.internal.report.page;

import io.lathe.internal.markup.Markup;
import java.util.List;

/**
 * A self-contained page of charts and tables in the report's style.
 *
 * @param kind the small line above the title
 * @param lead the sentences below it
 */
public record PlainPage(
    String kind, String title, List<String> lead, List<String> warnings, List<Section> sections) {
  public String html() {
    return Markup.fill(PlainPage.class, "plain.mustache", this);
  }
}
