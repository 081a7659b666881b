package io.lathe.traffic;

import io.lathe.tensor.SizeRange;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.DoubleSummaryStatistics;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * A case of the workload that a recorder writes.
 *
 * @param bins the histogram of its calls, from small to large; empty if they have one set of shapes
 */
record RecordedCase(CallGroup calls, List<CallGroup> bins) {
  /** Shapes with this share of the calls get a case of their own, and so specialized code. */
  private static final double HOT_SHARE = 0.1;

  private static final int MAX_BINS = 24;

  /**
   * Returns cases that cover all calls, the commonest first. If there are more layouts than cases,
   * the rarest are left out.
   */
  static List<RecordedCase> covering(List<CallGroup> seen, int maxCases) {
    List<CallGroup> commonest = seen.stream().sorted(CallGroup.COMMONEST_FIRST).toList();
    if (commonest.size() <= maxCases && seen.stream().allMatch(each -> each.range().isExact())) {
      return commonest.stream().map(each -> new RecordedCase(each, List.of())).toList();
    }
    Map<Object, List<CallGroup>> layouts =
        commonest.stream()
            .collect(
                Collectors.groupingBy(
                    CallGroup::layout,
                    LinkedHashMap::new,
                    Collectors.toCollection(ArrayList::new)));
    double hot = HOT_SHARE * (double) seen.stream().mapToLong(CallGroup::calls).sum();
    List<RecordedCase> cases = new ArrayList<>();
    int room = maxCases - layouts.size();
    for (List<CallGroup> rest : layouts.values()) {
      List<CallGroup> all = List.copyOf(rest);
      while (rest.size() > 1
          && rest.getFirst().range().isExact()
          && (double) rest.getFirst().calls() >= hot
          && room-- > 0) {
        cases.add(new RecordedCase(rest.removeFirst(), List.of()));
      }
      cases.add(of(rest, CallGroup.union(all)));
    }
    cases.sort(Comparator.comparing(RecordedCase::calls, CallGroup.COMMONEST_FIRST));
    return cases.subList(0, Math.min(maxCases, cases.size()));
  }

  /** The range spans the hot shapes too, since a few rare ones alone would suggest a false step. */
  private static RecordedCase of(List<CallGroup> groups, CallGroup whole) {
    CallGroup own = CallGroup.union(groups);
    return own.range().isExact()
        ? new RecordedCase(own, List.of())
        : new RecordedCase(
            new CallGroup(
                whole.range(), own.calls(), own.tokens(), own.positions(), whole.sample()),
            histogram(groups));
  }

  /** Halves, again and again, the bin in which even draws could be furthest from the real calls. */
  private static List<CallGroup> histogram(List<CallGroup> groups) {
    List<List<CallGroup>> bins = new ArrayList<>(List.of(groups));
    List<CallGroup> done = new ArrayList<>();
    while (!bins.isEmpty() && bins.size() + done.size() < MAX_BINS) {
      List<CallGroup> worst =
          Collections.max(bins, Comparator.comparingDouble(RecordedCase::doubt));
      bins.remove(worst);
      List<List<CallGroup>> halves = halves(worst);
      if (halves.size() == 2) {
        bins.addAll(halves);
      } else {
        done.add(CallGroup.union(worst));
      }
    }
    bins.forEach(bin -> done.add(CallGroup.union(bin)));
    done.sort(
        Comparator.comparingLong(CallGroup::mostElements).thenComparing(CallGroup.COMMONEST_FIRST));
    return done;
  }

  private static double doubt(List<CallGroup> bin) {
    CallGroup all = CallGroup.union(bin);
    return (double) all.calls() * (double) (all.mostElements() - all.leastElements());
  }

  /** Cuts in the middle of the axis whose sizes differ by the largest factor. */
  private static List<List<CallGroup>> halves(List<CallGroup> bin) {
    List<DoubleSummaryStatistics> spans =
        IntStream.range(0, bin.getFirst().axes().size())
            .mapToObj(i -> bin.stream().mapToDouble(each -> middle(each, i)).summaryStatistics())
            .toList();
    DoubleSummaryStatistics widest =
        Collections.max(
            spans, Comparator.comparingDouble(s -> (s.getMax() + 1) / (s.getMin() + 1)));
    int axis = spans.indexOf(widest);
    double cut = (widest.getMin() + widest.getMax()) / 2;
    return bin.stream()
        .collect(Collectors.partitioningBy(each -> middle(each, axis) > cut))
        .values()
        .stream()
        .filter(half -> !half.isEmpty())
        .toList();
  }

  private static double middle(CallGroup group, int axis) {
    SizeRange range = group.axes().get(axis);
    return (double) (range.min() + range.max()) / 2;
  }
}
