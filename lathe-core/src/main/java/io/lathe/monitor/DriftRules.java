package io.lathe.monitor;

import io.lathe.monitor.Snapshot.Drift;
import io.lathe.monitor.Snapshot.Traffic;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Says how one window's calls differ from those that a bundle was tuned for. */
record DriftRules(double maxUnplanned, double maxMixShift, double maxSlowdown) {
  static final DriftRules DEFAULT = new DriftRules(0.1, 0.2, 1.5);

  /** A median of fewer calls is too easily moved by one pause. */
  private static final int FEWEST_FOR_A_MEDIAN = 20;

  private static final String RETUNE = "record the traffic and optimize again";

  List<Drift> judge(List<Traffic> window, double seconds) {
    List<Traffic> planned = window.stream().filter(each -> each.plannedAs() != null).toList();
    double inFlight =
        window.stream().mapToDouble(each -> each.latencies().totalMs()).sum() / (1000 * seconds);
    return Stream.of(shapes(window, planned), mix(planned), latency(planned, inFlight))
        .flatMap(Optional::stream)
        .toList();
  }

  private Optional<Drift> shapes(List<Traffic> window, List<Traffic> planned) {
    double share = (calls(window) - calls(planned)) / calls(window);
    return window.stream()
        .filter(each -> each.plannedAs() == null && share > maxUnplanned)
        .max(Comparator.comparingLong(Traffic::calls))
        .map(
            commonest ->
                new Drift(
                    Drift.Kind.SHAPES,
                    share,
                    maxUnplanned,
                    text(
                        "%.0f%% of the calls have unplanned shapes, most often %s: %s",
                        100 * share, commonest.shapes(), RETUNE)));
  }

  /** The total variation distance between the two mixes. */
  private Optional<Drift> mix(List<Traffic> planned) {
    double calls = calls(planned);
    double shift = planned.stream().mapToDouble(each -> Math.abs(excess(each, calls))).sum() / 2;
    // Calls drawn from the tuned mix itself are, on average, no farther from it than this.
    double limit = maxMixShift + Math.sqrt((planned.size() - 1) / calls) / 2;
    return planned.stream()
        .filter(_ -> calls > 0 && shift > limit)
        .max(Comparator.comparingDouble(each -> excess(each, calls)))
        .map(
            grown ->
                new Drift(
                    Drift.Kind.MIX,
                    shift,
                    limit,
                    text(
                        "case '%s' has %.0f%% of the planned calls, and was tuned for %.0f%%: %s",
                        grown.plannedAs(),
                        100 * (double) grown.calls() / calls,
                        100 * tunedShare(grown),
                        RETUNE)));
  }

  private Optional<Drift> latency(List<Traffic> planned, double inFlight) {
    String cause =
        inFlight > 1.05
            ? text("%.1f calls ran at once on average, and it was timed alone", inFlight)
            : "the machine may be busier or slower than the one that it was tuned on";
    return planned.stream()
        .filter(each -> each.latencies().calls() >= FEWEST_FOR_A_MEDIAN)
        .filter(each -> slowdown(each) > maxSlowdown)
        .max(Comparator.comparingDouble(DriftRules::slowdown))
        .map(
            worst ->
                new Drift(
                    Drift.Kind.LATENCY,
                    slowdown(worst),
                    maxSlowdown,
                    text(
                        "the median of case '%s' is %.3f ms, %.2f times the tuned %.3f ms: %s",
                        worst.plannedAs(),
                        worst.latencies().percentileMs(50),
                        slowdown(worst),
                        worst.tunedMedianMs(),
                        cause)));
  }

  private static double slowdown(Traffic each) {
    return each.latencies().percentileMs(50)
        / Objects.requireNonNullElse(each.tunedMedianMs(), Double.NaN);
  }

  private static double excess(Traffic each, double calls) {
    return (double) each.calls() / calls - tunedShare(each);
  }

  private static double tunedShare(Traffic each) {
    return Objects.requireNonNullElse(each.tunedShare(), 0.0);
  }

  private static double calls(List<Traffic> traffic) {
    return (double) traffic.stream().mapToLong(Traffic::calls).sum();
  }

  @SuppressWarnings("AnnotateFormatMethod")
  private static String text(String format, @Nullable Object... values) {
    return String.format(Locale.ROOT, format, values);
  }
}
