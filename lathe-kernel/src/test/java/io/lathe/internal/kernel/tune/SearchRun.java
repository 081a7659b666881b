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
final class SearchRun implements Progress {
  final Landscape bench = new Landscape();
  final List<String> notices = new ArrayList<>();
  private Optional<Path> records = Optional.empty();
  private Optional<Path> journal = Optional.empty();
  private String strategy = "default";
  private OptionalInt trials = OptionalInt.empty();
  private List<String> tasks = List.of();
  private Duration budget = Duration.ofDays(1);

  SearchRun records(Path file) {
    records = Optional.of(file);
    return this;
  }

  SearchRun journal(Path file) {
    journal = Optional.of(file);
    return this;
  }

  SearchRun strategy(String name) {
    strategy = name;
    return this;
  }

  SearchRun trials(int most) {
    trials = OptionalInt.of(most);
    return this;
  }

  SearchRun only(String key) {
    tasks = List.of(key);
    return this;
  }

  SearchRun machine(String name) {
    bench.machine = name;
    return this;
  }

  /** Sets a budget that lasts for about this many attempts. */
  SearchRun attempts(int count) {
    budget = Duration.ofMillis(10L * count);
    return this;
  }

  Result search(Problem problem) {
    return search(List.of(problem)).getFirst();
  }

  List<Result> search(List<Problem> problems) {
    Tuning tuning = new Tuning(List.of(), records, strategy, trials, tasks, journal);
    return VariantSearch.run(problems, bench, tuning, new Budget(budget, () -> bench.nanos), this);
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
