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
 * @param ranges the same for ranges, of which the narrowest that holds a call counts
 * @param fallback the number of the member for any other
 */
public record Routes(
    Map<Map<String, Shape>, Integer> table, Map<CallRange, Integer> ranges, int fallback) {
  public Routes {
    table = Collections.unmodifiableMap(new LinkedHashMap<>(table));
    Map<CallRange, Integer> ordered = new LinkedHashMap<>();
    ranges.entrySet().stream()
        .sorted(Map.Entry.comparingByKey(CallRange.NARROWEST_FIRST))
        .forEach(route -> ordered.put(route.getKey(), route.getValue()));
    ranges = Collections.unmodifiableMap(ordered);
  }

  public Routes(Map<Map<String, Shape>, Integer> table, int fallback) {
    this(table, Map.of(), fallback);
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
    Integer exact = table.get(signature);
    if (exact != null) {
      return exact;
    }
    for (Map.Entry<CallRange, Integer> route : ranges.entrySet()) {
      if (route.getKey().contains(signature, shape -> shape)) {
        return route.getValue();
      }
    }
    return fallback;
  }
}
