package io.lathe.internal.kernel.tune;

import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Progress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;

/** A search of a {@link Landscape}, on that bench's clock. */
final class Run implements Progress {
  final Landscape bench = new Landscape();
  final List<String> notices = new ArrayList<>();
  private Optional<Path> records = Optional.empty();
  private Optional<Path> journal = Optional.empty();
  private String strategy = "default";
  private OptionalInt trials = OptionalInt.empty();
  private List<String> tasks = List.of();
  private Duration budget = Duration.ofDays(1);

  Run records(Path file) {
    records = Optional.of(file);
    return this;
  }

  Run journal(Path file) {
    journal = Optional.of(file);
    return this;
  }

  Run strategy(String name) {
    strategy = name;
    return this;
  }

  Run trials(int most) {
    trials = OptionalInt.of(most);
    return this;
  }

  Run only(String key) {
    tasks = List.of(key);
    return this;
  }

  Run machine(String name) {
    bench.machine = name;
    return this;
  }

  /** Sets a budget that lasts for about this many attempts. */
  Run attempts(int count) {
    budget = Duration.ofMillis(10L * count);
    return this;
  }

  Result search(Problem problem) {
    return search(List.of(problem)).getFirst();
  }

  List<Result> search(List<Problem> problems) {
    Tuning tuning = new Tuning(List.of(), records, strategy, trials, tasks, journal);
    return Search.run(problems, bench, tuning, new Budget(budget, () -> bench.nanos), this);
  }

  /** Returns the ids of the choices that ran, in order. */
  List<String> ran() {
    return bench.finished.stream().map(attempt -> attempt.choice().id()).toList();
  }

  @Override
  public void notice(String message) {
    notices.add(message);
  }
}
