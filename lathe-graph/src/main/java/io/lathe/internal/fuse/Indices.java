package io.lathe.internal.fuse;

import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * The indices of a Gather, a GatherElements or a GatherND, as far as they follow from positions.
 *
 * @param grid the axes of the indices, without the last one of a GatherND
 * @param extents the axes of the data that one index selects along
 */
record Indices(Node node, Dims grid, Dims extents, GraphEditor graph) {
  static Optional<Indices> of(Node node, GraphEditor graph) {
    Dims data = graph.sizes(node.input(0)).orElse(null);
    Dims all = graph.sizes(node.input(1)).orElse(null);
    if (data == null || all == null || graph.sizes(node.output()).isEmpty()) {
      return Optional.empty();
    }
    if (!node.is("GatherND")) {
      int axis = (int) node.intAttribute("axis", 0);
      return axis >= -data.rank() && axis < data.rank()
          ? Optional.of(new Indices(node, all, Dims.of(data.dim(axis)), graph))
          : Optional.empty();
    }
    return node.intAttribute("batch_dims", 0) != 0 || all.dim(-1).is(0)
        ? Optional.empty()
        : Optional.of(
            new Indices(
                node, all.then(all.rank() - 1), data.then((int) all.dim(-1).value()), graph));
  }

  /** Returns the index at a place in the grid, with one coordinate for each extent. */
  private Optional<List<Size>> at(List<Size> place) {
    List<Size> index = new ArrayList<>();
    for (int axis = 0; axis < extents.rank(); axis++) {
      List<Size> position = new ArrayList<>(place);
      if (node.is("GatherND")) {
        position.add(Size.of(axis));
      }
      new PositionalValues(graph).integer(node.input(1), position).ifPresent(index::add);
    }
    return Optional.of(index).filter(_ -> index.size() == extents.rank());
  }

  /**
   * Whether the indices select the data's elements in order, from the first on. An exporter may
   * count along the axes of one input to read another, and then guards make those axes the same.
   */
  boolean countUp() {
    List<Size> place = Positions.fromStart(grid);
    Size offset =
        at(place)
            .map(index -> Positions.flat(index, extents).minus(Positions.flat(place, grid)))
            .orElse(null);
    if (offset == null || offset.is(0)) {
      return offset != null;
    }
    List<Size> own = extents.symbolsNotIn(grid);
    List<Size> counted = grid.symbolsNotIn(extents);
    return own.size() == counted.size()
        && Stream.of(counted, counted.reversed()).anyMatch(each -> vanishes(offset, own, each));
  }

  /** Whether a size is 0 once some symbols are equal to others, which guards then see to. */
  private boolean vanishes(Size offset, List<Size> symbols, List<Size> others) {
    Size left =
        offset.substitute(
            name -> {
              int at = symbols.indexOf(Size.symbol(name));
              return at < 0 ? Size.symbol(name) : others.get(at);
            });
    return left.is(0)
        && IntStream.range(0, symbols.size())
            .allMatch(i -> graph.assume(Guard.equal(symbols.get(i), others.get(i))));
  }

  /** Whether there are as many indices as places in the data, which may take guards. */
  boolean coverAll() {
    return grid.isFixed() == extents.isFixed()
        && graph.assume(Guard.equal(grid.size(), extents.size()))
        && areInRange();
  }

  /** Whether no index makes the node fail, which may take guards. */
  boolean areInRange() {
    List<Size> early = at(Positions.fromStart(grid)).orElse(null);
    List<Size> late = at(Positions.fromEnd(grid)).orElse(null);
    List<Size> last = at(grid.sizes().stream().map(size -> size.minus(1)).toList()).orElse(null);
    if (early == null || late == null || last == null) {
      return false;
    }
    for (int axis = 0; axis < extents.rank(); axis++) {
      if (!early.get(axis).isAtLeast(Size.ZERO)
          || !last.get(axis).isAtLeast(late.get(axis))
          || !graph.assume(Guard.atLeast(extents.dim(axis), last.get(axis).plus(1)))) {
        return false;
      }
    }
    return true;
  }
}
