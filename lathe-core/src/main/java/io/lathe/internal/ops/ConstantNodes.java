package io.lathe.internal.ops;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Optional;

/** Reads Constant nodes. */
public final class ConstantNodes {
  private ConstantNodes() {}

  /** Returns the value of a Constant node, unless it is sparse. */
  public static Optional<Tensor> value(Node node) {
    return node.attributes().values().stream().findFirst().flatMap(ConstantNodes::toTensor);
  }

  private static Optional<Tensor> toTensor(Attribute attribute) {
    return Optional.ofNullable(
        switch (attribute) {
          case Attribute.Dense(Tensor value) -> value;
          case Attribute.Int(long value) -> Tensor.ofLongs(Shape.of(), value);
          case Attribute.Real(float value) -> Tensor.of(Shape.of(), value);
          case Attribute.Text(String value) -> Tensor.ofStrings(Shape.of(), List.of(value));
          case Attribute.Texts(List<String> all) -> Tensor.ofStrings(Shape.of(all.size()), all);
          case Attribute.Ints(List<Long> all) ->
              Tensor.ofLongs(
                  Shape.of(all.size()), all.stream().mapToLong(Long::longValue).toArray());
          case Attribute.Reals(List<Float> all) -> {
            float[] values = new float[all.size()];
            for (int i = 0; i < values.length; i++) {
              values[i] = all.get(i);
            }
            yield Tensor.of(Shape.of(values.length), values);
          }
          case Attribute.Subgraph _, Attribute.Other _ -> null;
        });
  }
}
