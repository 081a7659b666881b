package io.lathe.internal.report;

import io.lathe.internal.measure.Memory;
import io.lathe.internal.measure.Speedup;
import io.lathe.internal.measure.Speedups;
import io.lathe.internal.measure.Timings;
import io.lathe.internal.parity.Parity;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Answers the questions that every rendering asks of a report. */
public record Evidence(Report report) {
  /** A candidate that has times. */
  public record Timed(Report.Row row, Timings.Latency latency) {}

  public Optional<Report.Row> row(@Nullable String name) {
    return report.candidates().stream().filter(row -> row.name().equals(name)).findFirst();
  }

  public List<Timed> timed() {
    return report.candidates().stream()
        .flatMap(row -> Stream.ofNullable(row.latencyMs()).map(latency -> new Timed(row, latency)))
        .toList();
  }

  public Optional<Timed> timed(@Nullable String name) {
    return timed().stream().filter(each -> each.row().name().equals(name)).findFirst();
  }

  public boolean isSelected(Report.Row row) {
    return row.name().equals(report.selected());
  }

  public boolean isBaseline(Report.Row row) {
    return row.name().equals(report.baseline());
  }

  /** Returns what a candidate is in the decision, or nothing. */
  public String role(Report.Row row) {
    if (isBaseline(row)) {
      return isSelected(row) ? "baseline, selected" : "baseline";
    }
    return isSelected(row) ? "selected" : "";
  }

  /** Returns the plan to set beside the baseline: the winner, or else the best of the others. */
  public Optional<Report.Row> rival() {
    return timed().stream()
        .filter(each -> !isBaseline(each.row()))
        .max(
            Comparator.comparing((Timed each) -> isSelected(each.row()))
                .thenComparing(each -> each.row().status() == Report.Status.VALID)
                .thenComparing(
                    each ->
                        Objects.requireNonNullElse(each.row().speedup(), -each.latency().mean())))
        .map(Timed::row);
  }

  /** Returns a case's share of the traffic. */
  public double share(String caseName) {
    double total = report.workload().stream().mapToDouble(Report.Traffic::weight).sum();
    return report.workload().stream()
        .filter(each -> each.name().equals(caseName))
        .mapToDouble(each -> each.weight() / total)
        .sum();
  }

  public List<Timings.Series> series(Report.Row row) {
    return row.cases().stream()
        .map(each -> new Timings.Series(each.name(), share(each.name()), each.samplesMs()))
        .toList();
  }

  public Mixture mixture(Report.Row row) {
    return new Mixture(series(row));
  }

  public Mixture mixture(ConfirmationRun.Finalist finalist) {
    return new Mixture(
        finalist.cases().stream()
            .map(each -> new Timings.Series(each.name(), share(each.name()), each.samplesMs()))
            .toList());
  }

  /** Returns a candidate's P99, if it was timed in enough calls for one. */
  public Optional<Double> p99(Report.Row row) {
    return Optional.ofNullable(row.latencyMs())
        .filter(_ -> mixture(row).supports(0.99))
        .map(Timings.Latency::p99);
  }

  /** Returns how many of a candidate's calls were timed. */
  public static int calls(Report.Row row) {
    return row.cases().stream().mapToInt(each -> each.samplesMs().size()).sum();
  }

  public static Optional<Report.Samples> samples(Report.Row row, String caseName) {
    return row.cases().stream().filter(each -> each.name().equals(caseName)).findFirst();
  }

  /** Returns the speed-up by the objective with its bounds, which the baseline has no need of. */
  public @Nullable Speedup speedup(Report.Row row) {
    Speedups speedups = row.speedups();
    if (speedups == null || isBaseline(row)) {
      return null;
    }
    return switch (report.policy().objective()) {
      case "p99" -> speedups.p99();
      case "lifecycle" -> speedups.lifecycle();
      default -> speedups.mean();
    };
  }

  /** Returns the speed-up of one case's mean; likewise none for the baseline. */
  public @Nullable Speedup speedup(Report.Row row, Report.Samples samples) {
    Speedups speedups = samples.speedups();
    return speedups == null || isBaseline(row) ? null : speedups.mean();
  }

  public List<ConfirmationRun.Duel> duels() {
    ConfirmationRun run = report.confirmationRun();
    return run == null ? List.of() : run.duels();
  }

  /**
   * Returns the winner's speed-up over the baseline in the confirmation run. That is the figure to
   * quote, since the first race flatters whichever plan was luckiest in it.
   */
  public Optional<Speedup> confirmed() {
    if (report.selected() == null || Objects.equals(report.selected(), report.baseline())) {
      return Optional.empty();
    }
    return duels().stream()
        .filter(duel -> duel.challenger().equals(report.selected()))
        .filter(duel -> duel.incumbent().equals(report.baseline()))
        .map(ConfirmationRun.Duel::speedup)
        .findFirst();
  }

  public static Stream<Parity.Output> outputs(List<Report.Check> checks) {
    return checks.stream().flatMap(check -> check.outputs().stream());
  }

  public static @Nullable Double worstL2(List<Report.Check> checks) {
    return worst(checks, Parity.Output::shownL2);
  }

  public static @Nullable Double worstError(List<Report.Check> checks) {
    return worst(checks, Parity.Output::shownError);
  }

  /** An output that is exact says nothing of one that failed without a figure. */
  private static @Nullable Double worst(
      List<Report.Check> checks, Function<Parity.Output, Optional<Double>> error) {
    List<Optional<Double>> errors = outputs(checks).map(error).toList();
    return errors.stream()
        .flatMap(Optional::stream)
        .max(Double::compare)
        .filter(worst -> worst > 0 || !errors.contains(Optional.empty()))
        .orElse(null);
  }

  public static boolean passed(List<Report.Check> checks) {
    return checks.stream().allMatch(check -> check.failure() == null);
  }

  /** Returns the limit on a candidate's relative L2 error, if there was one. */
  public @Nullable Double l2Limit(Report.Row row) {
    if (report.policy().maxError() != null && report.policy().allow().contains(row.precision())) {
      return report.policy().maxError();
    }
    Double given = report.policy().relativeL2();
    if (given != null || report.policy().allclose() != null) {
      return given;
    }
    return Stream.of(Precision.values())
        .filter(precision -> Report.label(precision).equals(row.precision()))
        .map(
            precision ->
                leeway(row.device())
                    .l2Limit(precision)
                    .orElse(Tolerance.DEFAULT.l2Limit(precision).getAsDouble()))
        .findFirst()
        .orElse(null);
  }

  private QuantizedTolerance leeway(String device) {
    return Objects.requireNonNullElse(report.policy().leeway(), QuantizedTolerance.NONE)
        .on(device.equals(Report.label(Device.CPU)) ? Device.CPU : Device.CUDA);
  }

  /** Whether a candidate was held to the wider limits of a quantized model. */
  public boolean hadLeeway(Report.Row row) {
    return !row.parity().isEmpty() && !leeway(row.device()).moves().isEmpty();
  }

  /** Returns a candidate's memory, with no figures if it was not measured. */
  public static Memory memory(Report.Row row) {
    return Objects.requireNonNullElse(row.memory(), new Memory(null, null, null, null));
  }

  /** Whether plans were compared with the user's own outputs, and not with ONNX Runtime's. */
  public boolean restsOnSamples() {
    return report.workload().stream().anyMatch(Report.Traffic::sampleOutputs);
  }
}
