package io.lathe.internal.fuse;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.rewrite.Floats;
import io.lathe.internal.rewrite.GraphEditor;
import io.lathe.internal.rewrite.Outcome;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The nodes that are to take the place of one. The graph's nodes stay until {@link #finish}. */
public final class Splice {
  private final Node replaced;
  private final GraphEditor graph;
  private final Map<String, Node> added = new LinkedHashMap<>();
  private final Map<String, TensorType> types = new HashMap<>();

  /** The node that inherits the name by which reports know the replaced one. */
  private @Nullable Node heir;

  public Splice(Node replaced, GraphEditor graph) {
    this.replaced = replaced;
    this.graph = graph;
  }

  int opset() {
    return graph.opset();
  }

  Dims sizes(String value) {
    return knownSizes(value).orElseThrow();
  }

  public Optional<Dims> knownSizes(String value) {
    return type(value).flatMap(graph::sizes);
  }

  public DataType dataType(String value) {
    return type(value).orElseThrow().dataType();
  }

  private Optional<TensorType> type(String value) {
    return Optional.ofNullable(types.get(value)).or(() -> graph.type(value));
  }

  private Optional<Node> producer(String value) {
    return Optional.ofNullable(added.get(value)).or(() -> graph.producer(value));
  }

  public String constant(Tensor value) {
    return graph.addConstant(replaced.name() + "/constant", value);
  }

  public String number(DataType type, double value) {
    return constant(Floats.tensor(type, Shape.of(), _ -> value));
  }

  public String longs(long... values) {
    return constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  /** Adds a list of sizes, which is a constant if all are fixed. */
  public String list(List<Size> sizes) {
    if (sizes.stream().allMatch(Size::isFixed)) {
      return longs(sizes.stream().mapToLong(Size::value).toArray());
    }
    Node node = SizesNodes.of("", "", sizes, false);
    return copy(node, List.of());
  }

  String op(String op, String... operands) {
    return op(op, Map.of(), operands);
  }

  public String op(String op, Map<String, Attribute> attributes, String... operands) {
    return add("", op, attributes, List.of(operands)).output();
  }

  /** Adds a node like another, on other operands. */
  String copy(Node node, List<String> operands) {
    return add(node.domain(), node.op(), node.attributes(), operands).output();
  }

  String fused(String op, Map<String, Attribute> attributes, List<String> operands) {
    return main(FusedOps.LATHE, op, attributes, operands);
  }

  /** Adds the node that does the work, and that takes the replaced one's name. */
  String main(String domain, String op, Map<String, Attribute> attributes, List<String> operands) {
    heir = add(domain, op, attributes, operands);
    return heir.output();
  }

  private Node add(
      String domain, String op, Map<String, Attribute> attributes, List<String> operands) {
    String name = graph.freshName(replaced.name() + "/" + op);
    // Sorted, so that the same model gives the same file.
    Node node = new Node(name, domain, op, operands, List.of(name), new TreeMap<>(attributes));
    added.put(name, node);
    types.putAll(graph.infer(node, this::type));
    return node;
  }

  public String cast(String value, DataType to) {
    return dataType(value) == to
        ? value
        : op("Cast", Map.of("to", new Attribute.Int(to.onnxCode())), value);
  }

  /** Reshapes to a shape that is not empty, from before any reshapes that made the value. */
  public String reshape(String value, Dims to) {
    if (sizes(value).equals(to)) {
      return value;
    }
    Optional<String> source = reshapedFrom(value);
    if (source.isPresent()) {
      return reshape(source.get(), to);
    }
    return graph
        .constant(value)
        .map(tensor -> constant(tensor.reshape(to.fixed())))
        .orElseGet(() -> op("Reshape", value, list(to.sizes())));
  }

  public Optional<String> reshapedFrom(String value) {
    return producer(value)
        .filter(PatternMatch::isReshape)
        .map(node -> node.input(0))
        .filter(source -> type(source).flatMap(graph::sizes).isPresent());
  }

  String expand(String value, Dims to) {
    return Shapes.sameCount(sizes(value), to)
        ? reshape(value, to)
        : op("Expand", value, list(to.sizes()));
  }

  /** Transposes, in one step with a Transpose that made the value. */
  public String transpose(String value, long... order) {
    Node earlier = producer(value).filter(node -> node.is("Transpose")).orElse(null);
    long[] first = earlier == null ? null : earlier.intsAttribute("perm").orElse(null);
    if (earlier != null && first != null) {
      return transpose(earlier.input(0), Arrays.stream(order).map(i -> first[(int) i]).toArray());
    }
    return IntStream.range(0, order.length).allMatch(i -> order[i] == i)
        ? value
        : op("Transpose", Map.of("perm", Attribute.ints(order)), value);
  }

  /** Swaps the last two axes, undoing such a swap where one made the value. */
  String transposeMatrices(String value) {
    Dims shape = sizes(value);
    Optional<String> source = reshapedFrom(value).filter(v -> Shapes.sameMatrices(sizes(v), shape));
    if (source.isPresent()) {
      Dims swapped = Shapes.matrices(Shapes.stack(shape), shape.dim(-1), shape.dim(-2));
      return reshape(transposeMatrices(source.get()), swapped);
    }
    int rank = shape.rank();
    LongStream last = LongStream.of(rank - 1, rank - 2);
    return transpose(value, LongStream.concat(LongStream.range(0, rank - 2), last).toArray());
  }

  /** Makes the change, given the value that equals the replaced node's first output. */
  Outcome finish(String result) {
    return finish(Map.of(replaced.output(), result));
  }

  /** Makes the change, given a value for each of the replaced node's outputs that is used. */
  public Outcome finish(Map<String, String> results) {
    Map<String, String> names = new HashMap<>();
    new TreeMap<>(results)
        .forEach(
            (output, result) -> {
              boolean free = added.containsKey(result) && !names.containsKey(result);
              names.put(free ? result : op("Identity", result), output);
            });
    String heirName = heir == null ? results.getOrDefault(replaced.output(), "") : heir.name();
    List<Node> nodes = new ArrayList<>();
    for (Node node : added.values()) {
      nodes.add(
          new Node(
              node.name().equals(heirName) ? replaced.name() : node.name(),
              node.domain(),
              node.op(),
              node.inputs().stream().map(value -> names.getOrDefault(value, value)).toList(),
              List.of(names.getOrDefault(node.output(), node.output())),
              node.attributes()));
    }
    graph.replace(replaced, nodes);
    return Outcome.APPLIED;
  }
}
