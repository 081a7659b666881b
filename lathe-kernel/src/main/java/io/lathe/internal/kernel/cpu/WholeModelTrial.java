package io.lathe.internal.kernel.cpu;

import io.lathe.internal.ort.Runner;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;

/**
 * Puts the tasks' winners to the test in the model itself. Alone, a kernel has its operands in the
 * cache; in the model it may also cost its neighbours a fusion, or the layout that they share.
 */
final class WholeModelTrial {
  /** Each contest loads the model once more, so more choices than this go in groups. */
  private static final int MAX_CONTESTS = 8;

  private static final int ROUNDS = 9;
  private static final long TURN_NANOS = Duration.ofMillis(15).toNanos();

  /** The model with some choices, ready to be called. */
  interface Contender extends AutoCloseable {
    /** Returns the time of a call. */
    double time();

    @Override
    void close();
  }

  private WholeModelTrial() {}

  /**
   * Returns those of the keys with whose choices the model is no slower.
   *
   * @param keys the most promising first
   * @param open gives the model with the choices for some keys
   */
  static List<String> confirm(List<String> keys, Function<List<String>, Contender> open) {
    List<String> kept = List.of();
    if (keys.isEmpty()) {
      return kept;
    }
    int size = Math.ceilDiv(keys.size(), MAX_CONTESTS);
    Contender champion = open.apply(kept);
    try {
      for (int from = 0; from < keys.size(); from += size) {
        List<String> more =
            Stream.concat(kept.stream(), keys.stream().skip(from).limit(size)).toList();
        Contender challenger = open.apply(more);
        Contender loser = challenger;
        try {
          if (isNoSlower(challenger, champion)) {
            loser = champion;
            champion = challenger;
            kept = more;
          }
        } finally {
          loser.close();
        }
      }
    } finally {
      champion.close();
    }
    return kept;
  }

  /** They take turns, so that the machine's drift falls on both, until one has most rounds. */
  private static boolean isNoSlower(Contender challenger, Contender champion) {
    int wins = 0;
    for (int round = 0; wins <= ROUNDS / 2 && round - wins <= ROUNDS / 2; round++) {
      boolean leads = round % 2 == 0;
      double first = (leads ? challenger : champion).time();
      double second = (leads ? champion : challenger).time();
      wins += (leads ? first <= second : second <= first) ? 1 : 0;
    }
    return wins > ROUNDS / 2;
  }

  /** Takes over a runner, whose threads must not spin between calls. */
  static Contender of(Runner runner, Map<String, Tensor> sample) {
    return new Contender() {
      @Override
      public double time() {
        return runner.micros(sample, Duration.ofNanos(TURN_NANOS));
      }

      @Override
      public void close() {
        runner.close();
      }
    };
  }
}
