package io.lathe.internal.ort;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.trace.Liveness;
import io.lathe.internal.trace.NodeWork;
import io.lathe.internal.trace.Timeline;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;

/** Describes the nodes of one recorded run, by the shapes that they had in it. */
final class TracedSteps {
  /** Integer tensors up to this many elements are taken for sizes and axes. */
  private static final int SIZES = 8;

  private final Graph graph;
  private final List<Node> nodes = new ArrayList<>();
  private final Map<String, TensorType> types = new HashMap<>();

  private TracedSteps(Graph graph, Map<String, Tensor> inputs, Trace.Run run) {
    this.graph = graph;
    graph.initializers().forEach((name, tensor) -> types.put(name, tensor.type()));
    inputs.forEach((name, tensor) -> types.put(name, tensor.type()));
    for (Trace.Event event : run.events()) {
      Node node = graph.nodes().get(event.node());
      nodes.add(node);
      List<String> outputs = node.outputs().stream().filter(name -> !name.isEmpty()).toList();
      List<Optional<TensorType>> seen = event.outputs();
      for (int i = 0; seen.size() == outputs.size() && i < seen.size(); i++) {
        String name = outputs.get(i);
        seen.get(i).ifPresent(type -> types.put(name, type));
      }
    }
  }

  /** Returns one step for each of the run's events. */
  static List<Timeline.Step> of(Graph graph, Map<String, Tensor> inputs, Trace.Run run) {
    TracedSteps steps = new TracedSteps(graph, inputs, run);
    long[] live = steps.liveBytes();
    return IntStream.range(0, live.length)
        .mapToObj(i -> steps.describe(steps.nodes.get(i), live[i]))
        .toList();
  }

  private Timeline.Step describe(Node node, long live) {
    NodeWork work = NodeWork.of(node, this::type);
    String op =
        node.domain().equals(Runner.KERNELS)
            ? "UserKernel"
            : node.domain().endsWith(".nchwc") && !node.op().startsWith("Reorder")
                ? "Nchwc" + node.op()
                : node.op();
    String activation =
        node.attributes().get("activation") instanceof Attribute.Text(String name)
            ? "+" + name
            : "";
    String shape =
        type(node.output()).flatMap(TensorType::shape).map(known -> " " + known).orElse("");
    // Tensors among the attributes would keep the scratch file mapped.
    Map<String, Attribute> texts = new HashMap<>(node.attributes());
    texts.values().removeIf(value -> !(value instanceof Attribute.Text));
    Node bare =
        new Node(node.name(), node.domain(), node.op(), node.inputs(), node.outputs(), texts);
    return new Timeline.Step(
        op, op + activation + shape, kind(node), List.of(bare), work.flops(), work.bytes(), live);
  }

  private Timeline.Kind kind(Node node) {
    if (node.is("Shape")
        || (isSizes(node.output())
            && node.inputs().stream().allMatch(value -> value.isEmpty() || isSizes(value)))) {
      return Timeline.Kind.SHAPE;
    }
    return NodeWork.MOVES.contains(node.op()) || NodeWork.VIEWS.contains(node.op())
        ? Timeline.Kind.LAYOUT
        : Timeline.Kind.COMPUTE;
  }

  private boolean isSizes(String value) {
    return type(value)
        .filter(type -> type.dataType() == DataType.INT64)
        .flatMap(TensorType::shape)
        .filter(shape -> shape.rank() <= 1 && shape.size() <= SIZES)
        .isPresent();
  }

  private long[] liveBytes() {
    Liveness<String> liveness = new Liveness<>();
    Map<String, String> storage = new HashMap<>();
    ObjIntConsumer<String> use =
        (value, step) -> {
          String block = storage.getOrDefault(value, value);
          if (!graph.initializers().containsKey(block)) {
            NodeWork.size(type(block)).ifPresent(bytes -> liveness.use(block, bytes, step));
          }
        };
    for (int step = 0; step < nodes.size(); step++) {
      Node node = nodes.get(step);
      if (NodeWork.VIEWS.contains(node.op())) {
        storage.put(node.output(), storage.getOrDefault(node.input(0), node.input(0)));
      }
      for (Collection<String> values :
          List.of(node.inputs(), Subgraphs.captures(node), node.outputs())) {
        for (String value : values) {
          use.accept(value, step);
        }
      }
    }
    graph.inputs().forEach(value -> use.accept(value, 0));
    graph.outputs().forEach(value -> use.accept(value, nodes.size()));
    return liveness.bytes(nodes.size());
  }

  private Optional<TensorType> type(String value) {
    return Optional.ofNullable(types.get(value));
  }
}
