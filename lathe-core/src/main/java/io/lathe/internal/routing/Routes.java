package io.lathe.internal.routing;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;

/**
 * Which member of a routing plan serves a call. A call's signature is the names and shapes of the
 * inputs that it gives; their element types are fixed by the model.
 *
 * @param table the number of the member for each signature
 * @param fallback the number of the member for any other
 */
public record Routes(Map<Map<String, Shape>, Integer> table, int fallback) {
  public Routes {
    table = Collections.unmodifiableMap(new LinkedHashMap<>(table));
  }

  public static Map<String, Shape> signature(Map<String, Tensor> inputs) {
    return signature(inputs, Tensor::shape);
  }

  static <T> Map<String, Shape> signature(Map<String, T> inputs, Function<T, Shape> shape) {
    Map<String, Shape> shapes = new HashMap<>();
    inputs.forEach((name, input) -> shapes.put(name, shape.apply(input)));
    return shapes;
  }

  public int memberFor(Map<String, Shape> signature) {
    return table.getOrDefault(signature, fallback);
  }
}
