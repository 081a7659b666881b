package io.lathe.internal.cuda.bench;

import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.kernel.tune.Entry;
import io.lathe.internal.kernel.tune.Problem;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.kernel.tune.TrialBench;
import io.lathe.internal.kernel.tune.VariantSearch;
import io.lathe.internal.tuning.Tuning;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Random;
import java.util.stream.Collectors;

/**
 * A task of which every choice is on record, so that the real search can run on it without a
 * device.
 */
public record Replay(String machine, Problem problem, Map<String, Trial> trials) {
  /** The spread of the noise on each time that a replayed search sees. */
  public static final double NOISE = 0.005;

  private static final double MIN_RECORDED = 0.8;

  /**
   * What a search did.
   *
   * @param picks after each trial, the recorded time of the choice that seemed best, over the best
   *     recorded time
   * @param records what it would leave for later searches
   */
  public record Course(List<Double> picks, List<Entry.Tried> records) {
    /** Returns the pick after so many trials, or the last if the search ended sooner. */
    public double after(int trials) {
      return picks.get(Math.clamp(trials, 1, picks.size()) - 1);
    }
  }

  /** Returns the tasks that were searched exhaustively, or nearly, with the recorded choices. */
  public static List<Replay> of(List<Entry> entries) {
    Map<List<String>, Map<String, Entry.Tried>> tasks = new LinkedHashMap<>();
    for (Entry entry : entries) {
      if (entry instanceof Entry.Tried tried) {
        tasks
            .computeIfAbsent(List.of(tried.machine(), tried.key()), _ -> new HashMap<>())
            .merge(tried.choice().id(), tried, (a, b) -> a.at() > b.at() ? a : b);
      }
    }
    List<Replay> replays = new ArrayList<>();
    for (Map<String, Entry.Tried> task : tasks.values()) {
      List<Entry.Tried> all =
          task.values().stream().sorted(Comparator.comparingInt(Entry.Tried::rank)).toList();
      if (all.size() >= MIN_RECORDED * all.getFirst().space()) {
        Map<String, Trial> trials = new HashMap<>();
        all.forEach(tried -> trials.put(tried.choice().id(), tried.trial()));
        Problem problem =
            all.getFirst().task().with(all.stream().map(Entry.Tried::choice).toList());
        replays.add(new Replay(all.getFirst().machine(), problem, trials));
      }
    }
    return replays;
  }

  public int space() {
    return problem.choices().size();
  }

  /** Returns the task as if it had only its largest family. */
  public Replay templateAlone() {
    List<Choice> largest =
        problem.choices().stream()
            .collect(Collectors.groupingBy(Choice::family, LinkedHashMap::new, Collectors.toList()))
            .values()
            .stream()
            .max(Comparator.comparingInt(List::size))
            .orElseThrow();
    return new Replay(machine, problem.with(largest), trials);
  }

  public Trial best() {
    return problem.choices().stream()
        .map(this::trial)
        .min(Comparator.comparingDouble(Trial::microsOrInfinity))
        .orElseThrow();
  }

  private Trial trial(Choice choice) {
    return Objects.requireNonNull(trials.get(choice.id()));
  }

  /**
   * Searches until the strategy stops, or for {@code most} trials.
   *
   * @param batch how many trials are chosen before any of their results is known
   * @param past what is on record
   */
  public Course search(String strategy, long seed, int batch, int most, List<Entry.Tried> past) {
    Player player = new Player(this, batch, new Random(31 * seed + problem.key().hashCode()));
    Tuning tuning =
        new Tuning(
            List.of(),
            Optional.empty(),
            strategy,
            OptionalInt.of(most),
            List.of(),
            Optional.empty());
    VariantSearch.rehearse(problem, player, tuning, seed, past);
    return new Course(player.picks, List.copyOf(player.seen.values()));
  }

  /** Answers trials from the record. One that is timed again is not counted again. */
  private static final class Player implements TrialBench {
    final List<Double> picks = new ArrayList<>();
    final Map<String, Entry.Tried> seen = new LinkedHashMap<>();
    private final Replay task;
    private final int batch;
    private final Random noise;
    private final double best;
    private double lead = Double.POSITIVE_INFINITY;
    private double pick = Double.POSITIVE_INFINITY;

    Player(Replay task, int batch, Random noise) {
      this.task = task;
      this.batch = batch;
      this.noise = noise;
      this.best = task.best().microsOrInfinity();
    }

    @Override
    public String machine() {
      return task.machine;
    }

    @Override
    public int parallelism() {
      return batch;
    }

    @Override
    public void run(List<Attempt> wave, Observer observer) {
      for (Attempt attempt : wave) {
        Choice choice = attempt.choice();
        Trial recorded = task.trial(choice);
        double micros = recorded.microsOrInfinity() * Math.exp(NOISE * noise.nextGaussian());
        Trial trial = recorded.micros() == null ? recorded : Trial.timed(choice.id(), micros);
        if (!seen.containsKey(choice.id())) {
          if (micros < lead) {
            lead = micros;
            pick = recorded.microsOrInfinity() / best;
          }
          picks.add(pick);
          Problem bare = task.problem.with(List.of());
          int rank = task.problem.choices().indexOf(choice);
          seen.put(
              choice.id(), new Entry.Tried(machine(), 0, bare, choice, rank, task.space(), trial));
        }
        observer.finished(attempt, trial);
      }
    }
  }
}
