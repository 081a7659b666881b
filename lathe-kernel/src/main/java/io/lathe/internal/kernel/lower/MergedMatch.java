package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * Shows a template a convolution with its neighbours. The names are the convolution's, and each
 * neighbour's with its role in front. But {@code input} is what the first of them reads, and the
 * output is what the last writes.
 */
public final class MergedMatch {
  /** Stands in for the filter of a neighbour that is not there, so that its code still compiles. */
  private static final View NO_FILTER =
      View.constant(Tensor.zeros(DataType.FLOAT32, Shape.of(8, 1, 1, 8)), ElementType.F32);

  private MergedMatch() {}

  static Match of(Merged op, Target target) {
    Match main = op.main().matches(target).getLast();
    SequencedMap<String, Number> facts = new LinkedHashMap<>(main.facts());
    SequencedMap<String, Size> open = new LinkedHashMap<>(main.open());
    SequencedMap<String, Match.Operand> operands = new LinkedHashMap<>(main.operands());
    SortedMap<MergeRole, Formula> epilogues = new TreeMap<>();
    op.neighbours()
        .forEach(
            (role, part) -> {
              Match match = part.matches(target).getLast();
              facts.put(role.name(), 1L);
              Map<String, Number> own = new HashMap<>(match.facts());
              own.put("HALVES", part instanceof Pooling pool && halves(pool) ? 1L : 0L);
              for (String name : ownFacts(role).toList()) {
                if (match.open().containsKey(name)) {
                  open.put(role + "_" + name, match.open().get(name));
                } else {
                  facts.put(role + "_" + name, own.get(name));
                }
              }
              filter(role).ifPresent(name -> operands.put(name, match.operand("filter")));
              epilogues.put(role, match.epilogue());
              if (role.comesFirst()) {
                operands.put("input", match.operand("input"));
              }
            });
    return new Match(
        main.pattern(),
        facts,
        open,
        operands,
        main.storage(),
        main.epilogue(),
        op.output(),
        new Match.Neighbours(epilogues, op.kept()));
  }

  /** Whether the windows are 2 × 2, side by side, and all inside the image. */
  private static boolean halves(Pooling pool) {
    return Stream.of(pool.geometry().height(), pool.geometry().width())
        .allMatch(
            a -> a.equals(new Geometry.Axis(a.input(), a.input().floorDiv(2), 2, 2, 1, 0, 0)));
  }

  /** Returns a match in which the roles that nothing fills have constants of 0. */
  public static Match padded(Match match, Set<MergeRole> roles) {
    SequencedMap<String, Number> facts = new LinkedHashMap<>(match.facts());
    SequencedMap<String, Match.Operand> operands = new LinkedHashMap<>(match.operands());
    Match.Operand nothing = new Match.Operand(Formula.of(NO_FILTER), NO_FILTER.dims());
    for (MergeRole role : roles) {
      facts(role)
          .filter(name -> !match.open().containsKey(name))
          .forEach(name -> facts.putIfAbsent(name, 0L));
      filter(role).ifPresent(name -> operands.putIfAbsent(name, nothing));
    }
    return new Match(
        match.pattern(),
        facts,
        match.open(),
        operands,
        match.storage(),
        match.epilogue(),
        match.output(),
        match.merged());
  }

  /** Returns the names of the constants that a role brings. */
  public static Stream<String> facts(MergeRole role) {
    return Stream.concat(Stream.of(role.name()), ownFacts(role).map(name -> role + "_" + name));
  }

  /** Returns the name of the operand that a role brings. */
  public static Optional<String> filter(MergeRole role) {
    return role == MergeRole.EXPAND || role == MergeRole.PROJECT
        ? Optional.of(role.label() + "_filter")
        : Optional.empty();
  }

  private static Stream<String> ownFacts(MergeRole role) {
    return Stream.of(
        switch (role) {
          case EXPAND -> new String[] {"C", "PROLOGUE"};
          case PROJECT -> new String[] {"K"};
          case NORM, POST_NORM -> new String[] {"CENTERED", "EPSILON"};
          case REDUCE -> new String[] {"COMBINE", "SUM", "MEAN"};
          case POOL ->
              ("HALVES ROWS COMBINE MAX OUT_H KERNEL_H STRIDE_H DILATION_H PAD_H"
                      + " OUT_W KERNEL_W STRIDE_W DILATION_W PAD_W")
                  .split(" ");
        });
  }
}
