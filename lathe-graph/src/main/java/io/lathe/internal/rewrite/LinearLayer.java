package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.IntToDoubleFunction;
import java.util.stream.IntStream;

/**
 * A Conv, ConvTranspose or Gemm with constant weights. Each of its output channels is linear in its
 * own weights, so the layer can absorb a scale and a shift per channel:
 *
 * <pre>
 * s·(W∗x + b) + t  =  (s·W)∗x + (s·b + t)
 * </pre>
 *
 * In floating point the two sides round differently. They agree as long as s·W is representable.
 */
record LinearLayer(Node node, Tensor weights) {
  private static final int BIAS = 2;

  /** Returns the layer that produces a value, if one does. */
  static Optional<LinearLayer> producing(String value, GraphEditor graph) {
    return graph
        .producer(value)
        .filter(node -> node.is("Conv") || node.is("ConvTranspose") || node.is("Gemm"))
        .flatMap(
            node -> graph.constant(node.input(1)).map(weights -> new LinearLayer(node, weights)))
        .filter(LinearLayer::isWellFormed);
  }

  private boolean isWellFormed() {
    Shape shape = weights.shape();
    return Floats.isFoldable(weights.dataType())
        && shape.size() > 0
        && (node.is("Gemm") ? rank() == 2 : rank() > 2)
        && groups() > 0
        && shape.dim(0) % groups() == 0;
  }

  /** Returns the rank of the output, whose channels are always axis 1. */
  int rank() {
    return weights.shape().rank();
  }

  int channels() {
    Shape shape = weights.shape();
    return Math.toIntExact(channelsLead() ? shape.dim(0) : shape.dim(1) * groups());
  }

  private long groups() {
    return node.intAttribute("group", 1);
  }

  private boolean channelsLead() {
    return node.is("Conv") || (node.is("Gemm") && node.intAttribute("transB", 0) != 0);
  }

  /**
   * Returns a constant's value for each channel, if broadcasting it against the output varies it
   * along the channels alone and leaves the output's shape as it is.
   */
  Optional<double[]> perChannel(Tensor constant) {
    Shape shape = constant.shape();
    int channelAxis = shape.rank() - rank() + 1;
    boolean fits =
        constant.dataType() == weights.dataType()
            && shape.rank() <= rank()
            && (shape.size() == 1
                || (channelAxis >= 0
                    && shape.dim(channelAxis) == channels()
                    && shape.size() == channels()));
    return fits ? Optional.of(each(c -> constant.getDouble(c % shape.size()))) : Optional.empty();
  }

  /** Returns one number for each channel. */
  double[] each(IntToDoubleFunction value) {
    return IntStream.range(0, channels()).mapToDouble(value).toArray();
  }

  /**
   * Replaces this layer and {@code reader}, which scales and then shifts its output, by a layer.
   */
  Outcome absorb(Node reader, double[] scale, double[] shift, GraphEditor graph) {
    if (graph.isShared(node.output())) {
      return Outcome.declined("the output of " + node + " is also used elsewhere");
    }
    double[] bias = bias(graph).orElse(null);
    if (bias == null) {
      return Outcome.declined("the bias of " + node + " is not one constant per channel");
    }
    if (!Arrays.stream(scale).allMatch(Double::isFinite)) {
      return Outcome.declined("a scale is not finite");
    }
    DataType type = weights.dataType();
    Tensor newBias =
        Floats.tensor(
            type, Shape.of(channels()), c -> bias[(int) c] * scale[(int) c] + shift[(int) c]);
    if (!Arrays.stream(each(newBias::getDouble)).allMatch(Double::isFinite)) {
      return Outcome.declined("the new bias would be outside the range of " + type);
    }
    String weightsName = node.input(1);
    if (Arrays.stream(scale).anyMatch(factor -> factor != 1)) {
      long growth = graph.isShared(weightsName) ? weights.data().byteSize() : 0;
      if (!graph.mayGrow(growth)) {
        return Outcome.declined("it would take a second copy of shared weights");
      }
      Optional<Tensor> scaled = scaledWeights(scale);
      if (scaled.isEmpty()) {
        return Outcome.declined("the new weights would be outside the range of " + type);
      }
      graph.grow(growth);
      weightsName = graph.addConstant(node.name() + "_weight", scaled.get());
    }
    List<String> inputs = new ArrayList<>(List.of(node.input(0), weightsName));
    if (node.hasInput(BIAS) || !Floats.isAllZero(newBias)) {
      inputs.add(graph.addConstant(node.name() + "_bias", newBias));
    }
    Node fused = node.withInputs(inputs);
    graph.fuse(
        node, reader, node.is("Gemm") ? fused.withAttribute("beta", new Attribute.Real(1)) : fused);
    return Outcome.APPLIED;
  }

  private Optional<double[]> bias(GraphEditor graph) {
    if (!node.hasInput(BIAS)) {
      return Optional.of(new double[channels()]);
    }
    Optional<Tensor> bias = graph.constant(node.input(BIAS));
    if (node.is("Gemm")) {
      double beta = node.floatAttribute("beta", 1);
      return bias.flatMap(this::perChannel).map(values -> each(c -> beta * values[c]));
    }
    return bias.filter(this::isChannelVector).map(values -> each(values::getDouble));
  }

  boolean isChannelVector(Tensor tensor) {
    return Floats.isFoldable(tensor.dataType()) && tensor.shape().equals(Shape.of(channels()));
  }

  /** Returns the scaled weights, unless overflow or underflow costs a channel its precision. */
  private Optional<Tensor> scaledWeights(double[] scale) {
    Shape shape = weights.shape();
    long rowLength = shape.size() / shape.dim(0);
    long runLength = channelsLead() ? rowLength : rowLength / shape.dim(1);
    long rowsPerGroup = shape.dim(0) / groups();
    boolean channelsLead = channelsLead();
    Tensor scaled = Tensor.zeros(weights.dataType(), shape);
    double[] squares = new double[scale.length];
    double[] errors = new double[scale.length];
    for (long start = 0; start < shape.size(); start += runLength) {
      long row = start / rowLength;
      // ConvTranspose keeps its weights as [input channel, output channel in the group, ...].
      int channel =
          (int)
              (channelsLead
                  ? row
                  : row / rowsPerGroup * shape.dim(1) + start % rowLength / runLength);
      for (long i = start; i < start + runLength; i++) {
        double exact = weights.getDouble(i) * scale[channel];
        Floats.set(scaled, i, exact);
        double error = scaled.getDouble(i) - exact;
        squares[channel] += exact * exact;
        errors[channel] += error * error;
      }
    }
    // Twice the error that rounding a number in the normal range can make.
    double limit = weights.dataType() == DataType.FLOAT16 ? 0x1p-10 : 0x1p-23;
    boolean precise =
        IntStream.range(0, scale.length).allMatch(c -> errors[c] <= limit * limit * squares[c]);
    return precise ? Optional.of(scaled) : Optional.empty();
  }
}
