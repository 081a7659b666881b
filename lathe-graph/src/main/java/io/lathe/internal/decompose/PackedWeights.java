package io.lathe.internal.decompose;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.rewrite.Rule;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntFunction;

/**
 * Turns weights that ONNX Runtime's operators hold as packed integers, with a scale for each block,
 * into constants of floats.
 *
 * <pre>
 * MatMulNBits(x, packed, scales, zeros)   →   MatMul(x, weights)
 * GatherBlockQuantized(packed, ids, scales)   →   Gather(table, ids)
 * </pre>
 */
final class PackedWeights implements Rule {
  private static final String PRODUCT = FusedOps.MICROSOFT + ".MatMulNBits";
  private static final String LOOKUP = FusedOps.MICROSOFT + ".GatherBlockQuantized";
  static final Set<String> OPERATORS = Set.of(PRODUCT, LOOKUP);

  static OnnxModel expand(OnnxModel model) {
    return model.graph().nodes().stream().map(Bodies::name).anyMatch(OPERATORS::contains)
        ? Rewriter.apply(model, List.of(new PackedWeights()), true).model()
        : model;
  }

  @Override
  public String name() {
    return "expand-packed-weights";
  }

  @Override
  public Outcome apply(Node node, GraphEditor graph) {
    try {
      return switch (Bodies.name(node)) {
        case PRODUCT -> product(node, graph);
        case LOOKUP -> lookup(node, graph);
        default -> Outcome.NO_MATCH;
      };
    } catch (Body.Unfit _) {
      return Outcome.NO_MATCH;
    }
  }

  private static Outcome product(Node node, GraphEditor graph) {
    long depth = node.intAttribute("K", 0);
    long columns = node.intAttribute("N", 0);
    Body.require(!node.hasInput(4) && depth > 0 && columns > 0);
    Rows rows = Rows.of(node, graph, 1, columns, depth);
    Tensor weights =
        Floats.tensor(
            rows.scales.dataType(),
            Shape.of(depth, columns),
            i -> rows.at(i % columns, i / columns));
    List<String> operands = List.of(node.input(0), graph.addConstant(node.input(1), weights));
    if (!node.hasInput(5)) {
      graph.replace(
          node, List.of(new Node(node.name(), "", "MatMul", operands, node.outputs(), Map.of())));
      return Outcome.APPLIED;
    }
    String sums = graph.freshName(node.name() + "/sums");
    graph.replace(
        node,
        List.of(
            new Node(node.name(), "", "MatMul", operands, List.of(sums), Map.of()),
            new Node(sums, "", "Add", List.of(sums, node.input(5)), node.outputs(), Map.of())));
    return Outcome.APPLIED;
  }

  private static Outcome lookup(Node node, GraphEditor graph) {
    Tensor data = Body.required(graph.constant(node.input(0)));
    Body.require(data.shape().rank() == 2 && data.shape().size() > 0);
    Body.require(node.intAttribute("gather_axis", 0) == 0);
    Body.require(Math.abs(node.intAttribute("quantize_axis", 1)) == 1);
    long width = data.shape().dim(1) * data.dataType().bits() / Rows.bits(node);
    Rows rows = Rows.of(node, graph, 0, data.shape().dim(0), width);
    Tensor table =
        Floats.tensor(
            rows.scales.dataType(),
            Shape.of(data.shape().dim(0), width),
            i -> rows.at(i / width, i % width));
    List<String> operands = List.of(graph.addConstant(node.input(0), table), node.input(1));
    graph.replace(
        node, List.of(new Node(node.name(), "", "Gather", operands, node.outputs(), Map.of())));
    return Outcome.APPLIED;
  }

  /**
   * Rows of quantized values, each of several blocks. Bytes hold several values, from the low bits
   * up, and their zero point is by default the middle of their range.
   */
  private record Rows(
      Tensor values, Tensor scales, Optional<Tensor> zeros, long count, long block, int bits) {
    static int bits(Node node) {
      long bits = node.intAttribute("bits", 4);
      Body.require(bits == 2 || bits == 4 || bits == 8);
      return (int) bits;
    }

    static Rows of(Node node, GraphEditor graph, int input, long count, long width) {
      IntFunction<Tensor> operand = i -> Body.required(graph.constant(node.input(i)));
      Optional<Tensor> zeros = node.hasInput(3) ? Optional.of(operand.apply(3)) : Optional.empty();
      long block = node.intAttribute("block_size", 128);
      Body.require(block > 0);
      Rows rows = new Rows(operand.apply(input), operand.apply(2), zeros, count, block, bits(node));
      long blocks = Math.ceilDiv(width, block);
      Body.require(Floats.isFoldable(rows.scales.dataType()));
      Body.require(rows.scales.shape().size() == count * blocks);
      Body.require(rows.length(rows.values) >= width);
      Body.require(zeros.map(rows::length).orElse(blocks) >= blocks);
      return rows;
    }

    /** Returns how many values a row of a tensor has room for. */
    private long length(Tensor tensor) {
      return tensor.shape().size() / count * (isBytes(tensor) ? Byte.SIZE / bits : 1);
    }

    private static boolean isBytes(Tensor tensor) {
      return tensor.dataType() == DataType.UINT8;
    }

    private double element(Tensor tensor, long row, long position) {
      long index = row * length(tensor) + position;
      if (!isBytes(tensor)) {
        return tensor.getDouble(index);
      }
      long bit = index * bits;
      return (double) ((tensor.getLong(bit / Byte.SIZE) >> (bit % Byte.SIZE)) & ((1 << bits) - 1));
    }

    double at(long row, long position) {
      double usual = isBytes(values) ? 1 << (bits - 1) : 0;
      double zero = zeros.isPresent() ? element(zeros.get(), row, position / block) : usual;
      return (element(values, row, position) - zero) * element(scales, row, position / block);
    }
  }
}
