package io.lathe.internal.kernel.lower;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A convolution or product with the step before it, the step after it, or both. Lowering never
 * gives one: they come from {@link Merges}.
 *
 * @param keepsResult whether others read the result of {@code main}, though no role {@link
 *     MergeRole#keeps keeps} it
 */
public record Merged(
    Contraction main, SortedMap<MergeRole, Operation> neighbours, boolean keepsResult)
    implements Operation {

  @Override
  public List<Formula> reads() {
    return parts().stream()
        .flatMap(part -> part.inputs().stream())
        .filter(view -> parts().stream().noneMatch(part -> Merges.isSame(part.output(), view)))
        .map(Formula::of)
        .toList();
  }

  @Override
  public TaskKey key() {
    TaskKey key = new TaskKey("Merged").with("main", main).with("neighbours", neighbours);
    return keepsResult ? key.with("keepsResult", true) : key;
  }

  @Override
  public List<Match> matches(Target target) {
    return List.of(MergedMatch.of(this, target));
  }

  @Override
  public OptionalLong flops() {
    return OptionalLong.of(0);
  }

  @Override
  public Operation resized(Resizing to) {
    SortedMap<MergeRole, Operation> resized = new TreeMap<>(neighbours);
    resized.replaceAll((_, part) -> part.resized(to));
    return new Merged((Contraction) main.resized(to), resized, keepsResult);
  }

  /** Returns the operations in the order in which they would run apart. */
  public List<Operation> parts() {
    List<Operation> parts = new ArrayList<>(List.of(main));
    neighbours.forEach((role, part) -> parts.add(role.comesFirst() ? 0 : parts.size(), part));
    return parts;
  }

  /** Returns the tensor between two parts that is written all the same. */
  public Optional<View> kept() {
    return neighbours.entrySet().stream()
        .filter(neighbour -> neighbour.getKey().keeps() || keepsResult)
        .map(neighbour -> neighbour.getKey().comesFirst() ? neighbour.getValue() : main)
        .map(Operation::output)
        .findFirst();
  }

  @Override
  public View output() {
    return parts().getLast().output();
  }

  @Override
  public List<View> outputs() {
    return Stream.concat(kept().stream(), Stream.of(output())).toList();
  }
}
