package io.lathe.internal.measure;

import io.lathe.internal.util.Quantiles;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Function;
import java.util.function.IntPredicate;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * One plan's calls in one race, in milliseconds. Every round has the same number of a case's calls.
 *
 * @param rounds for each round, the weighted mean call
 */
public record Timings(List<Series> cases, List<Double> rounds) {
  /**
   * One case's calls, in the order in which they were made.
   *
   * @param share the case's share of the workload; the shares add up to 1
   * @param drawn whether they were drawn from ranges, and so differ in size
   */
  public record Series(String name, double share, List<Double> samples, boolean drawn) {
    public Series(String name, double share, List<Double> samples) {
      this(name, share, samples, false);
    }
  }

  /** A distribution of call times. */
  public record Latency(double mean, double p50, double p90, double p95, double p99) {}

  /** One call, with its share of its round. */
  private record Weighted(double millis, double weight, int round) {}

  /** Returns the timings of calls that were made in this many rounds. */
  public static Timings of(List<Series> cases, int rounds) {
    double[] means = new double[rounds];
    weigh(cases, rounds).forEach(call -> means[call.round()] += call.weight() * call.millis());
    return new Timings(cases, Arrays.stream(means).boxed().toList());
  }

  /** Returns the chosen cases as a workload of their own. If none has traffic, they count alike. */
  public Timings only(IntPredicate chosen) {
    List<Series> kept =
        IntStream.range(0, cases.size()).filter(chosen).mapToObj(cases::get).toList();
    double total = kept.stream().mapToDouble(Series::share).sum();
    return of(
        kept.stream()
            .map(
                each ->
                    new Series(
                        each.name(),
                        total > 0 ? each.share() / total : 1.0 / kept.size(),
                        each.samples(),
                        each.drawn()))
            .toList(),
        rounds.size());
  }

  /** Returns the rounds from this one on. */
  public Timings since(int round) {
    return withSamples(
        each -> each.samples().subList(round * callsPerRound(each), each.samples().size()),
        rounds.size() - round);
  }

  /**
   * Returns one round of each case's fastest call, which other work has disturbed least. The
   * fastest of drawn calls is merely the smallest, so they all stay.
   */
  public Timings fastest() {
    return withSamples(
        each -> each.drawn() ? each.samples() : List.of(Collections.min(each.samples())), 1);
  }

  private Timings withSamples(Function<Series, List<Double>> kept, int inRounds) {
    return of(
        cases.stream()
            .map(each -> new Series(each.name(), each.share(), kept.apply(each), each.drawn()))
            .toList(),
        inRounds);
  }

  public int callsPerRound(Series series) {
    return series.samples().size() / rounds.size();
  }

  /**
   * Returns the rounds' upper quartile over their lower one, which is near 1 on a quiet machine.
   * Drawn calls differ from round to round anyway, and do not count.
   */
  public double spread() {
    List<Double> alike =
        cases.stream().anyMatch(Series::drawn) ? only(i -> !cases.get(i).drawn()).rounds() : rounds;
    return cases.stream().allMatch(Series::drawn)
        ? 1
        : Quantiles.of(alike.stream().mapToDouble(ms -> ms), 0.75)
            / Quantiles.fromTop(alike.stream().mapToDouble(ms -> ms), 0.75);
  }

  /** Returns the distribution of the mixture of cases, each by its share. */
  public Latency latency() {
    Weighted[] calls = fastestFirst(1);
    int[] once = {1};
    return new Latency(
        Arrays.stream(calls).mapToDouble(call -> call.millis() * call.weight()).sum(),
        quantile(calls, 0.5, once),
        quantile(calls, 0.9, once),
        quantile(calls, 0.95, once),
        quantile(calls, 0.99, once));
  }

  /** Returns the mixture's mean. */
  public TimingScore mean() {
    return total(0, 1);
  }

  /** Returns the time of some calls of the mixture, after a fixed cost. */
  public TimingScore total(double fixedMillis, double calls) {
    double[] means = rounds.stream().mapToDouble(mean -> mean).toArray();
    return new TimingScore(
        this,
        counts -> {
          double sum = 0;
          for (int round = 0; round < counts.length; round++) {
            sum += counts[round] * means[round];
          }
          return fixedMillis + calls * sum / counts.length;
        });
  }

  /** Returns the least time within which this share of the mixture's calls end. */
  public TimingScore quantile(double level) {
    Weighted[] calls = fastestFirst(rounds.size());
    return new TimingScore(this, counts -> quantile(calls, level, counts));
  }

  private static double quantile(Weighted[] calls, double level, int[] counts) {
    IntToDoubleFunction drawn =
        i -> calls[i].round() < counts.length ? counts[calls[i].round()] * calls[i].weight() : 0;
    return calls[Quantiles.index(calls.length, drawn, counts.length, level)].millis();
  }

  private Weighted[] fastestFirst(int inRounds) {
    return weigh(cases, inRounds).stream()
        .sorted(Comparator.comparingDouble(Weighted::millis))
        .toArray(Weighted[]::new);
  }

  private static List<Weighted> weigh(List<Series> cases, int rounds) {
    List<Weighted> all = new ArrayList<>();
    for (Series series : cases) {
      int perRound = series.samples().size() / rounds;
      for (int i = 0; i < perRound * rounds; i++) {
        all.add(new Weighted(series.samples().get(i), series.share() / perRound, i / perRound));
      }
    }
    return all;
  }
}
