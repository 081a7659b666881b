package io.lathe.inspect;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** A summary for the terminal, and its main facts for the page. */
final class SummaryText {
  private SummaryText() {}

  static String of(ModelSummary summary) {
    Table facts =
        new Table(
            summary.bundle() == null ? "model" : "bundle",
            Table.oneLine(summary.name()).replaceFirst("^>", " >"));
    facts(summary).forEach(fact -> facts.add(fact.getFirst(), fact.getLast()));
    Table signature = new Table("signature", "name", "type");
    summary.inputs().forEach(value -> add(signature, "input", value));
    summary.outputs().forEach(value -> add(signature, "output", value));
    return String.join("\n", facts.toText(), signature.toText(), operators(summary).toText());
  }

  private static void add(Table table, String side, ModelSummary.Value value) {
    table.add(value.optional() ? "optional " + side : side, value.name(), value.type());
  }

  /** Returns pairs of a name and a value. */
  static List<List<String>> facts(ModelSummary summary) {
    List<List<String>> facts = new ArrayList<>();
    String nodes = Numbers.count(summary.nodes());
    ModelSummary.BundleFacts bundle = summary.bundle();
    if (bundle != null) {
      String plan = bundle.provider();
      if (bundle.meanMs() != null) {
        plan +=
            " (%s, %s), %s ms a call in its report"
                .formatted(bundle.device(), bundle.precision(), Numbers.millis(bundle.meanMs()));
      }
      facts.add(List.of("plan", plan));
      if (bundle.originalNodes() != null) {
        nodes += " stored; the original had " + Numbers.count(bundle.originalNodes());
      }
    }
    if (!summary.producer().isEmpty()) {
      facts.add(List.of("producer", summary.producer()));
    }
    facts.add(
        List.of(
            "opsets",
            summary.opsets().entrySet().stream()
                .map(opset -> opset.getKey() + " " + opset.getValue())
                .collect(joining(", ", "", " (IR " + summary.irVersion() + ")"))));
    facts.add(List.of("nodes", nodes));
    facts.add(List.of("parameters", parameters(summary)));
    facts.add(List.of("FLOPs", flops(summary)));
    return facts;
  }

  private static String parameters(ModelSummary summary) {
    Map<String, Long> types = summary.parametersByType();
    if (types.isEmpty()) {
      return "none";
    }
    return "%s (%s), %s MiB"
        .formatted(
            Numbers.count(summary.parameters()),
            types.entrySet().stream()
                .map(t -> (types.size() > 1 ? Numbers.count(t.getValue()) + " " : "") + t.getKey())
                .collect(joining(", ")),
            Numbers.mebibytes(summary.parameterBytes()));
  }

  private static String flops(ModelSummary summary) {
    long flops = summary.flops();
    int power = flops < 1000 ? 0 : (int) Math.log10((double) flops) / 3;
    String text =
        power == 0
            ? Long.toString(flops)
            : Numbers.number("%.2f ", flops / Math.pow(1000, power)) + "kMGTPE".charAt(power - 1);
    if (!summary.shapes().isEmpty()) {
      text +=
          summary.shapes().entrySet().stream()
              .map(each -> each.getKey() + each.getValue().toString().replace(" ", ""))
              .collect(joining(", ", " for ", ""));
    }
    return summary.uncountedNodes() == 0
        ? text
        : "at least %s; not counted: %s"
            .formatted(text, Numbers.count(summary.uncountedNodes(), "node"));
  }

  private static Table operators(ModelSummary summary) {
    Table table =
        new Table("operator", ">nodes", ">parameters", ">FLOPs", ">share", ">not counted");
    for (ModelSummary.Operator op : summary.operators()) {
      table.add(
          op.op(),
          Numbers.count(op.nodes()),
          op.parameters() == 0 ? "" : Numbers.count(op.parameters()),
          op.uncountedNodes() == op.nodes() ? Numbers.NONE : Numbers.count(op.flops()),
          op.flops() == 0 ? "" : Numbers.percent((double) op.flops() / (double) summary.flops()),
          op.uncountedNodes() == 0 ? "" : Numbers.count(op.uncountedNodes()));
    }
    return table;
  }
}
