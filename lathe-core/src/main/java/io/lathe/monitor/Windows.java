package io.lathe.monitor;

import io.lathe.monitor.Snapshot.Drift;
import io.lathe.monitor.Snapshot.Traffic;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiConsumer;
import java.util.stream.IntStream;

/** Cuts the calls into windows, and judges each. The call that ends one does it: no thread runs. */
final class Windows {
  /** A window stays open until it has this many, so that chance alone raises no flag. */
  static final int FEWEST_CALLS = 100;

  private final SeriesTable table;
  private final DriftRules rules;
  private final long length;
  private final BiConsumer<Drift, Boolean> listener;
  private final ReentrantLock lock = new ReentrantLock();
  private volatile long start;
  private volatile Verdict verdict = new Verdict(0, List.of());
  private List<Traffic> before = List.of();
  private long callsBefore;

  record Verdict(long windows, List<Drift> drifts) {}

  /** The listener hears of each window's drifts, and whether the window before was without. */
  Windows(
      SeriesTable table,
      DriftRules rules,
      long start,
      long length,
      BiConsumer<Drift, Boolean> listener) {
    this.table = table;
    this.rules = rules;
    this.start = start;
    this.length = length;
    this.listener = listener;
  }

  Verdict verdict() {
    return verdict;
  }

  void advance(long now) {
    if (now - start >= length && lock.tryLock()) {
      try {
        if (now - start >= length && table.calls() - callsBefore >= FEWEST_CALLS) {
          end(now);
        }
      } finally {
        lock.unlock();
      }
    }
  }

  private void end(long now) {
    List<Traffic> all = table.read();
    List<Traffic> window =
        IntStream.range(0, all.size())
            .mapToObj(i -> i < before.size() ? since(all.get(i), before.get(i)) : all.get(i))
            .toList();
    List<Drift> earlier = verdict.drifts();
    verdict = new Verdict(verdict.windows() + 1, rules.judge(window, (now - start) / 1e9));
    before = all;
    callsBefore = all.stream().mapToLong(Traffic::calls).sum();
    start = now;
    for (Drift drift : verdict.drifts()) {
      listener.accept(drift, earlier.stream().noneMatch(old -> old.kind() == drift.kind()));
    }
  }

  private static Traffic since(Traffic now, Traffic then) {
    return new Traffic(
        now.shapes(),
        now.plannedAs(),
        now.tunedShare(),
        now.tunedMedianMs(),
        now.calls() - then.calls(),
        now.latencies().since(then.latencies()));
  }
}
