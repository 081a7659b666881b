package io.lathe.internal.pack;

import io.lathe.internal.element.SizedGraph;
import io.lathe.internal.element.TensorElement;
import io.lathe.internal.element.ValueRange;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;

/** Writes token-wise nodes on the packed forms of their operands. */
final class TokenWiseNodes {
  private final MaskedGraph graph;
  private final OpenGraph flow;
  private final TokenFlow tokens;
  private final NodeWriter writer;
  private final Forms forms;
  private final Operands operands;

  /** Gives the forms of the values that earlier nodes have defined. */
  interface Operands {
    /** Returns the original's value, padding included. */
    String padded(String value);

    /** Returns a value's rows for the real tokens, in the order of a layout. */
    String packed(String value, TokenLayout layout);

    /** Whether a value is computed for real tokens only. */
    boolean isPackedOnly(String value);

    /** Whether the mask is the only input that a value depends on. */
    boolean isOfMask(String value);
  }

  TokenWiseNodes(MaskedGraph graph, NodeWriter writer, Forms forms, Operands operands) {
    this.graph = graph;
    this.flow = graph.flow();
    this.tokens = graph.tokens();
    this.writer = writer;
    this.forms = forms;
    this.operands = operands;
  }

  void write(Node node) {
    TokenLayout result = layout(TokenFlow.results(node).getFirst());
    if (tokens.isReshape(node)) {
      define(node, forms.regroup(first(node), layout(node.input(0)).features(), result.features()));
    } else if (SizedGraph.ELEMENTWISE.contains(SizedGraph.operator(node))) {
      elementwise(node, result);
    } else if (tokens.isLookup(node)) {
      lookup(node, result);
    } else if (node.is("Transpose")) {
      transpose(node);
    } else if (node.is("Expand")) {
      String shape = writer.longs(Forms.after(1, result.features()));
      copy(node, List.of(broadcast(node.input(0), result), shape));
    } else if (node.is("Concat")) {
      copy(withAxes(node, result), node.inputs().stream().map(v -> broadcast(v, result)).toList());
    } else {
      Node moved = withAxes(node, layout(node.input(0)));
      List<String> inputs = new ArrayList<>(moved.inputs());
      inputs.set(0, "");
      inputs.replaceAll(value -> value.isEmpty() ? value : operands.padded(value));
      inputs.set(0, first(node));
      copy(moved, inputs);
    }
  }

  private TokenLayout layout(String value) {
    return tokens.layout(value).orElseThrow();
  }

  private String first(Node node) {
    return operands.packed(node.input(0), layout(node.input(0)));
  }

  private String broadcast(String operand, TokenLayout result) {
    return operand.isEmpty()
        ? operand
        : operands.packed(operand, result.ofOperand(flow.dims(operand)));
  }

  private void define(Node node, String form) {
    forms.definePacked(node.output(), form);
  }

  private void copy(Node node, List<String> inputs) {
    List<String> outputs = writer.copy(node, inputs).outputs();
    for (int i = 0; i < outputs.size(); i++) {
      forms.definePacked(node.outputs().get(i), outputs.get(i));
    }
  }

  private void elementwise(Node node, TokenLayout result) {
    Optional<String> unmasked =
        unmasked(node, result).filter(v -> flow.dims(v).equals(flow.dims(node.output())));
    if (unmasked.isPresent()) {
      define(node, broadcast(unmasked.get(), result));
    } else {
      copy(node, node.inputs().stream().map(operand -> broadcast(operand, result)).toList());
    }
  }

  /** Returns the operand that a node passes on at real tokens, if all it does is apply the mask. */
  private Optional<String> unmasked(Node node, TokenLayout result) {
    IntFunction<ValueRange> operand =
        i ->
            operands.isOfMask(node.input(i))
                ? graph
                    .assuming(Map.of(graph.position(), true))
                    .of(node.input(i), new TensorElement(node.output(), graph.coordinates(result)))
                : ValueRange.ANY;
    if (node.is("Where") && operand.apply(0).isNumber()) {
      return Optional.of(node.input(operand.apply(0).is(0) ? 2 : 1));
    }
    for (int side = 0; side < 2 && (node.is("Mul") || node.is("Add")); side++) {
      if (operand.apply(side).is(node.is("Mul") ? 1 : 0)) {
        return Optional.of(node.input(1 - side));
      }
    }
    return Optional.empty();
  }

  /**
   * An index outside the table is an error at a padded position too. So all indices are also looked
   * up in a column of zeros, which is added to the rows.
   */
  private void lookup(Node node, TokenLayout result) {
    String indices = node.input(1);
    Size size = flow.dims(node.input(0)).getFirst();
    TokenLayout layout = layout(indices);
    ValueRange range = graph.at(indices, false);
    String check = null;
    if (!operands.isPackedOnly(indices) && !(range.low() >= 0 && range.high() < size.value())) {
      String zeros =
          writer.constant(Tensor.zeros(flow.type(node.output()), Shape.of(size.value())));
      String all = writer.copy(node, List.of(zeros, operands.padded(indices))).output();
      long[] column = result.features();
      Arrays.fill(column, layout.features().length, column.length, 1);
      check = forms.regroup(forms.pack(all, flow.dims(indices), layout), layout.features(), column);
    }
    List<String> inputs = List.of(operands.padded(node.input(0)), operands.packed(indices, layout));
    String found = writer.copy(node, inputs).output();
    define(node, check == null ? found : writer.op("Add", found, check));
  }

  private void transpose(Node node) {
    TokenLayout input = layout(node.input(0));
    long[] order =
        Forms.after(
            0,
            flow.permutation(node).stream()
                .filter(input::hasFeatures)
                .mapToLong(input::packedAxis)
                .toArray());
    define(node, writer.transpose(first(node), order));
  }

  /** Returns a node that works along the same features of a packed operand. */
  private Node withAxes(Node node, TokenLayout input) {
    List<Integer> axes = flow.axes(node).filter(_ -> node.domain().isEmpty()).orElse(null);
    if (axes == null) {
      return node;
    }
    long[] moved = axes.stream().mapToLong(input::packedAxis).toArray();
    if (!node.is("Slice") && !node.op().startsWith("Reduce")) {
      return node.withAttribute("axis", new Attribute.Int(moved[0]));
    }
    if (node.attributes().containsKey("axes")) {
      return node.withAttribute("axes", Attribute.ints(moved));
    }
    List<String> inputs = new ArrayList<>(node.inputs());
    int operand = node.is("Slice") ? 3 : 1;
    if (operand == inputs.size()) {
      inputs.add("");
    }
    inputs.set(operand, writer.longs(moved));
    return node.withInputs(inputs);
  }
}
