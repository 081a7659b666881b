package io.lathe.internal.ops;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/**
 * Lathe's operator {@code Sizes}, which has no operands and gives an int64 scalar or vector of
 * sizes. It is what remains of shape arithmetic where sizes are open.
 */
public final class SizesNodes {
  private static final String OP = "Sizes";
  private static final String VALUES = "values";
  private static final String SCALAR = "scalar";

  private SizesNodes() {}

  public static Node of(String name, String output, List<Size> values, boolean scalar) {
    Map<String, Attribute> attributes = new TreeMap<>();
    attributes.put(VALUES, new Attribute.Texts(values.stream().map(Size::toString).toList()));
    attributes.put(SCALAR, new Attribute.Int(scalar ? 1 : 0));
    return new Node(name, FusedOps.LATHE, OP, List.of(), List.of(output), attributes);
  }

  public static boolean is(Node node) {
    return node.op().equals(OP) && node.domain().equals(FusedOps.LATHE);
  }

  public static List<Size> values(Node node) {
    return texts(node).stream().map(Size::parse).toList();
  }

  public static Shape shape(Node node) {
    return node.intAttribute(SCALAR, 0) != 0 ? Shape.of() : Shape.of(texts(node).size());
  }

  private static List<String> texts(Node node) {
    return node.attribute(VALUES, Attribute.Texts.class)
        .map(Attribute.Texts::values)
        .orElse(List.of());
  }

  static Operator rules() {
    return Operator.of(OP, call -> Size.listOf(shape(call.node()).toArray()))
        .typed(DataType.INT64)
        .computing((call, index, _) -> Size.parse(texts(call.node()).get((int) index)));
  }
}
