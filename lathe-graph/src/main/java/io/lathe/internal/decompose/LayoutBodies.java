package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.fixed;
import static io.lathe.internal.decompose.Body.require;
import static io.lathe.internal.decompose.Body.required;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** Operators that move elements, or make them from their positions. */
final class LayoutBodies {
  private LayoutBodies() {}

  static void enter(Bodies.Table table) {
    table.single("AffineGrid", LayoutBodies::affineGrid);
    table.single("CenterCropPad", LayoutBodies::centerCropPad);
    table.single("Col2Im", LayoutBodies::columnsToImage);
    table.single("EyeLike", LayoutBodies::eye);
    table.single("ReverseSequence", LayoutBodies::reverseSequence);
    table.single("SequenceAt", LayoutBodies::sequenceAt);
    table.single("ConcatFromSequence", LayoutBodies::concatFromSequence);
  }

  /**
   * Each column of the matrix scales one coordinate, from the last axis on, and its last shifts.
   */
  private static BodyValue affineGrid(Body b) {
    List<Size> sizes = b.sizes(1);
    int axes = sizes.size() - 2;
    require(axes == 2 || axes == 3);
    BodyValue matrix = b.real(0).ofRank(3);
    require(matrix.dim(2).is(axes + 1));
    Dims column =
        new Dims(Collections.nCopies(axes + 2, Size.ONE))
            .with(0, sizes.getFirst())
            .with(axes + 1, Size.of(axes));
    BodyValue grid = matrix.slice(2, axes, 1).reshape(column);
    for (int i = 0; i < axes; i++) {
      Size count = sizes.get(sizes.size() - 1 - i);
      BodyValue doubled = b.range(count, i + 1).times(2).minus(b.size(count.minus(1)));
      Size span = b.flag("align_corners") ? count.minus(1) : count;
      b.requireAtLeast(span, Size.ONE);
      BodyValue coordinates =
          doubled.cast(DataType.FLOAT32).over(b.size(span).cast(DataType.FLOAT32));
      grid = grid.plus(coordinates.times(matrix.slice(2, i, 1).reshape(column)));
    }
    return grid;
  }

  private static BodyValue centerCropPad(Body b) {
    BodyValue x = b.in(0);
    List<Size> sizes = b.sizes(1);
    long[] axes = b.node.intsAttribute("axes").orElse(x.axesFrom(0));
    require(axes.length == sizes.size());
    for (int i = 0; i < axes.length; i++) {
      Size size = sizes.get(i);
      Size excess = x.dim(axes[i]).minus(size);
      if (b.graph.assume(Guard.atLeast(excess, Size.ZERO))) {
        x = x.slice(axes[i], excess.floorDiv(2), size);
      } else {
        Size missing = excess.times(-1);
        b.requireAtLeast(missing, Size.ZERO);
        x = x.pad(axes[i], missing.floorDiv(2), missing.ceilDiv(2), 0);
      }
    }
    return x;
  }

  /** A transposed convolution, in which each element of a block has a filter with a single 1. */
  private static BodyValue columnsToImage(Body b) {
    BodyValue x = b.real(0).ofRank(3);
    long[] image = fixed(new Dims(b.sizes(1)));
    long[] block = fixed(new Dims(b.sizes(2)));
    int axes = image.length;
    long[] ones = LongStream.generate(() -> 1).limit(axes).toArray();
    long[] dilations = b.node.intsAttribute("dilations").orElse(ones);
    long[] strides = b.node.intsAttribute("strides").orElse(ones);
    long[] pads = b.node.intsAttribute("pads").orElse(new long[2 * axes]);
    require(
        Stream.of(block, dilations, strides)
                .allMatch(all -> all.length == axes && LongStream.of(all).allMatch(v -> v > 0))
            && pads.length == 2 * axes);
    long taps = Shape.of(block).size();
    require(taps <= 1 << 10);
    Size channels = x.dim(1).floorDiv(taps);
    List<Size> blocks = new ArrayList<>(List.of(x.dim(0).times(channels), Size.of(taps)));
    long[] rest = new long[axes];
    for (int i = 0; i < axes; i++) {
      long free = image[i] + pads[i] + pads[axes + i] - dilations[i] * (block[i] - 1) - 1;
      require(free >= 0);
      blocks.add(Size.of(free / strides[i] + 1));
      rest[i] = free % strides[i];
    }
    Shape filters =
        Shape.of(LongStream.concat(LongStream.of(taps, 1), LongStream.of(block)).toArray());
    BodyValue units =
        b.constant(Floats.tensor(DataType.FLOAT32, filters, i -> i / taps == i % taps ? 1 : 0));
    Map<String, Attribute> window = b.attributes("dilations pads strides");
    window.put("output_padding", Attribute.ints(rest));
    BodyValue summed = b.op("ConvTranspose", window, x.reshape(new Dims(blocks)), units);
    return summed.reshape(summed.dims().with(0, x.dim(0)).with(1, channels));
  }

  private static BodyValue eye(Body b) {
    BodyValue x = b.term(b.node.input(0)).ofRank(2);
    BodyValue diagonal = b.range(x.dim(0), 1).plus((double) b.integer("k", 0));
    return diagonal
        .equalTo(b.range(x.dim(1), 0))
        .cast(required(b.graph.type(b.node.output())).dataType());
  }

  private static BodyValue reverseSequence(Body b) {
    BodyValue x = b.in(0);
    int time = x.axis(b.integer("time_axis", 0));
    require(time + b.integer("batch_axis", 1) == 1);
    BodyValue lengths = b.index(1).reshape(x.dim(1 - time)).trailing(x.rank() - 2 + time);
    BodyValue steps = b.range(x.dim(time), x.rank() - 1 - time);
    BodyValue sources = steps.less(lengths).select(lengths.plus(-1).minus(steps), steps);
    return x.pick(time, sources.refusing(lengths.less(0)));
  }

  /** Exporters write a split, or a list that is built and read at once, with sequences. */
  private static BodyValue sequenceAt(Body b) {
    List<Supplier<BodyValue>> parts = parts(b);
    require(b.sizes(1).size() == 1);
    long position = fixed(b.sizes(1).getFirst());
    require(position >= -parts.size() && position < parts.size());
    return parts.get(Math.floorMod(position, parts.size())).get();
  }

  private static BodyValue concatFromSequence(Body b) {
    List<BodyValue> parts = parts(b).stream().map(Supplier::get).toList();
    require(!parts.isEmpty());
    long given = required(b.node.attribute("axis", Attribute.Int.class)).value();
    if (!b.flag("new_axis")) {
      return b.concat(parts.getFirst().axis(given), parts.toArray(BodyValue[]::new));
    }
    int axis = parts.getFirst().trailing(1).axis(given);
    return b.concat(
        axis,
        parts.stream()
            .map(part -> part.ofRank(parts.getFirst().rank()).unsqueeze(axis))
            .toArray(BodyValue[]::new));
  }

  private static List<Supplier<BodyValue>> parts(Body b) {
    return parts(b, required(b.graph.producer(b.node.input(0))));
  }

  private static List<Supplier<BodyValue>> parts(Body b, Node maker) {
    List<Supplier<BodyValue>> parts = new ArrayList<>();
    if (maker.is("SequenceConstruct")) {
      maker.inputs().forEach(value -> parts.add(() -> b.term(value)));
    } else if (maker.is("SequenceInsert") && !maker.hasInput(2)) {
      parts.addAll(parts(b, required(b.graph.producer(maker.input(0)))));
      parts.add(() -> b.term(maker.input(1)));
    } else if (!maker.is("SequenceEmpty")) {
      require(maker.is("SplitToSequence"));
      BodyValue x = b.term(maker.input(0));
      int axis = x.axis(maker.intAttribute("axis", 0));
      boolean squeezes = !maker.hasInput(1) && maker.intAttribute("keepdims", 1) == 0;
      Size next = Size.ZERO;
      for (Size count : pieces(b, maker, x.dim(axis))) {
        Size start = next;
        parts.add(
            () ->
                squeezes ? x.slice(axis, start, count).squeeze(axis) : x.slice(axis, start, count));
        next = next.plus(count);
      }
      b.requireEqual(next, x.dim(axis));
    }
    return parts;
  }

  /** A single length is that of every piece but the last. */
  private static List<Size> pieces(Body b, Node split, Size whole) {
    List<Size> given =
        split.hasInput(1) ? required(b.graph.integers(split.input(1))) : List.of(Size.ONE);
    if (split.hasInput(1) && b.term(split.input(1)).rank() > 0) {
      given.forEach(count -> b.requireAtLeast(count, Size.ZERO));
      return given;
    }
    long each = fixed(given.getFirst());
    require(each > 0);
    return LongStream.iterate(fixed(whole), left -> left > 0, left -> left - each)
        .mapToObj(left -> Size.of(Math.min(left, each)))
        .toList();
  }
}
