package io.lathe.internal.ops;

import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Matrix products, and the attention and recurrent layers that consist of them. */
final class ProductOps {
  private static final String ELLIPSIS = "...";

  /** From this opset on, the first operand may have any rank. */
  private static final int FIRST_BATCHED_GEMM = 29;

  private ProductOps() {}

  static List<Operator> all() {
    return Stream.of(
            List.of(
                Operator.of("Gemm", ProductOps::gemm),
                Operator.of("MatMul", call -> matMul(call, 1)),
                Operator.of("MatMulInteger", call -> matMul(call, 1)).typed(DataType.INT32),
                Operator.of("QLinearMatMul", call -> matMul(call, 3)).typed(call -> call.type(7)),
                Operator.of("Einsum", ProductOps::einsum),
                Operator.of("Attention", ProductOps::attention)
                    .typed(call -> call.type(call.output() == 2 ? 2 : 0)),
                Operator.of("DFT", ProductOps::fourier),
                Operator.of("STFT", ProductOps::shortTimeFourier),
                ElementwiseShapes.unary("RotaryEmbedding")),
            Operator.family("GRU LSTM RNN", name -> Operator.of(name, ProductOps::recurrent)))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Size> fourier(Call call) {
    List<Size> dims = call.dims(0, 2);
    long given =
        call.has(2) ? call.scalar(2).value() : call.attribute("axis", call.opset() < 20 ? 1 : -2);
    int axis = Call.axis(given, dims.size());
    boolean halved = call.attribute("onesided", 0) != 0;
    // Runtimes differ on what the inverse of one side is.
    Undecided.unless(axis < dims.size() - 1 && !(halved && call.attribute("inverse", 0) != 0));
    dims.set(axis, bins(call.has(1) ? call.scalar(1) : dims.get(axis), halved));
    dims.set(dims.size() - 1, Size.of(2));
    return dims;
  }

  private static List<Size> shortTimeFourier(Call call) {
    Size length = call.has(3) ? call.scalar(3) : call.dim(2, 0);
    long step = call.scalar(1).value();
    Undecided.unless(step > 0);
    call.requireAtLeast(call.dim(0, 1), length);
    return List.of(
        call.dim(0, 0),
        call.dim(0, 1).minus(length).floorDiv(step).plus(1),
        bins(length, call.attribute("onesided", 1) != 0),
        Size.of(2));
  }

  private static Size bins(Size length, boolean halved) {
    Undecided.unless(length.isAtLeast(Size.ONE));
    return halved ? length.floorDiv(2).plus(1) : length;
  }

  private static List<Size> gemm(Call call) {
    List<Size> dims = call.dims(0, call.opset() < FIRST_BATCHED_GEMM ? 2 : 1);
    boolean transposed = call.attribute("transA", 0) != 0 && dims.size() > 1;
    int columns = call.attribute("transB", 0) == 0 ? 1 : 0;
    call.requireDim(1, 1 - columns, dims.remove(dims.size() - (transposed ? 2 : 1)));
    dims.add(call.dim(1, columns));
    call.requireBroadcast(2, dims);
    return dims;
  }

  private static List<Size> matMul(Call call, int second) {
    List<Size> a = call.dims(0, 1);
    List<Size> b = call.dims(second, 1);
    call.requireEqual(a.getLast(), b.get(Math.max(0, b.size() - 2)));
    List<Size> dims = ElementwiseShapes.broadcast(call, batchDims(a), batchDims(b));
    if (a.size() > 1) {
      dims.add(a.get(a.size() - 2));
    }
    if (b.size() > 1) {
      dims.add(b.getLast());
    }
    return dims;
  }

  private static List<Size> batchDims(List<Size> dims) {
    return dims.subList(0, Math.max(0, dims.size() - 2));
  }

  private static List<Size> einsum(Call call) {
    String[] sides = call.node().textAttribute("equation", "").replace(" ", "").split("->", -1);
    String[] terms = sides[0].split(",", -1);
    Undecided.unless(terms.length == call.inputCount());
    Map<Character, Size> sizes = new TreeMap<>();
    List<Size> broadcast = List.of();
    for (int input = 0; input < terms.length; input++) {
      List<Size> dims = call.dims(input);
      String letters = terms[input].replace(ELLIPSIS, "");
      int ellipsis = terms[input].indexOf(ELLIPSIS);
      int covered = dims.size() - letters.length();
      Undecided.unless(ellipsis < 0 ? covered == 0 : covered >= 0);
      if (ellipsis >= 0) {
        broadcast =
            ElementwiseShapes.broadcast(
                call, broadcast, dims.subList(ellipsis, ellipsis + covered));
        dims.subList(ellipsis, ellipsis + covered).clear();
      }
      for (int axis = 0; axis < dims.size(); axis++) {
        sizes.merge(
            letters.charAt(axis),
            dims.get(axis),
            (a, b) -> ElementwiseShapes.broadcast(call, a, b));
      }
    }
    String result = sides.length > 1 ? sides[1] : ELLIPSIS + lettersUsedOnce(sides[0], sizes);
    List<Size> dims = new ArrayList<>();
    for (char letter : result.replace(ELLIPSIS, "").toCharArray()) {
      dims.add(sizes.getOrDefault(letter, Unknowns.any()));
    }
    if (result.contains(ELLIPSIS)) {
      dims.addAll(result.indexOf(ELLIPSIS), broadcast);
    }
    return dims;
  }

  private static String lettersUsedOnce(String terms, Map<Character, Size> sorted) {
    StringBuilder once = new StringBuilder();
    sorted.keySet().stream()
        .filter(letter -> terms.indexOf(letter) == terms.lastIndexOf(letter))
        .forEach(once::append);
    return once.toString();
  }

  /** The outputs are the result, the keys and the values with their past, and the scores. */
  private static List<Size> attention(Call call) {
    List<Size> query = byHead(call, 0, "q_num_heads");
    List<Size> key = byHead(call, 1, "kv_num_heads");
    List<Size> value = byHead(call, 2, "kv_num_heads");
    Size batch = query.get(0);
    Size length = call.has(4) ? call.dim(4, 2).plus(key.get(2)) : key.get(2);
    call.requireEqual(key.get(0), batch);
    call.requireEqual(value.get(0), batch);
    call.requireEqual(value.get(2), key.get(2));
    call.requireEqual(key.get(3), query.get(3));
    // A mask with fewer keys is padded, and not broadcast.
    Size masked = Undecided.attempt(() -> call.dim(3, -1)).orElse(length);
    if (call.choose(Guard.equal(masked, length)) < 0) {
      call.requireAtLeast(length, masked);
    }
    call.requireBroadcast(3, List.of(batch, query.get(1), query.get(2), masked));
    return switch (call.output()) {
      case 0 ->
          call.rank(0) == 3
              ? List.of(batch, query.get(2), query.get(1).times(value.get(3)))
              : List.of(batch, query.get(1), query.get(2), value.get(3));
      case 1 -> List.of(batch, key.get(1), length, key.get(3));
      case 2 -> List.of(batch, value.get(1), length, value.get(3));
      default -> List.of(batch, query.get(1), query.get(2), length);
    };
  }

  /** Returns an input's sizes as batch, heads, tokens and width. */
  private static List<Size> byHead(Call call, int input, String headsAttribute) {
    List<Size> dims = call.dims(input, 3);
    if (dims.size() > 3) {
      return dims;
    }
    Size heads = Size.of(call.positive(headsAttribute));
    return List.of(dims.get(0), heads, dims.get(1), call.quotient(dims.get(2), heads));
  }

  /** The first output has every step's state, and the others the last step's. */
  private static List<Size> recurrent(Call call) {
    Size directions = call.dim(1, 0);
    Size hidden = call.dim(2, 2);
    Size outer = call.dim(0, 0);
    Size inner = call.dim(0, 1);
    boolean batchFirst = call.attribute("layout", 0) != 0;
    Size batch = batchFirst ? outer : inner;
    Undecided.attempt(() -> call.dim(0, 2)).ifPresent(width -> call.requireDim(1, 2, width));
    call.requireDim(4, 0, batch);
    for (int state = 5; state <= 6; state++) {
      call.requireDim(state, batchFirst ? 0 : 1, batch);
    }
    if (!batchFirst) {
      return call.output() == 0
          ? List.of(outer, directions, inner, hidden)
          : List.of(directions, inner, hidden);
    }
    return call.output() == 0
        ? List.of(outer, inner, directions, hidden)
        : List.of(outer, directions, hidden);
  }
}
