package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One kind of call, as the user describes it. With neither tensors nor a file, its inputs are
 * generated.
 *
 * @param weight its share of the traffic, relative to the other cases
 * @param tensors the call's inputs
 * @param shapes the shapes of generated inputs, where the user has named them
 * @param file holds the call's inputs, which are read once the model's signature is known
 */
public record CaseSpec(
    String name,
    double weight,
    Map<String, Tensor> tensors,
    Map<String, Shape> shapes,
    @Nullable Path file,
    SampleOutputs outputs) {
  public CaseSpec {
    if (name.isBlank()) {
      throw new BadInputException("a case's name is empty");
    }
    if (weight < 0 || !Double.isFinite(weight)) {
      throw new BadInputException(
          "the weight of case '%s' must be a finite number from 0 up, not %s"
              .formatted(name, weight));
    }
    if (!outputs.isEmpty() && tensors.isEmpty() && file == null) {
      throw new BadInputException(
          "case '" + name + "' has sample outputs, but not the inputs that give them");
    }
    tensors = Collections.unmodifiableMap(new LinkedHashMap<>(tensors));
    shapes = Collections.unmodifiableMap(new LinkedHashMap<>(shapes));
  }

  public CaseSpec(
      String name, double weight, Map<String, Tensor> tensors, Map<String, Shape> shapes) {
    this(name, weight, tensors, shapes, null);
  }

  public CaseSpec(
      String name,
      double weight,
      Map<String, Tensor> tensors,
      Map<String, Shape> shapes,
      @Nullable Path file) {
    this(name, weight, tensors, shapes, file, SampleOutputs.NONE);
  }

  public CaseSpec with(SampleOutputs given) {
    return new CaseSpec(name, weight, tensors, shapes, file, given);
  }
}
