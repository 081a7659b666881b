package io.lathe.internal.workload;

import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;

/**
 * One kind of call, as the user describes it.
 *
 * @param weight its share of the traffic, relative to the other cases
 * @param tensors the call's inputs; if there are none, they are generated
 * @param shapes the shapes of generated inputs, where the user has named them
 */
public record CaseSpec(
    String name, double weight, Map<String, Tensor> tensors, Map<String, Shape> shapes) {
  public CaseSpec {
    tensors = Collections.unmodifiableMap(new LinkedHashMap<>(tensors));
    shapes = Collections.unmodifiableMap(new LinkedHashMap<>(shapes));
  }
}
