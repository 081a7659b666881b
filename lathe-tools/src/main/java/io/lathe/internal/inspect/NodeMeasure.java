package io.lathe.internal.inspect;

import io.lathe.internal.report.Report;
import java.util.ArrayList;
import java.util.List;

/**
 * Figures by which the page can colour a graph.
 *
 * @param method how they were measured, in a sentence or two
 */
public record NodeMeasure(String title, Kind kind, String method, List<Reading> readings) {
  enum Kind {
    /** Milliseconds, of nodes that ran together. They add up. */
    TIME,
    /** The relative L2 error of a value. The largest counts. */
    ERROR
  }

  /** A figure, with the names of the nodes or of the value that it belongs to. */
  record Reading(List<String> names, double value) {}

  /** Returns the time of each node and the error of each output, as far as a report has them. */
  public static List<NodeMeasure> of(StoredPlan plan) {
    List<NodeMeasure> measures = new ArrayList<>();
    plan.report()
        .map(Report::profile)
        .ifPresent(
            profile ->
                measures.add(
                    new NodeMeasure(
                        "Time before optimizing",
                        Kind.TIME,
                        profile.method(),
                        profile.entries().stream()
                            .map(entry -> new Reading(List.of(entry.node()), entry.millis()))
                            .toList())));
    measures.add(
        new NodeMeasure(
            "Error of the outputs",
            Kind.ERROR,
            "The plan's largest relative L2 error in the report's checks, which compare outputs"
                + " alone. 'lathe numerics' measures each layer.",
            plan.row().stream()
                .flatMap(row -> row.parity().stream())
                .flatMap(check -> check.outputs().stream())
                .map(output -> new Reading(List.of(output.name()), output.relativeL2()))
                .toList()));
    return measures.stream().filter(measure -> !measure.readings.isEmpty()).toList();
  }
}
