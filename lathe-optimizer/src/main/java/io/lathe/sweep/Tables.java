package io.lathe.sweep;

import static io.lathe.internal.text.Numbers.millis;
import static io.lathe.internal.text.Numbers.rate;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.sweep.SweepResult.Gpu;
import io.lathe.sweep.SweepResult.Latency;
import io.lathe.sweep.SweepResult.Row;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A sweep in tables and sentences, for the terminal and the page. */
record Tables(SweepResult result) {
  private static final Gpu NO_GPU = new Gpu(null, null, null, null);

  /** Groups the rows that differ in nothing but their batch size. */
  static List<List<Row>> series(List<Row> rows) {
    Map<List<Object>, List<Row>> groups = new LinkedHashMap<>();
    for (Row row : rows) {
      groups.computeIfAbsent(List.of(row.name(), row.callers()), _ -> new ArrayList<>()).add(row);
    }
    return List.copyOf(groups.values());
  }

  static double throughput(Row row) {
    return Objects.requireNonNullElse(row.itemsPerSecond(), row.callsPerSecond());
  }

  static String unit(Row row) {
    return row.itemsPerSecond() == null ? "calls/s" : "items/s";
  }

  String text() {
    return Table.blocks(
        Table.paragraph(title() + ". Times of a call, in ms:") + latency().toText(),
        load().toText(),
        gpu().toTextIfAny(),
        failures().toTextIfAny(),
        Table.paragraphs(verdicts().stream()));
  }

  String title() {
    return result.subject() + (result.provider() == null ? "" : " on " + result.provider());
  }

  Table latency() {
    Table table = table(">mean", ">sd", ">min", ">p50", ">p90", ">p95", ">p99", ">max");
    for (Row row : result.rows()) {
      Latency ms = row.latencyMs();
      add(
          table,
          row,
          millis(ms.mean()),
          millis(ms.deviation()),
          millis(ms.min()),
          millis(ms.p50()),
          millis(ms.p90()),
          millis(ms.p95()),
          millis(ms.p99()),
          millis(ms.max()));
    }
    return table;
  }

  Table load() {
    Table table = table(">calls", ">calls/s", ">items/s", ">first ms", ">host MiB", ">GPU MiB");
    for (Row row : result.rows()) {
      add(
          table,
          row,
          Numbers.count(row.calls()),
          rate(row.callsPerSecond()),
          rate(row.itemsPerSecond()),
          millis(row.firstCallMs()),
          Numbers.mebibytes(row.hostBytes()),
          Numbers.mebibytes(row.deviceBytes()));
    }
    return table;
  }

  Table gpu() {
    Table table = table(">GPU busy", ">power W", ">mJ/call", ">mJ/item", ">whole GPU MiB");
    for (Row row : result.rows()) {
      Gpu gpu = row.gpu();
      if (gpu != null && !gpu.equals(NO_GPU)) {
        Double busy = gpu.utilisation();
        Double joules = gpu.joulesPerCall();
        Long batch = row.batch();
        add(
            table,
            row,
            busy == null ? Numbers.NONE : Numbers.percent(busy),
            Numbers.number("%.1f", gpu.watts()),
            millis(joules == null ? null : 1000 * joules),
            millis(joules == null || batch == null || batch == 0 ? null : 1000 * joules / batch),
            Numbers.mebibytes(gpu.usedBytes()));
      }
    }
    return table;
  }

  Table failures() {
    Table table = table("failed because");
    result.failures().forEach(f -> table.add(cells(f.name(), f.batch(), f.callers(), f.reason())));
    return table;
  }

  Table shapes() {
    Table table = new Table("case", ">batch", "inputs");
    result.rows().stream()
        .map(row -> List.of(shown(row.name()), Numbers.count(row.batch()), inputs(row)))
        .distinct()
        .forEach(cells -> table.add(cells.toArray(String[]::new)));
    return table;
  }

  private static String inputs(Row row) {
    return row.shapes().entrySet().stream()
        .map(input -> input.getKey() + input.getValue())
        .collect(Collectors.joining(" "));
  }

  /** Names the best batch of each series, where there was a choice or a limit. */
  List<String> verdicts() {
    Double limit = result.maxP99Ms();
    String within = limit == null ? "" : " with p99 within " + Numbers.exact(limit) + " ms";
    List<String> verdicts = new ArrayList<>();
    for (List<Row> series : series(result.rows())) {
      if (limit == null && series.size() == 1) {
        continue;
      }
      Row best = series.stream().filter(result.best()::contains).findFirst().orElse(null);
      double lowest = series.stream().mapToDouble(row -> row.latencyMs().p99()).min().orElseThrow();
      verdicts.add(
          "Best for %s%s: %s."
              .formatted(
                  label(series.getFirst()),
                  within,
                  best == null
                      ? "none, as the lowest p99 is " + millis(lowest) + " ms"
                      : "%s%s %s, p99 %s ms"
                          .formatted(
                              best.batch() == null ? "" : "batch " + best.batch() + ", at ",
                              rate(throughput(best)),
                              unit(best),
                              millis(best.latencyMs().p99()))));
    }
    return verdicts;
  }

  /** Names a row's series. */
  String label(Row row) {
    String name = shown(row.name());
    return (name.isEmpty() ? "" : name + " and ") + Numbers.count(row.callers(), "caller");
  }

  /** The name of the only case tells nothing apart. */
  String shown(String name) {
    boolean only =
        Stream.concat(
                result.rows().stream().map(Row::name),
                result.failures().stream().map(SweepResult.Failure::name))
            .allMatch(name::equals);
    return only ? "" : name;
  }

  private static Table table(String... headings) {
    return new Table(
        Stream.concat(Stream.of("case", ">batch", ">callers"), Stream.of(headings))
            .toArray(String[]::new));
  }

  private void add(Table table, Row row, String... figures) {
    table.add(cells(row.name(), row.batch(), row.callers(), figures));
  }

  private String[] cells(String name, @Nullable Long batch, int callers, String... rest) {
    return Stream.concat(
            Stream.of(shown(name), Numbers.count(batch), Numbers.count(callers)), Stream.of(rest))
        .toArray(String[]::new);
  }
}
