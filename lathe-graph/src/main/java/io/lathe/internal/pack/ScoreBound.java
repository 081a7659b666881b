package io.lathe.internal.pack;

import io.lathe.internal.element.SizedGraph;
import io.lathe.internal.element.TensorElement;
import io.lathe.internal.element.ValueRange;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;

/**
 * Bounds the scores of an attention for every input, which tells whether a bias such as −10000
 * hides a key entirely.
 *
 * <p>A norm puts each token within a sphere. Where a head's queries and keys are linear in that,
 * each is no longer than the sphere's radius times the spectral norm of its weights, plus its bias.
 */
final class ScoreBound {
  private static final double ROOM_FOR_ROUNDING = 1.01;

  /** An element as {@code weights · z + offset}, where z is what {@code norm} has normalized. */
  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Linear(Node norm, double[] weights, double offset) {
    Linear times(double factor) {
      return new Linear(
          norm, Arrays.stream(weights).map(w -> w * factor).toArray(), offset * factor);
    }
  }

  private final MaskedGraph graph;
  private final OpenGraph flow;

  ScoreBound(MaskedGraph graph) {
    this.graph = graph;
    this.flow = graph.flow();
  }

  /** Returns the largest absolute score. */
  double of(Node attention) {
    double[] queries = lengths(attention.input(0));
    double[] keys = lengths(attention.input(1));
    double product =
        IntStream.range(0, Math.max(queries.length, keys.length))
            .mapToDouble(head -> queries[head % queries.length] * keys[head % keys.length])
            .max()
            .orElseThrow();
    return ROOM_FOR_ROUNDING * attention.floatAttribute("scale", 1) * product;
  }

  /** Returns the greatest length of each head's vectors, or one for all heads. */
  private double[] lengths(String operand) {
    List<Size> dims = flow.dims(operand);
    if (!dims.getLast().isFixed()) {
      return new double[] {Double.POSITIVE_INFINITY};
    }
    int width = (int) dims.getLast().value();
    double rough = Math.sqrt(width) * graph.bound(operand).peak();
    if (!dims.get(1).isFixed()) {
      return new double[] {rough};
    }
    Size sequence = graph.indexing().anyIndex("row", dims.get(0));
    Size position = graph.indexing().anyIndex("column", dims.get(2));
    return LongStream.range(0, dims.get(1).value())
        .mapToDouble(
            head -> {
              List<Linear> rows =
                  IntStream.range(0, width)
                      .mapToObj(i -> List.of(sequence, Size.of(head), position, Size.of(i)))
                      .flatMap(at -> linear(new TensorElement(operand, at)).stream())
                      .toList();
              boolean ofOneNorm = rows.stream().map(Linear::norm).distinct().count() == 1;
              return rows.size() == width && ofOneNorm ? Math.min(rough, length(rows)) : rough;
            })
        .toArray();
  }

  private static double length(List<Linear> rows) {
    double[][] weights = rows.stream().map(Linear::weights).toArray(double[][]::new);
    // The sum of the singular values' eighth powers is little more than that of the largest.
    double eighth = Arrays.stream(gram(gram(weights))).mapToDouble(row -> dot(row, row)).sum();
    double[] offsets = rows.stream().mapToDouble(Linear::offset).toArray();
    return Math.sqrt(weights[0].length) * Math.pow(eighth, 0.125)
        + Math.sqrt(dot(offsets, offsets));
  }

  private static double[][] gram(double[][] rows) {
    double[][] gram = new double[rows.length][rows.length];
    for (int i = 0; i < rows.length; i++) {
      for (int j = 0; j <= i; j++) {
        gram[i][j] = dot(rows[i], rows[j]);
        gram[j][i] = gram[i][j];
      }
    }
    return gram;
  }

  private static double dot(double[] a, double[] b) {
    double sum = 0;
    for (int i = 0; i < a.length; i++) {
      sum += a[i] * b[i];
    }
    return sum;
  }

  private Optional<Linear> linear(TensorElement element) {
    Optional<TensorElement> source = graph.indexing().source(element);
    if (source.isPresent()) {
      return linear(source.get());
    }
    Node node = flow.producer(element.value()).filter(flow::hasDims).orElse(null);
    if (node == null) {
      return Optional.empty();
    }
    if (node.is("MatMul") || node.is("Gemm")) {
      return product(node, element);
    }
    if (!node.is("Add") && !node.is("Mul") && !node.is("Div")) {
      return Optional.empty();
    }
    int data = flow.constant(node.input(0)).isPresent() && !node.is("Div") ? 1 : 0;
    return number(node.input(1 - data), element)
        .flatMap(
            number ->
                graph
                    .indexing()
                    .broadcast(element, node.input(data))
                    .flatMap(this::linear)
                    .map(
                        inner ->
                            node.is("Add")
                                ? new Linear(inner.norm, inner.weights, inner.offset + number)
                                : inner.times(node.is("Mul") ? number : 1 / number)));
  }

  private Optional<Double> number(String operand, TensorElement result) {
    return flow.constant(operand)
        .map(_ -> graph.assuming(Map.of()).of(operand, result))
        .filter(ValueRange::isNumber)
        .map(ValueRange::low);
  }

  private Optional<Linear> product(Node node, TensorElement element) {
    Tensor matrix = flow.constant(node.input(1)).filter(t -> t.shape().rank() == 2).orElse(null);
    Node norm = normBefore(node.input(0)).orElse(null);
    Optional<Double> added = node.hasInput(2) ? number(node.input(2), element) : Optional.of(0.0);
    if (matrix == null
        || norm == null
        || added.isEmpty()
        || !element.at(-1).isFixed()
        || node.intAttribute("transA", 0) != 0) {
      return Optional.empty();
    }
    boolean transposed = node.intAttribute("transB", 0) != 0;
    long column = element.at(-1).value();
    long width = matrix.shape().dim(1);
    Tensor scale = flow.constant(norm.input(1)).orElseThrow();
    Tensor shift = norm.hasInput(2) ? flow.constant(norm.input(2)).orElseThrow() : null;
    double alpha = node.floatAttribute("alpha", 1);
    double[] weights = new double[Math.toIntExact(scale.shape().size())];
    double offset = node.floatAttribute("beta", 1) * added.get();
    for (int i = 0; i < weights.length; i++) {
      double weight =
          alpha * matrix.getDouble(transposed ? column * width + i : i * width + column);
      weights[i] = weight * scale.getDouble(i);
      offset += shift == null ? 0 : weight * shift.getDouble(i);
    }
    return Optional.of(new Linear(norm, weights, offset));
  }

  /** Returns the norm with constant weights whose rows are those of a value. */
  private Optional<Node> normBefore(String value) {
    Node node = flow.producer(value).filter(flow::hasDims).orElse(null);
    if (node == null || !node.hasInput(0) || flow.rank(node.input(0)) == 0) {
      return Optional.empty();
    }
    String op = SizedGraph.operator(node);
    boolean keepsRows =
        SizedGraph.RESHAPES.contains(op)
            ? flow.dims(node.input(0)).getLast().equals(flow.dims(value).getLast())
            : node.is("Transpose") && flow.permutation(node).getLast() == flow.rank(value) - 1;
    if (keepsRows) {
      return normBefore(node.input(0));
    }
    return Optional.of(node)
        .filter(_ -> op.equals("io.lathe.LayerNorm") || op.equals("io.lathe.RmsNorm"))
        .filter(_ -> node.inputs().stream().skip(1).allMatch(v -> flow.constant(v).isPresent()));
  }
}
