package io.lathe.internal.workload;

import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.InputRole;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.LongStream;

/** Derives a second input from a sample. Masks, positions and what steers shapes stay as given. */
final class Variants {
  private Variants() {}

  /**
   * Moves each tensor's values to other places, and shrinks each float by up to half. Integers keep
   * their set of values, so ids stay valid, and floats keep their signs and never grow.
   */
  static Map<String, Tensor> bold(Map<String, Tensor> sample, Map<String, InputRole> roles) {
    SplittableRandom random = new SplittableRandom(3);
    Map<String, Tensor> variant = new LinkedHashMap<>();
    sample.forEach(
        (name, tensor) ->
            variant.put(
                name,
                switch (roles.getOrDefault(name, new InputRole.Data())) {
                  case InputRole.Index(long limit)
                      when Fill.isInteger(tensor.dataType()) && isUniform(tensor) ->
                      nextRows(tensor, Math.min(limit, Fill.capacity(tensor.dataType())));
                  case InputRole.Data _, InputRole.Index _ -> rearranged(tensor, random);
                  case InputRole.Mask _,
                      InputRole.Positions _,
                      InputRole.Setting _,
                      InputRole.Steering _ ->
                      tensor;
                }));
    return variant;
  }

  /**
   * Shrinks each float by up to a tenth where it stands, for models that refuse a bolder change.
   */
  static Map<String, Tensor> gentle(Map<String, Tensor> sample, Map<String, InputRole> roles) {
    SplittableRandom random = new SplittableRandom(4);
    Map<String, Tensor> variant = new LinkedHashMap<>(sample);
    variant.replaceAll(
        (name, tensor) ->
            roles.get(name) instanceof InputRole.Data && Fill.isReal(tensor.dataType())
                ? Fill.reals(
                    tensor.dataType(),
                    tensor.shape(),
                    i -> tensor.getDouble(i) * random.nextDouble(0.9, 1))
                : tensor);
    return variant;
  }

  private static Tensor rearranged(Tensor tensor, SplittableRandom random) {
    DataType type = tensor.dataType();
    long size = tensor.shape().size();
    if (type == DataType.STRING) {
      List<String> strings = new ArrayList<>(tensor.strings());
      Collections.rotate(strings, 1);
      return Tensor.ofStrings(tensor.shape(), strings);
    }
    if (size == 0 || !(Fill.isReal(type) || Fill.isInteger(type))) {
      return tensor;
    }
    long shift = repeatsEvery(tensor, size / 3 + 1) ? 1 : size / 3 + 1;
    if (Fill.isInteger(type)) {
      // Every byte is a valid pixel, and either truth value a valid flag.
      return (type == DataType.UINT8 || type == DataType.BOOL) && isUniform(tensor)
          ? nextRows(tensor, Fill.capacity(type))
          : Fill.integers(type, tensor.shape(), i -> tensor.getLong((i + shift) % size));
    }
    if (tensor.getDouble(0) == 0 && isUniform(tensor)) {
      return Fill.reals(type, tensor.shape(), _ -> random.nextDouble());
    }
    return Fill.reals(
        type,
        tensor.shape(),
        i -> tensor.getDouble((i + shift) % size) * (1 - random.nextDouble() / 2));
  }

  /** Counts on from each value, since moving equal values about would change nothing. */
  private static Tensor nextRows(Tensor tensor, long limit) {
    return Fill.integers(
        tensor.dataType(), tensor.shape(), i -> Math.floorMod(tensor.getLong(i) + i + 1, limit));
  }

  private static boolean isUniform(Tensor tensor) {
    return repeatsEvery(tensor, 1);
  }

  private static boolean repeatsEvery(Tensor tensor, long period) {
    long size = tensor.shape().size();
    return LongStream.range(0, size)
        .allMatch(i -> tensor.getDouble(i) == tensor.getDouble((i + period) % size));
  }
}
