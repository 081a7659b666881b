package io.lathe.internal.kernel.tune;

import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.UserFiles;
import io.lathe.plan.Progress;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A search's memory: what was on record, and where each new trial goes. */
final class TrialStore {
  private final String machine;
  private final Progress progress;
  private final Optional<Records> records;
  private final Optional<Records> ofThisBuild;
  private final Map<List<String>, Entry> past = new LinkedHashMap<>();

  /** The subjects of the trials that this build made in processes before this one. */
  private final Set<List<String>> inherited = new HashSet<>();

  private final Set<TaskProgress> reopened = new HashSet<>();
  private Optional<CrashJournal> journal;
  private @Nullable Choice running;
  private long time;

  /** Reads the user's records and the journal, and takes {@code known} as on record too. */
  TrialStore(String machine, Tuning tuning, List<? extends Entry> known, Progress progress) {
    this.machine = machine;
    this.progress = progress;
    records = tuning.records().map(file -> new Records(file, progress));
    journal = tuning.journal().map(CrashJournal::new);
    ofThisBuild = journal.map(own -> own.trials(progress));
    Stream.concat(known.stream(), records.map(Records::load).orElse(List.of()).stream())
        .forEach(entry -> past.put(entry.subject(), entry));
    for (Entry entry : ofThisBuild.map(Records::load).orElse(List.of())) {
      Entry old = past.put(entry.subject(), entry);
      if (old == null || old.at() < entry.at()) {
        // The supervisor's verdict. It gets here only if the build was not interrupted.
        records.ifPresent(file -> file.append(entry));
      }
      inherited.add(entry.subject());
    }
  }

  /** Gives the tasks their trials on this machine, where the code is still the same. */
  void recall(Collection<TaskProgress> tasks) {
    Map<String, List<Entry.Tried>> byKey = new HashMap<>();
    for (Entry.Tried tried : trials()) {
      if (tried.machine().equals(machine)) {
        byKey.computeIfAbsent(tried.key(), _ -> new ArrayList<>()).add(tried);
        time = Math.max(time, tried.at());
      }
    }
    for (TaskProgress task : tasks) {
      List<Entry.Tried> own =
          byKey.getOrDefault(task.problem().key(), List.of()).stream()
              .filter(tried -> task.has(tried.choice()))
              .toList();
      Set<String> working = new HashSet<>();
      own.stream()
          .filter(tried -> tried.trial().micros() != null)
          .forEach(tried -> working.add(tried.choice().family()));
      for (Entry.Tried tried : own) {
        boolean isNew = inherited.contains(tried.subject());
        if (!isNew && deservesAnotherTry(tried, working)) {
          reopened.add(task);
        } else {
          task.add(tried.trial(), isNew);
        }
      }
    }
  }

  /**
   * Where nothing has worked, or nothing of a user's template, the cause may have been a missing
   * compiler or a full device, which must not count against the code for ever.
   */
  private static boolean deservesAnotherTry(Entry.Tried tried, Set<String> working) {
    return !CrashJournal.isFatal(tried.trial())
        && (working.isEmpty()
            || (FamilyStatistics.isUsers(tried.choice())
                && !working.contains(tried.choice().family())));
  }

  /** Returns the trials that were on record, of all tasks and machines. */
  List<Entry.Tried> trials() {
    return past.values().stream()
        .filter(Entry.Tried.class::isInstance)
        .map(Entry.Tried.class::cast)
        .toList();
  }

  boolean hasEnded(TaskProgress task, String manner) {
    return !reopened.contains(task)
        && Double.isFinite(task.lead())
        && past.containsKey(ending(task, manner).subject());
  }

  void end(TaskProgress task, String manner) {
    write(ending(task, manner));
  }

  private Entry ending(TaskProgress task, String manner) {
    return new Entry.Ended(machine, now(), task.problem().key(), task.digest(manner));
  }

  void start(TaskProgress task, Choice choice) {
    running = choice;
    note(own -> own.start(tried(task, choice, Trial.failed(choice.id(), "running")), task.lead()));
  }

  Entry.Tried finish(TaskProgress task, Choice choice, Trial trial) {
    // Another attempt may fail to compile while this one runs.
    if (choice.equals(running)) {
      note(CrashJournal::finish);
    }
    Entry.Tried tried = tried(task, choice, trial);
    task.add(trial, true);
    write(tried);
    return tried;
  }

  /** Thins out the user's records, if they have grown too large. */
  void tidy() {
    records.ifPresent(file -> file.trim(Retention.MAX_BYTES));
  }

  private Entry.Tried tried(TaskProgress task, Choice choice, Trial trial) {
    Problem problem = task.problem();
    return new Entry.Tried(
        machine,
        now(),
        problem.with(List.of()),
        choice,
        task.rank(choice.id()),
        problem.choices().size(),
        trial);
  }

  /** Returns a time after that of all trials so far, even if the clock has been set back. */
  private long now() {
    time = Math.max(time + 1, System.currentTimeMillis());
    return time;
  }

  private void write(Entry entry) {
    ofThisBuild.ifPresent(file -> file.append(entry));
    records.ifPresent(file -> file.append(entry));
  }

  private interface Note {
    void to(CrashJournal journal) throws IOException;
  }

  private void note(Note note) {
    try {
      if (journal.isPresent()) {
        note.to(journal.get());
      }
    } catch (IOException e) {
      journal = Optional.empty();
      progress.notice(
          "a kernel that crashes will end the search, as its journal cannot be written: "
              + UserFiles.reason(e));
    }
  }
}
