package io.lathe.internal.workload;

import static java.util.Objects.requireNonNull;

import io.lathe.error.BadInputException;
import io.lathe.internal.seed.InputRecipe;
import io.lathe.internal.seed.InputRole;
import io.lathe.model.Signature;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Predicate;

/** Makes calls of other sizes from a real one, whose values it cuts short or repeats. */
record ResizedCalls(Signature signature, Map<String, Tensor> real, Map<String, InputRole> roles)
    implements CallMaker {
  /** An axis of an input that the user named, with its size in the real call and now. */
  private record Named(int index, Dim dim, long before, long now) {}

  @Override
  public Map<String, Shape> complete(Map<String, Shape> named) {
    List<Named> axes = new ArrayList<>();
    named.forEach(
        (input, shape) -> {
          Tensor own = real.get(input);
          if (own == null || own.shape().rank() != shape.rank()) {
            throw new BadInputException(
                "the real call has no input '%s' of rank %s; it has %s"
                    .formatted(input, shape.rank(), real));
          }
          for (int i = 0; i < shape.rank(); i++) {
            axes.add(new Named(i, dim(input, i), own.shape().dim(i), shape.dim(i)));
          }
        });
    Map<String, Shape> shapes = new LinkedHashMap<>();
    Map<String, TensorType> types = new LinkedHashMap<>();
    real.forEach(
        (input, own) -> {
          long[] sizes = own.shape().toArray();
          for (int i = 0; i < sizes.length; i++) {
            sizes[i] += growth(axes, dim(input, i), i, sizes[i]);
          }
          Shape shape = named.containsKey(input) ? named.get(input) : Shape.of(sizes);
          shapes.put(input, shape);
          types.put(input, TensorType.of(own.dataType(), shape));
        });
    signature.checkTypes(types);
    return shapes;
  }

  private Dim dim(String input, int axis) {
    return signature
        .input(input)
        .flatMap(port -> port.type().dims())
        .filter(dims -> axis < dims.size())
        .map(dims -> dims.get(axis))
        .orElse(new Dim.Unknown());
  }

  /** An open axis follows one of its name, or else one of its place and size in the real call. */
  private static long growth(List<Named> axes, Dim dim, int index, long size) {
    if (dim instanceof Dim.Fixed) {
      return 0;
    }
    if (dim instanceof Dim.Symbol && axes.stream().anyMatch(each -> each.dim().equals(dim))) {
      return growth(axes, each -> each.dim().equals(dim));
    }
    return Sizes.Axis.of(dim) == Sizes.Axis.TOTAL
        ? growth(axes, each -> Sizes.Axis.of(each.dim()) == Sizes.Axis.PAST)
            + growth(axes, each -> Sizes.Axis.of(each.dim()) == Sizes.Axis.SEQUENCE)
        : growth(axes, each -> each.index() == index && each.before() == size);
  }

  private static long growth(List<Named> axes, Predicate<Named> leads) {
    return axes.stream().filter(leads).findFirst().map(a -> a.now() - a.before()).orElse(0L);
  }

  @Override
  public Map<String, Tensor> make(Map<String, Shape> shapes, long seed) {
    Map<String, Tensor> call = new LinkedHashMap<>();
    real.forEach(
        (input, own) -> call.put(input, resized(input, own, requireNonNull(shapes.get(input)))));
    return call;
  }

  private Tensor resized(String input, Tensor own, Shape shape) {
    if (shape.equals(own.shape())) {
      return own.copy();
    }
    if (own.dataType().bits() % Byte.SIZE != 0) {
      throw new BadInputException(
          "cannot resize input '%s', %s: give only its shape".formatted(input, own));
    }
    return roles.get(input) instanceof InputRole.Positions && shape.dim(-1) != own.shape().dim(-1)
        ? InputRecipe.of(InputRecipe.Kind.POSITIONS)
            .make(own.dataType(), shape, new SplittableRandom(0), false)
        : OtherSizes.resized(own, shape);
  }
}
