package io.lathe.internal.ort;

import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;

/**
 * Improves settings one change at a time. Each challenger takes turns with the champion, so that
 * the machine's drift falls on both, and has to win nearly every round.
 */
final class Tuner {
  private static final String WORK = "Tuning ONNX Runtime";
  private static final int ROUNDS = 6;
  private static final int LOSSES_ALLOWED = 1;
  private static final double MIN_GAIN = 1.02;
  private static final long TURN_NANOS = Duration.ofMillis(30).toNanos();
  private static final int MAX_TURN_CALLS = 30;

  /** Waking the workers and refilling the caches is no part of a call this long. */
  private static final long LONG_CALL_NANOS = Duration.ofMillis(300).toNanos();

  private final Function<Settings, Trial> trials;
  private final LongSupplier clock;
  private final Runnable settle;

  /** The model under some settings, with inputs to call it on. */
  interface Trial extends AutoCloseable {
    void call();

    @Override
    void close();
  }

  /**
   * Prepares tuning.
   *
   * @param clock gives nanoseconds
   * @param settle waits until the previous turn has let go of the CPU
   */
  Tuner(Function<Settings, Trial> trials, LongSupplier clock, Runnable settle) {
    this.trials = trials;
    this.clock = clock;
    this.settle = settle;
  }

  /** Returns the best settings found. Past the budget, it only finishes the round in progress. */
  Settings tune(
      Settings start, List<UnaryOperator<Settings>> moves, Duration budget, Progress progress) {
    long begin = clock.getAsLong();
    BooleanSupplier inTime =
        () -> Duration.ofNanos(clock.getAsLong() - begin).compareTo(budget) < 0;
    Settings best = start;
    Trial champion = trials.apply(start);
    try {
      for (int move = 0; move < moves.size() && inTime.getAsBoolean(); move++) {
        progress.step(WORK, move, moves.size());
        Settings changed = moves.get(move).apply(best);
        if (changed.equals(best)) {
          continue;
        }
        if (move == 0) {
          champion.call();
        }
        Trial challenger = trials.apply(changed);
        Trial loser = challenger;
        try {
          if (beats(challenger, champion, inTime)) {
            loser = champion;
            champion = challenger;
            best = changed;
          }
        } finally {
          loser.close();
        }
      }
    } finally {
      champion.close();
    }
    progress.step(WORK, moves.size(), moves.size());
    return best;
  }

  private boolean beats(Trial challenger, Trial champion, BooleanSupplier inTime) {
    // The first call loads the model.
    challenger.call();
    int losses = 0;
    for (int round = 0; round < ROUNDS; round++) {
      if (!inTime.getAsBoolean()) {
        return false;
      }
      boolean challengerFirst = round % 2 == 0;
      long first = turn(challengerFirst ? challenger : champion);
      long second = turn(challengerFirst ? champion : challenger);
      boolean won = challengerFirst ? first * MIN_GAIN < second : second * MIN_GAIN < first;
      if (!won && ++losses > LOSSES_ALLOWED) {
        return false;
      }
    }
    return true;
  }

  /** Returns the median time of a few calls in a row. */
  private long turn(Trial trial) {
    settle.run();
    long waking = time(trial);
    if (waking >= LONG_CALL_NANOS) {
      return waking;
    }
    List<Long> times = new ArrayList<>();
    for (long spent = 0; spent < TURN_NANOS && times.size() < MAX_TURN_CALLS; ) {
      times.add(time(trial));
      spent += times.getLast();
    }
    times.sort(null);
    return times.get(times.size() / 2);
  }

  private long time(Trial trial) {
    long start = clock.getAsLong();
    trial.call();
    return clock.getAsLong() - start;
  }
}
