package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Stream;

/**
 * The runs of a schedule's steps that one kernel could do, so that the tensors between them need
 * not pass through memory. Whether that pays is for the tuner to find out, so a schedule is never
 * lowered that way: a plan merges a run if it has a choice for it.
 */
public final class Merges {
  /** A step that can stand for {@code count} of the schedule's, from {@code first} on. */
  public record Merge(int first, int count, Step step, String key) {}

  private final List<Step> steps;
  private final Map<Buffer, Integer> accesses = new HashMap<>();
  private final List<Merge> merges = new ArrayList<>();

  /** Finds the runs whose operation is {@code possible}, as some kernel can do it. */
  public Merges(Schedule schedule, Predicate<Operation> possible) {
    this.steps = schedule.steps();
    Stream.concat(steps.stream().flatMap(Step::views), schedule.outputs().values().stream())
        .forEach(view -> accesses.merge(view.buffer(), 1, Integer::sum));
    for (int i = 0; i < steps.size(); i++) {
      if (operation(i) instanceof Contraction main && main.storage().isHalf()) {
        around(i, main, possible);
      }
    }
    merges.sort(Comparator.comparingInt(Merge::count));
  }

  /** Returns every merged operation that a schedule may be offered, whatever the kernels. */
  public static List<Operation> conceivable(Schedule schedule) {
    List<Operation> offered = new ArrayList<>();
    // Where nothing is possible, each run is offered in all of its parts.
    var _ = new Merges(schedule, merged -> !offered.add(merged));
    return offered;
  }

  /** Returns them all, the shortest first. They may overlap. */
  public List<Merge> all() {
    return List.copyOf(merges);
  }

  /** Returns a copy of some choices, by tasks' keys, with which no run is merged. */
  public Map<String, String> apart(Map<String, String> choices) {
    Map<String, String> apart = new HashMap<>(choices);
    merges.forEach(merge -> apart.remove(merge.key));
    return apart;
  }

  /** Returns the schedule's steps, with the longest merge at each place whose key is chosen. */
  public List<Step> arrange(Predicate<String> chosen) {
    return arrange(0, steps.size(), chosen);
  }

  /** Returns what runs in the place of a merge that is not chosen. */
  public List<Step> without(Merge merge, Predicate<String> chosen) {
    return arrange(
        merge.first, merge.first + merge.count, key -> !key.equals(merge.key) && chosen.test(key));
  }

  private List<Step> arrange(int from, int to, Predicate<String> chosen) {
    Map<Integer, Merge> longest = new HashMap<>();
    merges.stream()
        .filter(merge -> merge.first + merge.count <= to && chosen.test(merge.key))
        .forEach(merge -> longest.put(merge.first, merge));
    List<Step> arranged = new ArrayList<>();
    for (int i = from; i < to; ) {
      Merge merge = longest.get(i);
      arranged.add(merge == null ? steps.get(i) : merge.step);
      i += merge == null ? 1 : merge.count;
    }
    return arranged;
  }

  private Operation operation(int step) {
    return steps.get(step).operation();
  }

  /**
   * Where both neighbours can be taken, the one before is also offered alone if that leaves a
   * product, which may be better off with blocks of its own. Each offer costs trials.
   */
  private void around(int i, Contraction main, Predicate<Operation> possible) {
    Optional<MergeRole> before = i > 0 ? before(operation(i - 1), main) : Optional.empty();
    Optional<MergeRole> after =
        i + 1 < steps.size() ? after(main, operation(i + 1)) : Optional.empty();
    boolean both =
        before.isPresent()
            && after.isPresent()
            && add(i, main, List.of(before.get(), after.get()), possible);
    before
        .filter(_ -> !both || after.equals(Optional.of(MergeRole.PROJECT)))
        .ifPresent(role -> add(i, main, List.of(role), possible));
    after.filter(_ -> !both).ifPresent(role -> add(i, main, List.of(role), possible));
  }

  private boolean add(
      int i, Contraction main, List<MergeRole> roles, Predicate<Operation> possible) {
    SortedMap<MergeRole, Operation> neighbours = new TreeMap<>();
    roles.forEach(role -> neighbours.put(role, operation(role.comesFirst() ? i - 1 : i + 1)));
    boolean keepsResult = roles.contains(MergeRole.POST_NORM) && !hasOneReader(main.output());
    Merged merged = new Merged(main, neighbours, keepsResult);
    if (roles.stream().filter(MergeRole::keeps).count() > 1
        || (keepsResult && roles.size() > 1)
        || !passesOnOnly(merged.parts())
        || !possible.test(merged)) {
      return false;
    }
    int first = roles.getFirst().comesFirst() ? i - 1 : i;
    List<Node> nodes =
        steps.subList(first, first + roles.size() + 1).stream()
            .flatMap(step -> step.nodes().stream())
            .toList();
    return merges.add(
        new Merge(first, roles.size() + 1, new Step(merged, nodes), Task.key(merged)));
  }

  /** Whether no part reads what an earlier one writes, but as the next one's input. */
  private static boolean passesOnOnly(List<Operation> parts) {
    for (int i = 0; i + 1 < parts.size(); i++) {
      Buffer written = parts.get(i).output().buffer();
      long reads =
          parts.stream()
              .flatMap(part -> part.inputs().stream())
              .filter(view -> view.buffer().equals(written))
              .count();
      if (reads != 1) {
        return false;
      }
    }
    return true;
  }

  private Optional<MergeRole> before(Operation previous, Contraction main) {
    return switch (previous) {
      case Contraction conv when isDense(conv) -> link(MergeRole.EXPAND, conv, main.input());
      // A norm's wider input must not be narrowed on its way into a product.
      case Norm norm when norm.input().asView().filter(view -> view.type().isHalf()).isPresent() ->
          link(MergeRole.NORM, norm, main.input());
      default -> Optional.empty();
    };
  }

  private Optional<MergeRole> after(Contraction main, Operation next) {
    Geometry geometry = main.geometry();
    return switch (next) {
      case Contraction conv when isDense(conv) -> link(MergeRole.PROJECT, main, conv.input());
      case Pooling pool
          when pool.geometry().height().input().equals(geometry.height().output())
              && pool.geometry().width().input().equals(geometry.width().output()) ->
          link(MergeRole.POOL, main, pool.input());
      case Reduction sum
          when sum.length().equals(geometry.height().output().times(geometry.width().output())) ->
          link(MergeRole.REDUCE, main, sum.input());
      case Norm norm -> link(MergeRole.POST_NORM, main, norm.input());
      default -> Optional.empty();
    };
  }

  private static boolean isDense(Contraction conv) {
    return conv.geometry().isPointwise()
        && conv.groups() == 1
        && conv.storage().isHalf()
        && conv.filter().isConstant();
  }

  /** Returns the role, if the reader takes just what is written, and nobody else misses it. */
  private Optional<MergeRole> link(MergeRole role, Operation writer, Formula reader) {
    View between = writer.output();
    boolean fits =
        between.type().isHalf()
            && between.buffer() instanceof Buffer.Temporary
            && (role.keeps() || role == MergeRole.POST_NORM || hasOneReader(between))
            && reader.asView().filter(view -> isSame(between, view)).isPresent();
    return fits ? Optional.of(role) : Optional.empty();
  }

  private boolean hasOneReader(View written) {
    return accesses.getOrDefault(written.buffer(), 0) == 2;
  }

  /** Whether two views have the same rows in the same order, however their axes count them. */
  static boolean isSame(View a, View b) {
    return a.buffer().equals(b.buffer())
        && a.start().equals(b.start())
        && a.dims().rank() > 0
        && b.dims().rank() > 0
        && a.dims().dim(-1).equals(b.dims().dim(-1))
        && a.layout().runs(0, a.dims().rank()).equals(b.layout().runs(0, b.dims().rank()));
  }
}
