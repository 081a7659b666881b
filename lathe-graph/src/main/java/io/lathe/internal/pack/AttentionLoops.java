package io.lathe.internal.pack;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Names;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.ops.FusedOps;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Writes each PackedAttention for ONNX Runtime's CPU kernels, of which none takes sequences of
 * several lengths: as a Loop that gives one sequence at a time to MultiHeadAttention.
 */
public final class AttentionLoops {
  /** The first in which a Loop can carry a sequence of tensors. */
  private static final int OPSET = 13;

  /** The list that each of these operators takes as an operand from that opset on. */
  private static final Map<String, String> MOVED_ATTRIBUTES =
      Map.of("Squeeze", "axes", "Unsqueeze", "axes", "ReduceSum", "axes", "Split", "split");

  private static final Set<String> ALONG_ONE_AXIS = Set.of("Softmax", "LogSoftmax", "Hardmax");

  private final Graph graph;
  private final Names names;
  private final NodeWriter writer;

  private AttentionLoops(Graph graph) {
    this.graph = graph;
    this.names = new Names(graph);
    this.writer = new NodeWriter(OPSET, names, "by_sequence");
  }

  /**
   * Expands the nodes of a model that has no other operator of Lathe's.
   *
   * @throws UnsupportedModelException if it has an older opset, and cannot be brought to this one
   */
  public static OnnxModel expand(OnnxModel model) {
    AttentionLoops loops = new AttentionLoops(model.graph());
    for (Node node : model.graph().nodes()) {
      if (node.domain().equals(FusedOps.LATHE)) {
        loops.write(node);
      } else {
        loops.writer.add(model.opset() < OPSET ? loops.upgraded(node) : node);
      }
    }
    Map<String, Integer> opsets = new LinkedHashMap<>(model.opsets());
    opsets.remove(FusedOps.LATHE);
    opsets.putIfAbsent(FusedOps.MICROSOFT, 1);
    opsets.merge("", OPSET, Math::max);
    return new OnnxModel(
        model.irVersion(), opsets, loops.writer.writtenInto(model.graph()), model.rest());
  }

  private Node upgraded(Node node) {
    if (node.is("Dropout") || !Subgraphs.of(node).isEmpty()) {
      throw tooOld(node);
    }
    if (node.domain().isEmpty() && ALONG_ONE_AXIS.contains(node.op())) {
      int rank = dims(node.output()).size();
      if (Math.floorMod(node.intAttribute("axis", 1), rank) != rank - 1) {
        throw tooOld(node);
      }
      return node.withAttribute("axis", new Attribute.Int(-1));
    }
    String moved = node.domain().isEmpty() ? MOVED_ATTRIBUTES.get(node.op()) : null;
    if (moved == null || node.intsAttribute(moved).isEmpty()) {
      return node;
    }
    Map<String, Attribute> attributes = new LinkedHashMap<>(node.attributes());
    attributes.remove(moved);
    List<String> inputs = List.of(node.input(0), writer.longs(node.intsAttribute(moved).get()));
    return new Node(node.name(), "", node.op(), inputs, node.outputs(), attributes);
  }

  private static UnsupportedModelException tooOld(Node node) {
    return new UnsupportedModelException(
        "packing on the CPU needs opset %s, to which %s cannot be brought".formatted(OPSET, node));
  }

  private List<Dim> dims(String value) {
    return graph.type(value).flatMap(TensorType::dims).orElseThrow();
  }

  private long size(String value, int axis) {
    return ((Dim.Fixed) dims(value).get(axis)).size();
  }

  private void write(Node node) {
    DataType type = graph.type(node.output()).orElseThrow().dataType();
    long heads = size(node.output(), 1);
    List<String> operands = new ArrayList<>();
    for (String operand : node.inputs().subList(0, 3)) {
      String wide = type == DataType.FLOAT32 ? operand : writer.cast(operand, DataType.FLOAT32);
      operands.add(writer.op("Reshape", wide, writer.longs(1, -1, heads * size(operand, 2))));
    }
    String offsets = writer.unsqueeze(writer.cast(node.input(3), DataType.INT64), 1);
    String starts = writer.op("Slice", offsets, writer.longs(0), writer.longs(-1));
    String ends = writer.op("Slice", offsets, writer.longs(1), writer.longs(Long.MAX_VALUE));
    Graph body = body(node, heads, operands, starts, ends);
    String parts = writer.fresh("parts");
    List<String> inputs = List.of(writer.op("Size", starts), "", writer.op("SequenceEmpty"));
    writer.add(
        new Node(
            node.name(),
            "",
            "Loop",
            inputs,
            List.of(parts),
            Map.of("body", new Attribute.Subgraph(body))));
    String joined = writer.op("ConcatFromSequence", Map.of("axis", new Attribute.Int(1)), parts);
    writer.define(
        node.output(),
        "Reshape",
        List.of(
            type == DataType.FLOAT32 ? joined : writer.cast(joined, type),
            writer.longs(-1, heads, size(node.output(), 2))));
  }

  private Graph body(Node node, long heads, List<String> operands, String starts, String ends) {
    NodeWriter body = new NodeWriter(OPSET, names, node.name());
    String number = body.fresh("sequence");
    String going = body.fresh("going");
    String parts = body.fresh("parts");
    String start = body.op("Gather", starts, number);
    String end = body.op("Gather", ends, number);
    String attended =
        body.op(
            FusedOps.MICROSOFT,
            "MultiHeadAttention",
            Map.of(
                "num_heads", new Attribute.Int(heads),
                "scale", new Attribute.Real(node.floatAttribute("scale", 1)),
                "unidirectional", new Attribute.Int(node.intAttribute("causal", 0))),
            operands.stream()
                .map(all -> body.op("Slice", all, start, end, body.longs(1)))
                .toList());
    List<String> outputs =
        List.of(body.op("Identity", going), body.op("SequenceInsert", parts, attended));
    TensorType flag = TensorType.of(DataType.BOOL, Shape.of());
    Map<String, TensorType> types = new LinkedHashMap<>();
    types.put(number, TensorType.of(DataType.INT64, Shape.of()));
    types.put(going, flag);
    types.put(outputs.getFirst(), flag);
    List<String> inputs = List.of(number, going, parts);
    return body.writtenInto(
        new Graph(node.name(), inputs, outputs, List.of(), Map.of(), types, Map.of()));
  }
}
