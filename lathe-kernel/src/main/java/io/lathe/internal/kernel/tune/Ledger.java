package io.lathe.internal.kernel.tune;

import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Progress;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** A search's memory: what was on record, and where each new trial goes. */
final class Ledger implements AutoCloseable {
  private final String machine;
  private final Optional<Records> records;
  private final List<Entry> past;
  private final Set<List<String>> ended = new HashSet<>();
  private long time;

  Ledger(String machine, List<Entry> past, Optional<Records> records) {
    this.machine = machine;
    this.past = past;
    this.records = records;
  }

  static Ledger open(String machine, Tuning tuning, Progress progress) {
    Optional<Records> records = tuning.records().map(file -> new Records(file, progress));
    return new Ledger(machine, records.map(Records::load).orElse(List.of()), records);
  }

  /** Gives the tasks their trials on this machine, where the code is still the same. */
  void recall(Collection<Standing> tasks) {
    Map<String, List<Entry>> byKey = new HashMap<>();
    for (Entry entry : past) {
      if (entry.machine().equals(machine)) {
        byKey.computeIfAbsent(entry.key(), _ -> new ArrayList<>()).add(entry);
        time = Math.max(time, entry.at());
      }
    }
    for (Standing task : tasks) {
      for (Entry entry : byKey.getOrDefault(task.problem().key(), List.of())) {
        switch (entry) {
          case Entry.Ended end -> ended.add(end.subject());
          case Entry.Tried tried when task.has(tried.choice()) -> task.add(tried.trial(), false);
          case Entry.Tried _ -> {}
        }
      }
    }
  }

  /** Returns the trials on record, of all tasks and machines. */
  List<Entry.Tried> trials() {
    return past.stream()
        .filter(Entry.Tried.class::isInstance)
        .map(Entry.Tried.class::cast)
        .toList();
  }

  boolean hasEnded(Standing task, String manner) {
    return ended.contains(ending(task, manner).subject());
  }

  void end(Standing task, String manner) {
    write(ending(task, manner));
  }

  private Entry ending(Standing task, String manner) {
    return new Entry.Ended(machine, now(), task.problem().key(), task.digest(manner));
  }

  void start(Standing task, Choice choice) {}

  Entry.Tried finish(Standing task, Choice choice, Trial trial) {
    Problem p = task.problem();
    Entry.Tried tried =
        new Entry.Tried(
            machine,
            now(),
            new Problem(
                p.key(), p.pattern(), p.description(), p.count(), p.facts(), p.share(), List.of()),
            choice,
            task.rank(choice.id()),
            p.choices().size(),
            trial);
    task.add(trial, true);
    write(tried);
    return tried;
  }

  /** Returns a time after that of all entries so far, even if the clock has been set back. */
  private long now() {
    time = Math.max(time + 1, System.currentTimeMillis());
    return time;
  }

  private void write(Entry entry) {
    records.ifPresent(file -> file.append(entry));
  }

  @Override
  public void close() {}
}
