package io.lathe.internal.pack;

import io.lathe.internal.element.SizedGraph;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphIndex;
import io.lathe.internal.graph.Node;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/** The graph of an open model, indexed for the analyses. */
final class OpenGraph extends SizedGraph {
  private final OpenModel model;
  private final GraphIndex index;

  OpenGraph(OpenModel model) {
    this.model = model;
    this.index = new GraphIndex(model.model().graph().nodes());
  }

  static boolean isAttention(Node node) {
    return operator(node).equals("io.lathe.Attention");
  }

  OpenModel model() {
    return model;
  }

  Graph graph() {
    return model.model().graph();
  }

  List<Node> readers(String value) {
    return index.readers(value);
  }

  @Override
  public int opset() {
    return model.model().opset();
  }

  @Override
  public Optional<Node> producer(String value) {
    return index.producer(value);
  }

  @Override
  public Optional<Tensor> constant(String value) {
    return graph().constant(value);
  }

  @Override
  public Optional<List<Size>> integers(String value) {
    return model.integers(value);
  }

  @Override
  public DataType type(String value) {
    return graph().type(value).orElseThrow().dataType();
  }

  @Override
  protected Optional<List<Size>> sizes(String value) {
    return constant(value)
        .map(tensor -> Size.listOf(tensor.shape().toArray()))
        .or(() -> Optional.ofNullable(model.sizes().get(value)));
  }
}
