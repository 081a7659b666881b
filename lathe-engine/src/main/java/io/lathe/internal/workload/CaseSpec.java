package io.lathe.internal.workload;

import io.lathe.error.BadInputException;
import io.lathe.tensor.Shape;
import io.lathe.tensor.ShapeRange;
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
 * @param shapes the shapes of generated inputs, where the user has named them; of ranges, the
 *     middle
 * @param file holds the call's inputs, which are read once the model's signature is known
 * @param sizes the ranges of the inputs and the fill of the masks, if the case has either
 */
public record CaseSpec(
    String name,
    double weight,
    Map<String, Tensor> tensors,
    Map<String, Shape> shapes,
    @Nullable Path file,
    SampleOutputs outputs,
    @Nullable SizeDistribution sizes) {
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
    if (!outputs.isEmpty() && sizes != null) {
      throw new BadInputException(
          "case '" + name + "' has sample outputs, which hold for one call and not for a range");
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
    this(name, weight, tensors, shapes, file, SampleOutputs.NONE, null);
  }

  public CaseSpec with(SampleOutputs given) {
    return new CaseSpec(name, weight, tensors, shapes, file, given, sizes);
  }

  /** Returns this case over some ranges. Real inputs are resized to them. */
  public CaseSpec over(Map<String, ShapeRange> ranges) {
    return over(SizeDistribution.uniform(ranges, null));
  }

  CaseSpec over(SizeDistribution given) {
    Map<String, Shape> middle = new LinkedHashMap<>();
    if (tensors.isEmpty() && file == null) {
      given.ranges().forEach((input, range) -> middle.put(input, middle(range)));
    } else if (!given.varies() && (given.hasFill() || !given.ranges().isEmpty())) {
      throw new BadInputException(
          "give case '%s' either 'inputs' or 'shapes', not both, unless the shapes have a range"
              .formatted(name));
    }
    return new CaseSpec(
        name,
        weight,
        tensors,
        middle,
        file,
        outputs,
        given.varies() || given.hasFill() ? given : null);
  }

  private static Shape middle(ShapeRange range) {
    return Shape.of(range.axes().stream().mapToLong(a -> TiedAxes.at(a, 0.5, false)).toArray());
  }
}
