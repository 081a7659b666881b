package io.lathe.internal.pack;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.pack.TokenLayout.Factor;
import io.lathe.internal.pack.TokenLayout.Kind;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * The two forms that a value may have in a packed graph, and the ways between them. The padded form
 * has the original's shape, and the packed form a row for each real token.
 */
final class Forms {
  private final OpenGraph flow;
  private final TokenFlow tokens;
  private final NodeWriter writer;
  private final String rows;
  private final String places;
  private final Map<String, String> packed = new HashMap<>();

  Forms(MaskedGraph graph, NodeWriter writer, String rows, String places) {
    this.flow = graph.flow();
    this.tokens = graph.tokens();
    this.writer = writer;
    this.rows = rows;
    this.places = places;
  }

  void definePacked(String value, String form) {
    packed.put(value, form);
  }

  /** Returns the packed form that a node has computed. */
  Optional<String> packed(String value) {
    return Optional.ofNullable(packed.get(value));
  }

  /** Gives a packed value other features, with as many elements. */
  String regroup(String form, long[] from, long[] to) {
    return Arrays.equals(from, to) ? form : writer.op("Reshape", form, writer.longs(after(-1, to)));
  }

  static long[] after(long first, long[] rest) {
    return LongStream.concat(LongStream.of(first), Arrays.stream(rest)).toArray();
  }

  /**
   * Picks the real tokens' rows from a padded form. One that is the same for all tokens gets no
   * axis for them, and still broadcasts.
   */
  String pack(String padded, List<Size> dims, TokenLayout layout) {
    long[] features = layout.features();
    boolean byBatch = layout.axisOf(Kind.BATCH) >= 0;
    boolean byLength = layout.axisOf(Kind.LENGTH) >= 0;
    if (!byBatch && !byLength) {
      List<Size> bare = withoutLeadingOnes(Size.listOf(features));
      boolean broadcasts = dims.size() <= features.length && withoutLeadingOnes(dims).equals(bare);
      return broadcasts ? padded : reshape(padded, dims, bare);
    }
    List<Factor> factors = layout.withoutOnes();
    Size count = Size.product(sizes(factors.stream().filter(f -> !f.isFeature()).toList()));
    List<Size> table = new ArrayList<>(Size.listOf(features));
    table.addFirst(count);
    String picked =
        byLength && (byBatch || tokens.batch().is(1)) ? rows : coordinateOfRows(byBatch ? 0 : 1);
    return writer.op(
        "Gather", arrange(padded, dims, sizes(factors), tokensFirst(factors), table), picked);
  }

  /** Returns each real token's coordinate on one axis of the mask. */
  private String coordinateOfRows(int axis) {
    List<Size> grid = List.of(tokens.batch(), tokens.length());
    String count =
        writer.op(
            "Range",
            writer.scalar(Size.ZERO),
            writer.scalar(grid.get(axis)),
            writer.scalar(Size.ONE));
    String spread = writer.op("Expand", writer.unsqueeze(count, 1 - axis), writer.sizes(grid));
    return writer.op("Gather", writer.op("Reshape", spread, writer.longs(-1)), rows);
  }

  /**
   * Spreads a packed form over the original's shape.
   *
   * @param fill what padded tokens get. Without one they get the last real token's row, since their
   *     place is -1
   */
  String unpack(String form, String value, OptionalDouble fill) {
    TokenLayout layout = tokens.layout(value).orElseThrow();
    String spread = writer.op("Gather", form, places);
    if (fill.isPresent()) {
      DataType type = flow.type(value);
      String padded =
          writer.unsqueeze(
              writer.op("Less", places, writer.number(DataType.INT32, 0)),
              LongStream.range(2, 2L + layout.features().length).toArray());
      if (type != DataType.BOOL) {
        spread = writer.op("Where", padded, writer.number(type, fill.getAsDouble()), spread);
      } else if (fill.getAsDouble() == 0) {
        spread = writer.op("And", writer.op("Not", padded), spread);
      } else {
        spread = writer.op("Or", padded, spread);
      }
    }
    return restore(spread, layout, tokens.length(), flow.dims(value));
  }

  /**
   * Spreads only the tokens at some positions, which must be real, over a shape that holds them.
   */
  String unpack(String form, TokenLayout layout, long[] positions, List<Size> dims) {
    String chosen =
        writer.op("Gather", Map.of("axis", new Attribute.Int(1)), places, writer.longs(positions));
    return restore(writer.op("Gather", form, chosen), layout, Size.of(positions.length), dims);
  }

  /** Brings a value of {@code [batch, length, features...]} into a layout. */
  private String restore(String spread, TokenLayout layout, Size length, List<Size> dims) {
    List<Factor> factors =
        layout.factors().stream()
            .map(factor -> factor.kind() == Kind.LENGTH ? new Factor(Kind.LENGTH, length) : factor)
            .filter(factor -> !factor.size().is(1))
            .toList();
    List<Integer> order = tokensFirst(factors);
    List<Size> from = new ArrayList<>(List.of(tokens.batch(), length));
    from.addAll(Size.listOf(layout.features()));
    return arrange(
        spread,
        from,
        sizes(order.stream().map(factors::get).toList()),
        IntStream.range(0, order.size()).mapToObj(order::indexOf).toList(),
        dims);
  }

  private static List<Integer> tokensFirst(List<Factor> factors) {
    return IntStream.range(0, factors.size())
        .boxed()
        .sorted(Comparator.comparing(i -> factors.get(i).kind()))
        .toList();
  }

  /** Reshapes a value to {@code parts}, puts those in an order, and reshapes it again. */
  private String arrange(
      String value, List<Size> from, List<Size> parts, List<Integer> order, List<Size> to) {
    if (order.equals(order.stream().sorted().toList())) {
      return reshape(value, from, to);
    }
    String turned =
        writer.transpose(reshape(value, from, parts), order.stream().mapToLong(i -> i).toArray());
    return reshape(turned, order.stream().map(parts::get).toList(), to);
  }

  private String reshape(String value, List<Size> from, List<Size> to) {
    if (from.equals(to)) {
      return value;
    }
    return flow.constant(value)
        .map(tensor -> writer.constant(tensor.reshape(new Dims(to).fixed())))
        .orElseGet(() -> writer.op("Reshape", value, writer.sizes(to)));
  }

  private static List<Size> sizes(List<Factor> factors) {
    return factors.stream().map(Factor::size).toList();
  }

  private static List<Size> withoutLeadingOnes(List<Size> dims) {
    return dims.stream().dropWhile(Size.ONE::equals).toList();
  }
}
