package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.precision.Bounds;
import io.lathe.internal.precision.Floors;
import io.lathe.plan.Device;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/**
 * Follows, step by step, where the effects of an overflow or of a bad index can lie in memory, and
 * gives formulas their {@link Checks}. What {@link Bounds} proves to fit is never checked.
 */
final class Hazards {
  private record Analysis(Bounds bounds, Floors floors) {}

  /** Absent where nothing is narrow. */
  private final Optional<Analysis> analysis;

  private final boolean reportsIndices;
  private final Set<Buffer> overflowing = new HashSet<>();
  private final Set<Buffer> poisoned = new HashSet<>();
  private final List<Safeguards.Table> tables = new ArrayList<>();

  /** Whether a formula of the step that is being lowered has needed a check. */
  private boolean checked;

  Hazards(SizedGraph graph, Style style, Formats formats) {
    this.reportsIndices = style.device() == Device.CUDA;
    this.analysis =
        formats.narrows()
            ? Optional.of(
                new Analysis(
                    new Bounds(graph.graph()),
                    new Floors(graph.graph(), node -> narrows(graph, formats, node))))
            : Optional.empty();
  }

  private static boolean narrows(SizedGraph graph, Formats formats, Node layer) {
    return !graph.dims(layer.output()).isEmpty()
        && (formats.stored(layer.output()).isNarrow()
            || formats.stored(layer.input(0)).isNarrow()
            || (Formats.isProduct(layer) && formats.multiplied(layer).isNarrow()));
  }

  /** Whether a call can take the value out of FP16's range, in a schedule that has FP16. */
  boolean isUnproved(String value) {
    return analysis.filter(known -> !known.bounds.fits(value)).isPresent();
  }

  boolean isOverflowing(View view) {
    return overflowing.contains(view.buffer());
  }

  boolean isPoisoned(View view) {
    return poisoned.contains(view.buffer());
  }

  Optional<Floors.Check> underflowCheck(Node anchor) {
    return analysis.flatMap(known -> known.floors.before(anchor));
  }

  /** Returns the number by which kernels report a bad index for this node, if they report any. */
  Optional<Integer> register(Safeguards.Table table) {
    if (reportsIndices && !tables.contains(table)) {
      tables.add(table);
    }
    return Optional.of(tables.indexOf(table)).filter(_ -> reportsIndices);
  }

  List<Safeguards.Table> tables() {
    return List.copyOf(tables);
  }

  /** Returns the formula that reads a view. */
  Formula read(View view) {
    return marked(Formula.of(view));
  }

  /** Returns the formula with checks on what it reads, beside those that it has. */
  Formula marked(Formula formula) {
    Set<Integer> infinite = new HashSet<>(formula.checks().overflowing());
    Set<Integer> nan = new HashSet<>(formula.checks().poisoned());
    Map<Integer, Integer> lookups = formula.checks().lookups();
    if (analysis.isPresent()) {
      lookups.keySet().stream()
          .filter(t -> formula.terms().get(t).type().isFloat())
          .forEach(nan::add);
    }
    for (int t = 0; t < formula.terms().size(); t++) {
      Optional<View> read = formula.terms().get(t).source().filter(view -> view.type().isFloat());
      if (read.filter(this::isOverflowing).isPresent()) {
        infinite.add(t);
      } else if (read.filter(this::isPoisoned).isPresent()) {
        nan.add(t);
      }
    }
    Checks checks = new Checks(Set.copyOf(infinite), Set.copyOf(nan), lookups);
    checked |= checks.coversAny() || formula.loads().stream().anyMatch(this::isPoisoned);
    return formula.with(checks);
  }

  /** Ends a step, which has written a value or a part of it. */
  void wrote(List<Operation> operations, String value) {
    for (Operation operation : operations) {
      Buffer buffer = operation.output().buffer();
      if (checked) {
        poisoned.add(buffer);
      }
      if (buffer instanceof Buffer.Temporary
          && (buffer.type() == ElementType.F8 || (buffer.type().isNarrow() && isUnproved(value)))) {
        overflowing.add(buffer);
      }
    }
    checked = false;
  }
}
