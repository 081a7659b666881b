package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.fixed;
import static io.lathe.internal.decompose.Body.require;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.BiFunction;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/** The standard's Attention in full, and ONNX Runtime's three. */
final class AttentionBodies {
  private AttentionBodies() {}

  static void enter(Bodies.Table table) {
    table.put("Attention", AttentionBodies::standard);
    table.contrib("Attention", AttentionBodies::projecting);
    table.contrib("MultiHeadAttention", AttentionBodies::multiHead);
    table.contrib("GroupQueryAttention", AttentionBodies::groupQuery);
  }

  private static void standard(Body b) {
    b.understands(
        "is_causal kv_num_heads q_num_heads qk_matmul_output_mode scale softcap softmax_precision");
    long shared = b.integer("kv_num_heads", 0);
    Heads fresh =
        new Heads(
            Heads.split(b.real(0), b.integer("q_num_heads", 0)),
            Heads.split(b.real(1), shared),
            Heads.split(b.real(2), shared));
    Heads heads = b.has(4) ? fresh.after(b.real(4), b.real(5)) : fresh;
    BodyValue raw = heads.scores();
    BodyValue capped = Heads.capped(raw);
    List<BodyValue> hidden = hiddenKeys(b, heads);
    Optional<BodyValue> bias =
        b.has(3) && b.in(3).type().isFloat() ? Optional.of(b.real(3)) : Optional.empty();
    // ONNX Runtime, the oracle, reads the type's lowest number as −∞, and shows it for a hidden
    // key.
    double lowest = b.in(0).type() == DataType.FLOAT16 ? -65504 : -Float.MAX_VALUE;
    BodyValue scores =
        bias.map(mask -> mask.filled(mask.equalTo(b.scalar(lowest)), Double.NEGATIVE_INFINITY))
            .map(mask -> Heads.biased(capped, mask))
            .orElse(capped);
    BodyValue shown = capped.plus(bias);
    for (BodyValue where : hidden) {
      scores = Heads.hiding(scores, where);
      shown = shown.filled(where, lowest);
    }
    BodyValue weights = scores.softmax("Softmax", 3);
    if (b.has(3) || b.has(6)) {
      weights = weights.filled(weights.apply("IsNaN"), 0);
    }
    b.give(0, b.in(0).rank() == 3 ? Heads.join(heads.mix(weights)) : heads.mix(weights));
    b.give(1, heads.key());
    b.give(2, heads.value());
    long stage = b.integer("qk_matmul_output_mode", 0);
    require(stage >= 0 && stage <= 3);
    b.give(3, List.of(raw, capped, shown, weights).get((int) stage));
  }

  /** A mask, a count of keys and causality each hide some keys. */
  private static List<BodyValue> hiddenKeys(Body b, Heads heads) {
    List<BodyValue> hidden = new ArrayList<>();
    if (b.has(3)) {
      b.requireEqual(b.in(3).dim(-1), heads.key().dim(2));
      if (!b.in(3).type().isFloat()) {
        hidden.add(b.in(3).cast(DataType.BOOL).apply("Not"));
      }
    }
    BodyValue first = b.size(b.has(4) ? b.in(4).dim(2) : Size.ZERO);
    if (b.has(6)) {
      require(!b.has(4));
      BodyValue counts = b.index(6).reshape(heads.query().dim(0)).trailing(3);
      hidden.add(counts.plus(-1).less(heads.keyPositions()));
      first = counts.minus(b.size(heads.query().dim(2)));
    }
    if (b.flag("is_causal")) {
      hidden.add(heads.isLater(first));
    }
    return hidden;
  }

  /** Its weights make the queries, keys and values, and its past holds both of the last two. */
  private static void projecting(Body b) {
    require(!b.flag("do_rotary") && !b.flag("past_present_share_buffer"));
    BodyValue all = b.real(0).matMul(b.real(1)).plus(b.optionalReal(2));
    long third = fixed(all.dim(-1)) / 3;
    long[] widths =
        b.node.intsAttribute("qkv_hidden_sizes").orElse(new long[] {third, third, third});
    require(widths.length == 3 && all.dim(-1).is(LongStream.of(widths).sum()));
    long count = b.positive("num_heads");
    Heads heads =
        new Heads(
            Heads.split(all.slice(-1, 0, widths[0]), count),
            Heads.split(all.slice(-1, widths[0], widths[1]), count),
            Heads.split(all.slice(-1, widths[0] + widths[1], widths[2]), count));
    Size past = b.has(4) ? b.in(4).ofRank(5).dim(3) : Size.ZERO;
    if (!past.is(0)) {
      heads = heads.after(b.real(4).slice(0, 0, 1).squeeze(0), b.real(4).slice(0, 1, 1).squeeze(0));
    }
    b.give(0, withKeyMask(b, heads, past, 3, 5));
    if (b.wants(1)) {
      b.give(1, b.concat(0, heads.key().unsqueeze(0), heads.value().unsqueeze(0)));
    }
  }

  /** Keys and values that are split into heads already get no bias. */
  private static void multiHead(Body b) {
    require(!b.hasFrom(8) && b.in(0).rank() == 3);
    BodyValue[] operands = new BodyValue[3];
    Size start = Size.ZERO;
    for (int i = 0; i < operands.length; i++) {
      BodyValue x = b.real(i);
      if (b.has(3) && x.rank() == 3) {
        x = x.plus(b.real(3).slice(0, start, x.dim(2)));
        start = start.plus(x.dim(2));
      }
      operands[i] = Heads.split(x, b.positive("num_heads"));
    }
    Heads fresh = new Heads(operands[0], operands[1], operands[2]);
    require(b.in(1).rank() == 3 || !b.has(6));
    Heads heads = b.has(6) ? fresh.after(b.real(6), b.real(7)) : fresh;
    b.give(0, withKeyMask(b, heads, b.has(6) ? b.in(6).dim(2) : Size.ZERO, 4, 5));
    b.give(1, heads.key());
    b.give(2, heads.value());
  }

  /**
   * A masked key gets a finite bias, and a later one the lowest number in place of that. Where the
   * two are alike, a query that sees only masked keys attends to the later ones too.
   */
  private static BodyValue withKeyMask(Body b, Heads heads, Size past, int mask, int bias) {
    BodyValue scores = heads.scores();
    if (b.has(bias)) {
      scores = Heads.biased(scores, b.real(bias).ofRank(4));
    }
    boolean causal = b.flag("unidirectional") && !scores.dim(2).is(1);
    if (causal) {
      // The last query sees all keys, which only in self-attention is what causality gives.
      b.requireEqual(past.plus(scores.dim(2)), scores.dim(3));
    }
    if (b.has(mask)) {
      BodyValue filter = b.scalar(b.number("mask_filter_value", -10000));
      BodyValue added = isPadding(b, b.index(mask), heads).select(filter, b.scalar(0));
      scores =
          Heads.biased(
              scores, causal ? added.filled(heads.isLater(b.size(past)), -Float.MAX_VALUE) : added);
    } else if (causal) {
      scores = Heads.hiding(scores, heads.isLater(b.size(past)));
    }
    return Heads.join(heads.mix(scores.softmax("Softmax", 3)));
  }

  /**
   * A mask gives where each sequence ends and perhaps where it starts, or has a flag for each key.
   */
  private static BodyValue isPadding(Body b, BodyValue mask, Heads heads) {
    Size batch = heads.query().dim(0);
    if (mask.rank() == 1) {
      BodyValue late =
          mask.slice(0, Size.ZERO, batch).trailing(3).plus(-1).less(heads.keyPositions());
      if (mask.dim(0).equals(batch.times(2))) {
        return late.or(heads.keyPositions().less(mask.slice(0, batch, batch).trailing(3)));
      }
      b.requireEqual(mask.dim(0), batch);
      return late;
    }
    require(mask.rank() == 2 || mask.rank() == 3);
    b.requireEqual(mask.dim(0), batch);
    b.requireEqual(mask.dim(-1), heads.key().dim(2));
    return (mask.rank() == 2 ? mask.unsqueeze(1) : mask).unsqueeze(1).less(1);
  }

  /**
   * Each sequence has a length of its own, at whose end the new tokens go. In a prompt, which is a
   * call whose tokens are all there are, they start at 0 and may end in padding.
   */
  private static void groupQuery(Body b) {
    b.understands(
        "do_rotary kv_num_heads local_window_size num_heads rotary_interleaved scale smooth_softmax softcap");
    require(!b.hasFrom(12) && b.sizes(6).size() == 1);
    Heads fresh = grouped(b);
    Size tokens = fresh.query().dim(2);
    Size total = b.sizes(6).getFirst();
    Size batch = fresh.query().dim(0);
    BodyValue lengths = b.index(5).reshape(batch).trailing(3).plus(1);
    boolean prompt = b.graph.assume(Guard.equal(tokens, total));
    if (!prompt) {
      b.requireAtLeast(total, tokens.plus(1));
    }
    BodyValue first = lengths.minus(prompt ? lengths : b.size(tokens));
    Size capacity = b.has(3) ? b.in(3).ofRank(4).dim(2) : Size.ZERO;
    Size room = b.graph.assume(Guard.atLeast(total, capacity)) ? total : total.max(capacity);
    if (b.flag("do_rotary")) {
      BodyValue counted = fresh.queryPositions(first).reshape(batch, tokens);
      BodyValue positions = b.has(9) ? b.index(9).reshape(batch, tokens) : counted;
      UnaryOperator<BodyValue> rotate =
          x -> PositionBodies.rotated(x, 7, positions, b.flag("rotary_interleaved"));
      fresh = new Heads(rotate.apply(fresh.query()), rotate.apply(fresh.key()), fresh.value());
    }
    BodyValue wrong = lengths.less(1).or(b.size(room).less(lengths)).or(first.less(0));
    BiFunction<Integer, BodyValue, BodyValue> present =
        (input, added) -> {
          if (prompt) {
            return added.pad(2, Size.ZERO, room.minus(tokens), 0);
          }
          BodyValue slots = b.range(room, 1);
          BodyValue past = b.real(input).gather(2, b.range(room, 0).clamped(capacity));
          BodyValue kept = slots.less(first).select(past, b.scalar(0));
          return PositionBodies.written(
              kept, 2, added, slots.minus(first), wrong.or(b.size(capacity).less(first)));
        };
    Heads heads =
        new Heads(fresh.query(), present.apply(3, fresh.key()), present.apply(4, fresh.value()));
    b.give(0, Heads.join(heads.mix(causalWeights(b, heads, first, lengths))));
    b.give(1, heads.key());
    b.give(2, heads.value());
  }

  /** Without keys, the first operand holds the heads of all three. */
  private static Heads grouped(Body b) {
    long count = b.positive("num_heads");
    long shared = b.positive("kv_num_heads");
    if (b.has(1)) {
      return new Heads(
          Heads.split(b.real(0).ofRank(3), count),
          Heads.split(b.real(1).ofRank(3), shared),
          Heads.split(b.real(2).ofRank(3), shared));
    }
    BodyValue all = Heads.split(b.real(0).ofRank(3), count + 2 * shared);
    return new Heads(
        all.slice(1, 0, count), all.slice(1, count, shared), all.slice(1, count + shared, shared));
  }

  /** A sink is one more score in each row, whose weight goes to no value. */
  private static BodyValue causalWeights(Body b, Heads heads, BodyValue first, BodyValue lengths) {
    BodyValue scores = Heads.capped(heads.scores());
    if (b.has(10)) {
      b.requireEqual(b.in(10).dim(-1), scores.dim(-1));
      scores = Heads.biased(scores, b.real(10));
    }
    BodyValue hidden = heads.isLater(first).or(lengths.plus(-1).less(heads.keyPositions()));
    long window = b.integer("local_window_size", -1);
    if (window >= 0) {
      hidden =
          hidden.or(
              heads.keyPositions().plus((double) (window - 1)).less(heads.queryPositions(first)));
    }
    scores = Heads.hiding(scores, hidden);
    if (!b.has(11) && b.integer("smooth_softmax", 0) != 1) {
      return scores.softmax("Softmax", 3);
    }
    BodyValue sink = b.has(11) ? b.real(11).along(1, scores) : b.scalar(0);
    BodyValue all = b.concat(3, scores, sink.expand(scores.dims().with(3, Size.ONE)));
    return all.softmax("Softmax", 3).slice(3, Size.ZERO, scores.dim(3));
  }
}
