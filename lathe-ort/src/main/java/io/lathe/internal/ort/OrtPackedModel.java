package io.lathe.internal.ort;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.pack.AttentionLoops;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.pack.TokenMask;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.Stream;

/**
 * A packed model in the operators of ONNX Runtime's CPU kernels. Each list of open sizes is one
 * more input, which the host works out for each call.
 */
final class OrtPackedModel {
  /** What a bundle keeps beside the graph. Sizes are in their text. */
  record Description(
      TokenMask mask,
      String rows,
      String offsets,
      String places,
      String tokens,
      List<Condition> guards,
      Map<String, List<String>> sizeInputs) {
    Description {
      Stream.of(mask, rows, offsets, places, tokens).forEach(Objects::requireNonNull);
      guards = List.copyOf(guards);
      sizeInputs = new TreeMap<>(sizeInputs);
    }
  }

  /** A {@link Guard}. */
  record Condition(String left, boolean equal, String right) {}

  private final OnnxModel onnx;
  private final Description description;

  /** Only the inputs and guards of this one are used. */
  private final PackedModel packed;

  private final Map<String, List<Size>> sizeInputs = new HashMap<>();

  OrtPackedModel(OnnxModel onnx, Description description) {
    this.onnx = onnx;
    this.description = description;
    description
        .sizeInputs()
        .forEach((name, sizes) -> sizeInputs.put(name, sizes.stream().map(Size::parse).toList()));
    Graph graph = onnx.graph();
    List<String> inputs = graph.inputs().stream().filter(v -> !sizeInputs.containsKey(v)).toList();
    List<Guard> guards =
        description.guards().stream()
            .map(each -> new Guard(Size.parse(each.left()), each.equal(), Size.parse(each.right())))
            .toList();
    this.packed =
        new PackedModel(
            new OpenModel(onnx.withGraph(graph.withInputs(inputs, Map.of())), Map.of(), guards),
            description.mask(),
            description.rows(),
            description.offsets(),
            description.places(),
            description.tokens());
  }

  static OrtPackedModel of(PackedModel packed) {
    OpenModel open = Transformers.forOnnxRuntime(packed.model());
    Graph graph = open.model().graph();
    List<String> inputs = new ArrayList<>(graph.inputs());
    Map<String, List<String>> sizeInputs = new HashMap<>();
    for (Node node : graph.nodes().stream().filter(SizesNodes::is).toList()) {
      inputs.add(node.output());
      sizeInputs.put(node.output(), SizesNodes.values(node).stream().map(Size::toString).toList());
    }
    Graph fed =
        graph
            .withNodes(graph.nodes().stream().filter(node -> !SizesNodes.is(node)).toList())
            .withInputs(inputs, graph.initializers());
    List<Condition> guards =
        open.guards().stream()
            .map(g -> new Condition(g.left().toString(), g.isEquality(), g.right().toString()))
            .toList();
    return new OrtPackedModel(
        AttentionLoops.expand(open.model().withGraph(fed)),
        new Description(
            packed.mask(),
            packed.rows(),
            packed.offsets(),
            packed.places(),
            packed.tokens(),
            guards,
            sizeInputs));
  }

  OnnxModel onnx() {
    return onnx;
  }

  Description description() {
    return description;
  }

  /** Returns the inputs for a call to the original, or nothing if that cannot be packed. */
  Optional<Map<String, Tensor>> feeds(Map<String, Tensor> call) {
    Map<String, Tensor> feeds = new HashMap<>(call);
    return Optional.ofNullable(call.get(packed.mask().input()))
        .flatMap(packed::index)
        .flatMap(
            index -> {
              feeds.putAll(index);
              return packed.model().bind(OrtPlan.shapesOf(feeds));
            })
        .map(
            symbols -> {
              sizeInputs.keySet().forEach(name -> feeds.put(name, sizes(name, symbols)));
              return feeds;
            });
  }

  private Tensor sizes(String input, Map<String, Long> symbols) {
    return Tensor.ofLongs(
        onnx.graph().type(input).flatMap(TensorType::shape).orElseThrow(),
        Objects.requireNonNull(sizeInputs.get(input)).stream()
            .mapToLong(size -> size.evaluate(name -> Objects.requireNonNull(symbols.get(name))))
            .toArray());
  }
}
