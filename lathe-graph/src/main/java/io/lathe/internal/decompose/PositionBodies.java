package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.fixed;
import static io.lathe.internal.decompose.Body.require;

import io.lathe.internal.size.Size;
import java.util.function.IntFunction;

/** What depends on the positions of tokens: rotary embeddings, and writes to a cache. */
final class PositionBodies {
  private PositionBodies() {}

  static void enter(Bodies.Table table) {
    table.single("RotaryEmbedding", PositionBodies::standardRotary);
    table.singleContrib("RotaryEmbedding", PositionBodies::runtimeRotary);
    table.single("TensorScatter", PositionBodies::tensorScatter);
  }

  /** Without positions, the tables have a row for each token of each sequence. */
  private static BodyValue standardRotary(Body b) {
    BodyValue heads = Heads.split(b.real(0), b.integer("num_heads", 0));
    requireWidth(b, heads, 1);
    BodyValue y =
        b.has(3)
            ? rotated(heads, 1, b.index(3).ofRank(2), b.flag("interleaved"))
            : rotated(heads, b.real(1).ofRank(3), b.real(2).ofRank(3), b.flag("interleaved"));
    return b.in(0).rank() == 3 ? Heads.join(y) : y;
  }

  /** A single position is that of the first token. */
  private static BodyValue runtimeRotary(Body b) {
    require(!b.flag("is_packed_batching") && b.number("scale", 1) == 1);
    BodyValue x = b.real(0);
    long width = 2 * fixed(b.in(2).dim(-1));
    require(width > 0);
    long stated = b.integer("num_heads", 0);
    BodyValue heads = Heads.split(x, stated > 0 ? stated : fixed(x.dim(-1)) / width);
    requireWidth(b, heads, 2);
    BodyValue given = b.index(1);
    BodyValue positions =
        given.rank() < 2
            ? b.range(heads.dim(2), 0).plus(given.reshape()).unsqueeze(0)
            : given.reshape(heads.dim(0), heads.dim(2));
    BodyValue y = rotated(heads, 2, positions, b.flag("interleaved"));
    return x.rank() == 3 ? Heads.join(y) : y;
  }

  private static void requireWidth(Body b, BodyValue heads, int table) {
    long stated = b.integer("rotary_embedding_dim", 0);
    b.requireEqual(b.in(table).dim(-1).times(2), stated > 0 ? Size.of(stated) : heads.dim(3));
  }

  /** Rotates by the rows of two operands: the given one has cosines, and the next sines. */
  static BodyValue rotated(BodyValue heads, int cosines, BodyValue positions, boolean interleaved) {
    IntFunction<BodyValue> rows =
        i -> heads.body().real(i).ofRank(2).gather(0, positions.fromStart());
    return rotated(heads, rows.apply(cosines), rows.apply(cosines + 1), interleaved);
  }

  /** Rotates as many pairs of a head's elements as there are angles, and keeps the rest. */
  private static BodyValue rotated(
      BodyValue heads, BodyValue cosines, BodyValue sines, boolean interleaved) {
    Body b = heads.body();
    Size pairs = cosines.dim(-1);
    Size width = pairs.times(2);
    BodyValue cos = cosines.unsqueeze(1);
    BodyValue sin = sines.unsqueeze(1);
    BodyValue x =
        interleaved ? heads.slice(3, Size.ZERO, width, 2) : heads.slice(3, Size.ZERO, pairs);
    BodyValue y = interleaved ? heads.slice(3, Size.ONE, width, 2) : heads.slice(3, pairs, pairs);
    BodyValue real = x.times(cos).minus(y.times(sin));
    BodyValue imaginary = y.times(cos).plus(x.times(sin));
    require(real.dims().equals(x.dims()));
    BodyValue turned =
        interleaved
            ? b.concat(4, real.trailing(1), imaginary.trailing(1)).reshape(x.dims().with(3, width))
            : b.concat(3, real, imaginary);
    return width.equals(heads.dim(3))
        ? turned
        : b.concat(3, turned, heads.slice(3, width, heads.dim(3).minus(width)));
  }

  private static BodyValue tensorScatter(Body b) {
    BodyValue cache = b.real(0);
    BodyValue update = b.real(1).ofRank(cache.rank());
    int axis = cache.axis(b.integer("axis", -2));
    require(axis > 0);
    b.requireAtLeast(cache.dim(axis), update.dim(axis));
    BodyValue room = b.size(cache.dim(axis));
    BodyValue start =
        b.has(2) ? b.index(2).reshape(cache.dim(0)).trailing(cache.rank() - 1) : b.size(Size.ZERO);
    BodyValue slots = b.range(cache.dim(axis), cache.rank() - 1 - axis);
    return switch (b.node.textAttribute("mode", "linear")) {
      case "linear" -> {
        BodyValue beyond = room.less(start.plus(b.size(update.dim(axis))));
        yield written(cache, axis, update, slots.minus(start), start.less(0).or(beyond));
      }
      case "circular" -> {
        BodyValue offsets = slots.minus(b.op("Mod", start, room));
        BodyValue wrapped = offsets.less(0).select(offsets.plus(room), offsets);
        yield written(cache, axis, update, wrapped, start.less(0));
      }
      default -> throw new Body.Unfit();
    };
  }

  /**
   * Returns a cache with an update in it.
   *
   * @param sources for each slot along the axis, the position in the update, which may lie outside
   * @param wrong where the call is to fail
   */
  static BodyValue written(
      BodyValue cache, int axis, BodyValue update, BodyValue sources, BodyValue wrong) {
    BodyValue within = sources.clamped(update.dim(axis));
    BodyValue picked = update.pick(axis, within.refusing(wrong));
    require(picked.dims().equals(cache.dims()));
    return within.equalTo(sources).select(picked, cache);
  }
}
