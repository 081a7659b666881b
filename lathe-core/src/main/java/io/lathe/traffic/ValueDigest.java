package io.lathe.traffic;

import io.lathe.traffic.ShapeCounts.Kind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * A few cases that stand for many kinds of call.
 *
 * @param cases the commonest first, each with the calls of all the kinds that it stands for
 * @param exactCalls how many calls had just the shapes of one of the cases
 */
record ValueDigest(List<Kind> cases, long exactCalls) {
  /**
   * Keeps each combination of optional inputs, then sizes at even steps through the traffic, then
   * the commonest. The commonest alone would miss a long tail, such as that of sentence lengths.
   */
  static ValueDigest of(List<Kind> seen, int maxCases) {
    List<Kind> commonest = seen.stream().sorted(Kind.COMMONEST_FIRST).toList();
    Set<Set<String>> combinations = new HashSet<>();
    List<Kind> leaders = new ArrayList<>();
    for (Kind kind : commonest) {
      if (combinations.add(kind.shapes().keySet())) {
        leaders.add(kind);
      }
    }
    // A sequence has another combination for each length, which must not crowd out the sizes.
    int room = leaders.size() == 1 ? 0 : Math.min(leaders.size(), maxCases / 2);
    Map<Kind, Long> calls = new LinkedHashMap<>();
    Stream.of(leaders.subList(0, room), quantiles(commonest, maxCases - room), leaders, commonest)
        .flatMap(List::stream)
        .distinct()
        .limit(maxCases)
        .forEach(kind -> calls.put(kind, kind.calls()));
    long exact = total(List.copyOf(calls.keySet()));
    for (Kind kind : commonest) {
      if (!calls.containsKey(kind)) {
        calls.merge(Collections.min(calls.keySet(), nearestTo(kind)), kind.calls(), Long::sum);
      }
    }
    return new ValueDigest(
        calls.entrySet().stream()
            .map(each -> new Kind(each.getKey().shapes(), each.getValue(), each.getKey().sample()))
            .sorted(Kind.COMMONEST_FIRST)
            .toList(),
        exact);
  }

  private static List<Kind> quantiles(List<Kind> kinds, int count) {
    double step = (double) total(kinds) / count;
    List<Kind> chosen = new ArrayList<>();
    long before = 0;
    for (Kind kind : kinds.stream().sorted(Comparator.comparingLong(Kind::elements)).toList()) {
      long after = before + kind.calls();
      if (Math.round((double) after / step) > Math.round((double) before / step)) {
        chosen.add(kind);
      }
      before = after;
    }
    return chosen;
  }

  private static Comparator<Kind> nearestTo(Kind kind) {
    return Comparator.comparing(
            (Kind kept) -> !kept.shapes().keySet().equals(kind.shapes().keySet()))
        .thenComparingLong(kept -> Math.abs(kept.elements() - kind.elements()));
  }

  private static long total(List<Kind> kinds) {
    return kinds.stream().mapToLong(Kind::calls).sum();
  }
}
