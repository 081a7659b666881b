package io.lathe.internal.ort;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.plan.Progress;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

/** The tuner on a simulated machine, whose clock only calls advance. */
class SessionTunerTest {
  private static final long MILLI = 1_000_000;

  private long now;
  private int open;
  private SessionSettings lastToRun;
  private boolean spinning;
  private boolean busy;
  private final List<String> notices = new ArrayList<>();

  private SessionSettings tune(Function<SessionSettings, Double> millis, Duration budget) {
    SessionTuner tuner =
        new SessionTuner(
            settings -> trial(settings, millis),
            () -> now,
            () -> spinning = false,
            () -> busy || spinning);
    Progress listener =
        new Progress() {
          @Override
          public void notice(String message) {
            notices.add(message);
          }
        };
    return tuner.tune(SessionSettings.REWRITTEN, TunedProvider.moves(8, 4, true), budget, listener);
  }

  private SessionTuner.Trial trial(
      SessionSettings settings, Function<SessionSettings, Double> millis) {
    open++;
    return new SessionTuner.Trial() {
      private boolean loaded;

      @Override
      public void call() {
        assertThat(loaded && spinning && !settings.equals(lastToRun))
            .as("timed unsettled")
            .isFalse();
        loaded = true;
        spinning = true;
        lastToRun = settings;
        now += (long) (millis.apply(settings) * MILLI);
      }

      @Override
      public void close() {
        open--;
      }
    };
  }

  @Test
  void findsGainsThatAddUp() {
    SessionSettings best =
        tune(
            s -> (s.threads() == 2 ? 5 : 8) * (s.dynamicBlocks() ? 0.9 : 1), Duration.ofMinutes(1));
    assertThat(best).isEqualTo(SessionSettings.REWRITTEN.withThreads(2).withDynamicBlocks());
    assertThat(open).isZero();
  }

  @Test
  void aMachineThatSpeedsUpMakesNoWinner() {
    assertThat(tune(_ -> 1 + 50 * Math.exp(-now / 1e9), Duration.ofMinutes(1)))
        .isEqualTo(SessionSettings.REWRITTEN);
  }

  @Test
  void aBusyMachineChangesNothingAboutTheThreads() {
    busy = true;
    SessionSettings best =
        tune(
            s ->
                (s.threads() == 1 ? 5 : 8)
                    * (s.dynamicBlocks() ? 0.9 : 1)
                    * (s.level() == SessionSettings.Level.EXTENDED ? 0.9 : 1),
            Duration.ofMinutes(1));
    assertThat(best).isEqualTo(SessionSettings.REWRITTEN.withLevel(SessionSettings.Level.EXTENDED));
    assertThat(notices).isNotEmpty().allMatch(notice -> notice.contains("the machine was busy"));
  }

  /** Load that comes only with the calls, and so escapes the probe, spares one call in three. */
  @Test
  void oneThreadDoesNotWinIfItsFastestCallIsSlower() {
    int[] calls = {0};
    SessionSettings best =
        tune(s -> s.threads() == 1 ? 3.0 : calls[0]++ % 3 == 0 ? 2 : 6, Duration.ofMinutes(1));
    assertThat(best).isEqualTo(SessionSettings.REWRITTEN);
  }

  @Test
  void stopsWithinARoundOfTheBudget() {
    SessionSettings best = tune(s -> s.threads() == 0 ? 1000.0 : 500.0, Duration.ofSeconds(4));
    assertThat(best).isEqualTo(SessionSettings.REWRITTEN);
    assertThat(now).isLessThanOrEqualTo(5500 * MILLI);
    assertThat(open).isZero();
  }
}
