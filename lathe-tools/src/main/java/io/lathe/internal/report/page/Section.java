package io.lathe.internal.report.page;

import io.lathe.internal.report.chart.LineChart;
import io.lathe.internal.report.chart.RowChart;
import io.lathe.internal.report.chart.Svg;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;

/** A part of the page, or a fold within one. Whatever has nothing to show is left out. */
public final class Section {
  private final String title;

  /** Each maps the name of its kind, as block.mustache knows it, to its contents. */
  private final List<Map<String, Object>> blocks = new ArrayList<>();

  /** A table under its caption. */
  record Captioned(String caption, List<Table.Cell> headings, List<List<Table.Cell>> rows) {}

  public Section(String title) {
    this.title = title;
  }

  String title() {
    return title;
  }

  String id() {
    return title.toLowerCase(Locale.ROOT);
  }

  List<Map<String, Object>> blocks() {
    return blocks;
  }

  public Section text(String text) {
    return text.isEmpty() ? this : add("paragraph", text);
  }

  public Section text(List<String> paragraphs) {
    paragraphs.forEach(this::text);
    return this;
  }

  public Section table(String caption, Table table) {
    return table.isEmpty()
        ? this
        : add("table", new Captioned(caption, table.headings(), table.rows()));
  }

  public Section chart(RowChart chart) {
    return chart.rows().isEmpty() ? text(chart.caption()) : add("rowChart", Svg.of(chart));
  }

  public Section chart(LineChart chart) {
    return add("lineChart", Svg.of(chart));
  }

  public Section fold(Section fold) {
    return fold.blocks.isEmpty() ? this : add("fold", fold);
  }

  /** Adds a fold of one table. */
  public Section fold(String title, Table table) {
    return fold(new Section(title).table(title, table));
  }

  /** Says this, if there has been nothing else to say. */
  public Section orElse(String text) {
    return blocks.isEmpty() ? text(text) : this;
  }

  private Section add(String kind, Object contents) {
    // The other kinds are false, or the template would look for them in the enclosing block.
    Map<String, Object> block = new HashMap<>();
    List.of("paragraph", "table", "rowChart", "lineChart", "fold")
        .forEach(each -> block.put(each, false));
    block.put(kind, contents);
    blocks.add(block);
    return this;
  }
}
