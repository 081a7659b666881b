package io.lathe.internal.graph;

import io.lathe.tensor.Tensor;
import java.util.Arrays;
import java.util.List;

/** The value of a node's attribute. */
public sealed interface Attribute {
  record Int(long value) implements Attribute {}

  record Real(float value) implements Attribute {}

  record Text(String value) implements Attribute {}

  record Ints(List<Long> values) implements Attribute {}

  record Reals(List<Float> values) implements Attribute {}

  record Texts(List<String> values) implements Attribute {}

  record Dense(Tensor value) implements Attribute {}

  record Subgraph(Graph value) implements Attribute {}

  /** A kind that Lathe only carries from the reader to the writer. */
  record Other(Opaque proto) implements Attribute {}

  static Attribute ints(long... values) {
    return new Ints(Arrays.stream(values).boxed().toList());
  }
}
