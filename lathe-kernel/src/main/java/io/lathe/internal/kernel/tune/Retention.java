package io.lathe.internal.kernel.tune;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Decides what stays in a records file that has grown too large. */
final class Retention {
  static final long MAX_BYTES = 16 << 20;

  private static final int BEST = 6;
  private static final int OTHERS = 6;

  private Retention() {}

  /**
   * Returns entries that take at most {@code bytes}: a summary of each task, of as many as fit, the
   * last searched first. A task's end stays only with its best trials.
   */
  static List<Entry> keep(Collection<Entry> entries, long bytes) {
    Map<List<String>, List<Entry>> tasks = new LinkedHashMap<>();
    entries.stream()
        .sorted(Comparator.comparingLong(Entry::at).reversed())
        .forEach(
            e ->
                tasks
                    .computeIfAbsent(List.of(e.machine(), e.key()), _ -> new ArrayList<>())
                    .add(e));
    List<Entry> kept = new ArrayList<>();
    long left = bytes;
    for (List<Entry> task : tasks.values()) {
      List<Entry> summary = summary(task);
      left -= summary.stream().mapToLong(entry -> RecordFormat.write(entry).length()).sum();
      if (left < 0) {
        break;
      }
      kept.addAll(summary);
    }
    kept.sort(Comparator.comparingLong(Entry::at));
    return kept;
  }

  /** Of each family: the best trials, a spread of the rest for the cost model, and all crashes. */
  private static List<Entry> summary(List<Entry> task) {
    List<Entry> kept = new ArrayList<>();
    Map<List<String>, List<Entry.Tried>> families = new LinkedHashMap<>();
    for (Entry entry : task) {
      if (entry instanceof Entry.Tried tried && !CrashJournal.isFatal(tried.trial())) {
        List<String> code = List.of(tried.choice().family(), tried.choice().revision());
        families.computeIfAbsent(code, _ -> new ArrayList<>()).add(tried);
      } else {
        kept.add(entry);
      }
    }
    families.values().forEach(trials -> kept.addAll(sample(trials, BEST, OTHERS)));
    return kept;
  }

  /** Returns the fastest trials, and some others that are spread evenly down to the slowest. */
  static List<Entry.Tried> sample(Collection<Entry.Tried> trials, int best, int others) {
    List<Entry.Tried> sorted = new ArrayList<>(trials);
    sorted.sort(Comparator.comparingDouble(tried -> tried.trial().microsOrInfinity()));
    if (sorted.size() <= best + others) {
      return sorted;
    }
    List<Entry.Tried> sample = new ArrayList<>(sorted.subList(0, best));
    for (int i = 1; i <= others; i++) {
      sample.add(sorted.get(best - 1 + i * (sorted.size() - best) / others));
    }
    return sample;
  }
}
