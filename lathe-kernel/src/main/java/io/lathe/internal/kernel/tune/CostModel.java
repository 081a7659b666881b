package io.lathe.internal.kernel.tune;

import io.lathe.internal.kernel.tune.TrialProposer.Offer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Predicts the times of one template's choices on one task. It is a Gaussian process for what the
 * header's estimate gets wrong, over the task's own trials and those of the tasks most like it.
 *
 * <p>Its unit is the logarithm of a time over the best of the same series, flattened towards the
 * slow end, where precision is of no use.
 */
final class CostModel {
  // The deviations of the parts of the error: smooth, linear in the features, by each knob's value,
  // and in proportion to the estimate. The last is that of a measurement.
  private static final double SMOOTH = 0.15;
  private static final double LINEAR = 0.1;
  private static final double BY_KNOB = 0.05;
  private static final double SLOPE = 0.3;
  private static final double NOISE = 0.03;

  // The parts of that error which all tasks share, which similar ones do, and which none does.
  private static final double SHARED = 0.4;
  private static final double SIMILAR = 0.4;
  private static final double OWN = 0.2;

  /** How much of the estimate's differences is believed at first. */
  private static final double TRUST = 0.8;

  /** Without an estimate, all of a time is error. */
  private static final double BLIND = 2;

  /** The first guess at the error's size weighs as much as this many trials. */
  private static final double PRIOR_TRIALS = 8;

  private static final double FLATTENING = 0.5;

  /** A failure counts as this much slower than the best, which steers away from its neighbours. */
  private static final double FAILURE = Math.log(4);

  private static final int RELATED_TRIALS = 192;
  private static final int RELATED_TASKS = 12;
  private static final int BEST_OF_A_TASK = 12;
  private static final int OTHERS_OF_A_TASK = 12;

  /**
   * A choice on a task.
   *
   * @param series 0 for this task, or a related one's number
   * @param prior what the estimate says of it
   * @param known its value on a related task
   */
  @SuppressWarnings("ArrayRecordComponent") // Places are never compared.
  private record Place(Choice choice, int series, double[] features, double prior, double known) {}

  private final TaskProgress task;
  private final Features features;
  private final double[][] likeness;
  private final double amplitude;
  private final double lowestEstimate;
  private final Gaussian<Place> process = new Gaussian<>(this::covariance, NOISE);
  private final Map<String, Gaussian<Place>.Point> candidates = new LinkedHashMap<>();
  private final Map<Gaussian<Place>.Point, Double> means = new LinkedHashMap<>();
  private final int borrowed;

  private double scale = 1;
  private double target;
  private double ownTarget;

  /**
   * Prepares a model.
   *
   * @param shortlist the choices to consider at first, from the family's head on
   */
  CostModel(TaskProgress task, List<Choice> shortlist, Experience experience) {
    this.task = task;
    List<Experience.Series> series = new ArrayList<>();
    series.add(experience.here(task.problem(), shortlist.getFirst()));
    List<List<Entry.Tried>> samples = new ArrayList<>();
    List<Choice> all = new ArrayList<>(shortlist);
    for (Experience.Series other : experience.like(series.getFirst())) {
      if (all.size() - shortlist.size() >= RELATED_TRIALS || samples.size() == RELATED_TASKS) {
        break;
      }
      series.add(other);
      samples.add(Retention.sample(other.trials(), BEST_OF_A_TASK, OTHERS_OF_A_TASK));
      samples.getLast().forEach(tried -> all.add(tried.choice()));
    }
    features = new Features(all);
    likeness = likeness(series);
    lowestEstimate = lowestEstimate(shortlist);
    amplitude = Double.isNaN(lowestEstimate) ? BLIND : 1;
    borrowed = all.size() - shortlist.size();
    shortlist.forEach(this::consider);
    for (int i = 0; i < samples.size(); i++) {
      borrow(i + 1, samples.get(i));
    }
  }

  private static double[][] likeness(List<Experience.Series> series) {
    double[][] likeness = new double[series.size()][series.size()];
    for (int i = 0; i < likeness.length; i++) {
      for (int j = 0; j <= i; j++) {
        double near = Math.exp(-series.get(i).distance(series.get(j)));
        likeness[i][j] = SHARED + SIMILAR * near + (i == j ? OWN : 0);
        likeness[j][i] = likeness[i][j];
      }
    }
    return likeness;
  }

  /** Takes in a related task's trials, the fastest first, and considers its choices here. */
  private void borrow(int series, List<Entry.Tried> trials) {
    double best = trials.getFirst().trial().microsOrInfinity();
    double lowest = lowestEstimate(trials.stream().map(Entry.Tried::choice).toList());
    for (Entry.Tried tried : trials) {
      Choice choice = tried.choice();
      double known = value(tried.trial(), best);
      process
          .new Point(new Place(choice, series, features.of(choice), prior(choice, lowest), known))
          .observe();
      if (known < NOISE && task.rank(choice.id()) >= 0) {
        consider(task.choice(choice.id()));
      }
    }
  }

  private static double lowestEstimate(List<Choice> choices) {
    return choices.stream()
        .mapToDouble(Choice::estimate)
        .filter(estimate -> estimate > 0 && Double.isFinite(estimate))
        .min()
        .orElse(Double.NaN);
  }

  private static double prior(Choice choice, double lowest) {
    double behind = Math.log(choice.estimate() / lowest);
    return Double.isFinite(behind) ? flatten(TRUST * behind) : 0;
  }

  private static double value(Trial trial, double best) {
    return flatten(trial.micros() == null ? FAILURE : TaskProgress.behind(trial.micros(), best));
  }

  private static double flatten(double behind) {
    return behind > 0 ? FLATTENING * Math.log(1 + behind / FLATTENING) : behind;
  }

  private double covariance(Place a, Place b) {
    double apart = 0;
    double along = 0;
    int equal = 0;
    for (int i = 0; i < a.features.length; i++) {
      double step = a.features[i] - b.features[i];
      apart += step * step;
      along += a.features[i] * b.features[i];
      equal += i < features.knobs() && step == 0 ? 1 : 0;
    }
    double r = Math.sqrt(3 * apart);
    double error =
        SMOOTH * SMOOTH * (1 + r) * Math.exp(-r)
            + LINEAR * LINEAR * along
            + BY_KNOB * BY_KNOB * equal / features.knobs()
            + SLOPE * SLOPE * a.prior * b.prior;
    // The last term leaves each series' level free.
    return amplitude * amplitude * error * likeness[a.series][b.series]
        + (a.series == b.series ? 1 : 0);
  }

  /** Adds a choice to those that may be offered. */
  void consider(Choice choice) {
    candidates.computeIfAbsent(
        choice.id(),
        _ ->
            process
            .new Point(
                new Place(
                    choice, 0, features.of(choice), prior(choice, lowestEstimate), Double.NaN)));
  }

  /**
   * Learns from the trials of the choices that it considers, of which {@code best} is the least.
   */
  void update(double best) {
    candidates.values().stream()
        .filter(point -> !point.isObserved() && !task.isOpen(point.at.choice))
        .forEach(point -> point.observe());
    double[] surprises =
        process.fit(
            place ->
                (place.series > 0
                        ? place.known
                        : task.trial(place.choice).map(t -> value(t, best)).orElse(Double.NaN))
                    - place.prior);
    double squares = 0;
    for (int i = borrowed; i < surprises.length; i++) {
      squares += surprises[i] * surprises[i];
    }
    scale =
        Math.sqrt(
            (PRIOR_TRIALS + squares)
                / (PRIOR_TRIALS + Math.max(0, surprises.length - borrowed - 1)));
    target = Double.isInfinite(best) ? 0 : TaskProgress.behind(task.lead(), best);
    ownTarget = 0;
    means.clear();
    for (Gaussian<Place>.Point point : candidates.values()) {
      if (!point.isObserved()) {
        means.put(point, point.at.prior + point.mean());
      }
    }
  }

  /** Returns the open choice that is most worth a trial, as of the last update. */
  Optional<Offer> offer() {
    return offer(target);
  }

  /** Returns the one that is expected to gain most on the family's own best. */
  Optional<Choice> favourite() {
    return offer(ownTarget).map(Offer::choice);
  }

  private Optional<Offer> offer(double toBeat) {
    Offer best = null;
    for (Map.Entry<Gaussian<Place>.Point, Double> each : means.entrySet()) {
      double gain =
          Gaussian.expectedGain(toBeat, each.getValue(), scale * each.getKey().deviation());
      if (best == null || gain > best.gain()) {
        best = new Offer(each.getKey().at.choice, gain);
      }
    }
    return Optional.ofNullable(best);
  }

  /** Supposes that a choice will do as predicted, so that the next offer lies elsewhere. */
  void accept(Choice choice) {
    Gaussian<Place>.Point point = Objects.requireNonNull(candidates.get(choice.id()));
    double mean = Objects.requireNonNull(means.remove(point));
    target = Math.min(target, mean);
    ownTarget = Math.min(ownTarget, mean);
    point.observe();
  }
}
