package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedMap;

/**
 * An operation as the templates of one pattern see it.
 *
 * @param facts the constants: each a {@link Long}, or a {@link Float} if it is not an integer
 * @param open the sizes that would be among those, were they not left to run time
 * @param storage the type in which pointers offer operands
 * @param merged what the steps around a convolution add to it
 */
public record Match(
    OperatorPattern pattern,
    SequencedMap<String, Number> facts,
    SequencedMap<String, Size> open,
    SequencedMap<String, Operand> operands,
    ElementType storage,
    Formula epilogue,
    View output,
    Neighbours merged) {
  /**
   * The steps that are merged with a convolution.
   *
   * @param kept the tensor between two of them that must be written too
   */
  public record Neighbours(SortedMap<MergeRole, Formula> epilogues, Optional<View> kept) {
    static final Neighbours NONE = new Neighbours(Collections.emptySortedMap(), Optional.empty());

    public Set<MergeRole> roles() {
      return epilogues.keySet();
    }
  }

  /** Something that a template reads: memory, or a prologue over memory. */
  public record Operand(Formula value, Dims dims) {}

  public Operand operand(String name) {
    return Objects.requireNonNull(operands.get(name), name);
  }

  /** Collects what an operation tells templates about itself. */
  static final class Builder {
    private final OperatorPattern pattern;
    private final View output;
    private final Target target;
    private final SequencedMap<String, Number> facts = new LinkedHashMap<>();
    private final SequencedMap<String, Size> open = new LinkedHashMap<>();
    private final SequencedMap<String, Match.Operand> operands = new LinkedHashMap<>();
    private ElementType storage = ElementType.F32;

    Builder(OperatorPattern pattern, View output, Target target) {
      this.target = target;
      this.pattern = pattern;
      this.output = output;
    }

    Builder fact(String name, long value) {
      facts.put(name, value);
      return this;
    }

    Builder fact(String name, Size size) {
      if (size.isFixed()) {
        return fact(name, size.value());
      }
      open.put(name, size);
      return this;
    }

    Builder facts(Map<String, Number> all) {
      facts.putAll(all);
      return this;
    }

    Builder flag(String name, boolean value) {
      return fact(name, value ? 1 : 0);
    }

    Builder real(String name, float value) {
      facts.put(name, value);
      return this;
    }

    Builder storage(ElementType type) {
      storage = type.inMemory();
      return flag("HALF", type.isHalf());
    }

    Builder combine(Combine combine) {
      List<Combine> all = List.of(Combine.values());
      all.stream()
          .filter(each -> pattern.facts().contains(each.name()))
          .forEach(each -> fact(each.name(), all.indexOf(each)));
      return fact("COMBINE", all.indexOf(combine));
    }

    Builder window(Geometry geometry) {
      return fact("N", geometry.images())
          .flag("POINTWISE", geometry.isPointwise())
          .axis("_H", geometry.height())
          .axis("_W", geometry.width());
    }

    private Builder axis(String suffix, Geometry.Axis axis) {
      return fact("IN" + suffix, axis.input())
          .fact("OUT" + suffix, axis.output())
          .fact("KERNEL" + suffix, axis.kernel())
          .fact("STRIDE" + suffix, axis.stride())
          .fact("DILATION" + suffix, axis.dilation())
          .fact("PAD" + suffix, axis.padBegin())
          .fact("PAD_END" + suffix, axis.padEnd());
    }

    Builder operand(String name, View view) {
      return operand(name, Formula.of(view), view.dims());
    }

    /** A formula's own views may split the rows of {@code shape} into other axes. */
    Builder operand(String name, Formula value, Dims shape) {
      Dims own = value.loads().stream().map(View::dims).findFirst().orElse(shape);
      operands.put(name, new Match.Operand(value, own));
      return this;
    }

    List<Match> build(Formula epilogue) {
      fact("ROWS", output.dims().rows())
          .fact("COLUMNS", output.dims().dim(-1))
          .flag("PLANAR", !output.layout().step(-1).is(1))
          .fact("CAPABILITY", target.capability())
          .fact("MULTIPROCESSORS", target.multiprocessors())
          .fact("MAX_SHARED", target.sharedBytes());
      return List.of(
          new Match(
              pattern, facts, open, operands, storage, epilogue, output, Match.Neighbours.NONE));
    }
  }
}
