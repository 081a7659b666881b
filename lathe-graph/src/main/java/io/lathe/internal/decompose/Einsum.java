package io.lathe.internal.decompose;

import static io.lathe.internal.decompose.Body.require;
import static io.lathe.internal.decompose.Body.required;

import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.function.IntPredicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * An operand of an Einsum, with a label for each axis. Operands are multiplied two at a time, from
 * the left, each pair as one MatMul between Transposes.
 */
record Einsum(BodyValue term, String labels) {
  private static final String ELLIPSIS = "...";

  /** Labels the axes under an ellipsis, which no equation can name. */
  private static final String UNNAMED = "0123456789";

  static BodyValue of(Body b) {
    String[] sides = b.node.textAttribute("equation", "").replace(" ", "").split("->", -1);
    List<String> terms = List.of(sides[0].split(",", -1));
    require(terms.size() == b.node.inputs().size() && sides.length <= 2);
    require(String.join("", sides).replace(ELLIPSIS, "").matches("[a-zA-Z,]*"));
    Dims shape = required(b.graph.sizes(b.node.output()));
    List<Einsum> operands =
        IntStream.range(0, terms.size())
            .mapToObj(i -> new Einsum(b.real(i), spelled(terms.get(i), b.in(i).rank())))
            .map(Einsum::diagonal)
            .toList();
    String result = spelled(sides.length == 2 ? sides[1] : implicit(sides[0]), shape.rank());
    Einsum product = operands.getFirst().withoutUnitAxes();
    for (int i = 1; i < operands.size(); i++) {
      String later =
          operands.stream().skip(i + 1).map(Einsum::labels).collect(Collectors.joining());
      product = product.times(operands.get(i).withoutUnitAxes(), result + later);
    }
    Einsum summed = product.keeping(result);
    return summed.arranged(among(result, summed.labels, true)).reshape(shape);
  }

  private static String spelled(String term, int rank) {
    int covered = rank - term.replace(ELLIPSIS, "").length();
    require(covered >= 0 && covered <= UNNAMED.length());
    String labels = term.replace(ELLIPSIS, UNNAMED.substring(UNNAMED.length() - covered));
    require(labels.length() == rank);
    return labels;
  }

  /** Without an arrow, the result has the labels that occur once, in the order of the alphabet. */
  private static String implicit(String terms) {
    IntPredicate once = c -> Character.isLetter(c) && terms.indexOf(c) == terms.lastIndexOf(c);
    return ELLIPSIS + text(terms.chars().filter(once).sorted());
  }

  private static String text(IntStream labels) {
    return labels.mapToObj(Character::toString).collect(Collectors.joining());
  }

  /** Returns those labels that are among some others, or those that are not. */
  private static String among(String labels, String others, boolean present) {
    return text(labels.chars().filter(label -> others.indexOf(label) >= 0 == present));
  }

  private Size size(String some) {
    return Size.product(sizes(some));
  }

  private List<Size> sizes(String some) {
    return some.chars().mapToObj(label -> term.dim(labels.indexOf(label))).toList();
  }

  private BodyValue arranged(String order) {
    return term.transpose(order.chars().mapToLong(labels::indexOf).toArray());
  }

  /** Takes the diagonal of each pair of axes that have one label. */
  private Einsum diagonal() {
    for (int second = 0; second < labels.length(); second++) {
      int first = labels.indexOf(labels.charAt(second));
      if (first < second) {
        term.body().requireEqual(term.dim(first), term.dim(second));
        BodyValue positions = term.body().range(term.dim(first), term.rank() - 1 - first);
        BodyValue picked = term.pick(second, positions).squeeze(second);
        return new Einsum(picked, new StringBuilder(labels).deleteCharAt(second).toString())
            .diagonal();
      }
    }
    return this;
  }

  /** An axis of size 1 broadcasts, as if the operand did not have it. */
  private Einsum withoutUnitAxes() {
    String kept = text(labels.chars().filter(label -> !term.dim(labels.indexOf(label)).is(1)));
    return new Einsum(term.reshape(new Dims(sizes(kept))), kept);
  }

  /** Sums over all other labels. */
  private Einsum keeping(String wanted) {
    long[] axes = among(labels, wanted, false).chars().mapToLong(labels::indexOf).toArray();
    return new Einsum(term.sum(axes).squeeze(axes), among(labels, wanted, true));
  }

  /** Weights belong on the right of a MatMul, and those of an attention on its left. */
  private Einsum times(Einsum other, String wanted) {
    GraphEditor graph = term.body().graph;
    String source = term.body().splice.reshapedFrom(other.term.name()).orElse(other.term.name());
    boolean swaps =
        graph.constant(term.name()).isPresent()
            || graph.producer(source).filter(node -> node.is("Softmax")).isPresent();
    Einsum one = keeping(wanted + other.labels);
    Einsum two = other.keeping(wanted + labels);
    return swaps ? two.product(one, wanted) : one.product(two, wanted);
  }

  private Einsum product(Einsum right, String wanted) {
    String shared = among(labels, right.labels, true);
    String batch = among(shared, wanted, true);
    String inner = among(shared, wanted, false);
    String rows = among(labels, shared, false);
    String columns = among(right.labels, shared, false);
    Dims stack = new Dims(sizes(batch));
    BodyValue a =
        arranged(batch + rows + inner).reshape(stack.then(stack.rank(), size(rows), size(inner)));
    BodyValue b =
        right
            .arranged(batch + inner + columns)
            .reshape(stack.then(stack.rank(), size(inner), right.size(columns)));
    List<Size> sizes =
        Stream.concat(sizes(batch + rows).stream(), right.sizes(columns).stream()).toList();
    BodyValue product = inner.isEmpty() ? a.times(b) : a.matMul(b);
    return new Einsum(product.reshape(new Dims(sizes)), batch + rows + columns);
  }
}
