package io.lathe.internal.ort;

import io.lathe.internal.util.Quantiles;
import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;

/**
 * Improves settings one change at a time. Each challenger takes turns with the champion, so that
 * the machine's drift falls on both, and has to win nearly every round.
 *
 * <p>Other work on the machine slows many threads more than few, and a plan outlasts that work. So
 * a round is won only in the fastest call as well as in the median, and a change to the threads
 * only while the machine is quiet.
 */
final class SessionTuner {
  private static final String WORK = "Tuning ONNX Runtime";
  private static final int ROUNDS = 6;
  private static final int LOSSES_ALLOWED = 1;
  private static final double MIN_GAIN = 1.02;
  private static final long TURN_NANOS = Duration.ofMillis(30).toNanos();
  private static final int MAX_TURN_CALLS = 30;

  /** Waking the workers and refilling the caches is no part of a call this long. */
  private static final long LONG_CALL_NANOS = Duration.ofMillis(300).toNanos();

  private final Function<SessionSettings, Trial> trials;
  private final LongSupplier clock;
  private final Runnable settle;
  private final BooleanSupplier busy;

  /** The model under some settings, with inputs to call it on. */
  interface Trial extends AutoCloseable {
    void call();

    @Override
    void close();
  }

  /** The nanoseconds of a few calls in a row. */
  private record Turn(long median, long fastest) {
    boolean beats(Turn other) {
      return median * MIN_GAIN < other.median && fastest < other.fastest;
    }
  }

  private enum Outcome {
    WON,
    LOST,
    /** It was faster, but perhaps only because the machine was busy. */
    DISTURBED
  }

  /**
   * Prepares tuning.
   *
   * @param clock gives nanoseconds
   * @param settle waits until the previous turn has let go of the CPU
   * @param busy tells whether other work competes for the cores now
   */
  SessionTuner(
      Function<SessionSettings, Trial> trials,
      LongSupplier clock,
      Runnable settle,
      BooleanSupplier busy) {
    this.trials = trials;
    this.clock = clock;
    this.settle = settle;
    this.busy = busy;
  }

  /** Returns the best settings found. Past the budget, it only finishes the round in progress. */
  SessionSettings tune(
      SessionSettings start,
      List<UnaryOperator<SessionSettings>> moves,
      Duration budget,
      Progress progress) {
    long begin = clock.getAsLong();
    BooleanSupplier inTime =
        () -> Duration.ofNanos(clock.getAsLong() - begin).compareTo(budget) < 0;
    SessionSettings best = start;
    Trial champion = trials.apply(start);
    try {
      for (int move = 0; move < moves.size() && inTime.getAsBoolean(); move++) {
        progress.step(WORK, move, moves.size());
        SessionSettings changed = moves.get(move).apply(best);
        if (changed.equals(best)) {
          continue;
        }
        if (move == 0) {
          champion.call();
        }
        Trial challenger = trials.apply(changed);
        Trial loser = challenger;
        try {
          boolean sameThreads = changed.withLevel(best.level()).equals(best);
          Outcome outcome = duel(challenger, champion, !sameThreads, inTime);
          if (outcome == Outcome.DISTURBED) {
            progress.notice(
                "the machine was busy, so a change to ONNX Runtime's threads was not trusted; optimize on a quiet one to tune them");
          } else if (outcome == Outcome.WON) {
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

  private Outcome duel(
      Trial challenger, Trial champion, boolean needsQuiet, BooleanSupplier inTime) {
    // The first call loads the model.
    challenger.call();
    int losses = 0;
    for (int round = 0; round < ROUNDS; round++) {
      if (!inTime.getAsBoolean()) {
        return Outcome.LOST;
      }
      boolean challengerFirst = round % 2 == 0;
      Turn first = turn(challengerFirst ? challenger : champion);
      Turn second = turn(challengerFirst ? champion : challenger);
      boolean faster = challengerFirst ? first.beats(second) : second.beats(first);
      if ((!faster || (needsQuiet && isBusy())) && ++losses > LOSSES_ALLOWED) {
        return faster ? Outcome.DISTURBED : Outcome.LOST;
      }
    }
    return Outcome.WON;
  }

  private boolean isBusy() {
    settle.run();
    return busy.getAsBoolean();
  }

  private Turn turn(Trial trial) {
    settle.run();
    long waking = time(trial);
    if (waking >= LONG_CALL_NANOS) {
      return new Turn(waking, waking);
    }
    List<Long> times = new ArrayList<>();
    for (long spent = 0; spent < TURN_NANOS && times.size() < MAX_TURN_CALLS; ) {
      times.add(time(trial));
      spent += times.getLast();
    }
    return new Turn(Math.round(Quantiles.median(times)), Collections.min(times));
  }

  private long time(Trial trial) {
    long start = clock.getAsLong();
    trial.call();
    return clock.getAsLong() - start;
  }
}
