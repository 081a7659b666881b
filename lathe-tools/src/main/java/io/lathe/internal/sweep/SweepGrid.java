package io.lathe.internal.sweep;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.LongStream;

/**
 * The shapes of a sweep: each case, at each size of each named axis, at each batch size.
 *
 * @param cases empty for those that the bundle was tuned for, or else one from the signature
 */
public record SweepGrid(List<CaseSpec> cases, Map<String, List<Long>> axes, List<Long> batches) {
  private static final CaseSpec DEFAULT = new CaseSpec("default", 1, Map.of(), Map.of());

  private record Variant(String name, Map<String, Shape> shapes) {}

  public CaseSpec first() {
    return cases.isEmpty() ? DEFAULT : cases.getFirst();
  }

  public List<Point> points(SweepTarget target, Consumer<String> assumptions) {
    boolean swept = !axes.isEmpty() || !batches.isEmpty();
    Map<List<Object>, Point> points = new LinkedHashMap<>();
    for (CaseSpec spec : casesOf(target)) {
      boolean real = spec.file() != null || !spec.tensors().isEmpty();
      for (Point point : points(spec, real, target, assumptions)) {
        // Seeded cases that differ only in their batch size meet once that is swept.
        String apart = real || !swept ? spec.name() : "";
        points.merge(List.of(apart, point.shapes()), point, Point::plus);
      }
    }
    return List.copyOf(points.values());
  }

  private List<CaseSpec> casesOf(SweepTarget target) {
    if (!cases.isEmpty() || target.tunedFor().cases().isEmpty()) {
      return cases.isEmpty() ? List.of(DEFAULT) : cases;
    }
    return target.tunedFor().cases().stream()
        .map(each -> new CaseSpec(each.name(), each.share(), Map.of(), each.shapes()))
        .toList();
  }

  private List<Point> points(
      CaseSpec spec, boolean real, SweepTarget target, Consumer<String> assumptions) {
    if (real && !axes.isEmpty()) {
      throw new BadInputException(
          "real inputs can be repeated into batches, but cannot be stretched along "
              + axes.keySet()
              + ": give a case for each size");
    }
    Signature signature = target.plan().signature();
    Map<String, Tensor> sample = target.maker().apply(spec, assumptions);
    Map<String, Shape> own = new LinkedHashMap<>();
    sample.forEach((name, tensor) -> own.put(name, tensor.shape()));
    Axes batch = Axes.batch(signature, own);
    if (!batches.isEmpty() && batch.places().isEmpty()) {
      throw new BadInputException(
          "the model has no open batch axis to sweep: it takes %s. Export it with a dynamic batch"
              .formatted(signature.inputs()));
    }
    Map<String, Tensor> kept = real ? sample : Map.of();
    List<Point> points = new ArrayList<>();
    for (Variant variant : variants(new Variant(spec.name(), own), signature)) {
      List<Map<String, Shape>> sized =
          batches.isEmpty()
              ? List.of(variant.shapes())
              : batches.stream().map(size -> batch.resized(variant.shapes(), size)).toList();
      for (Map<String, Shape> shapes : sized) {
        CaseSpec seeded = new CaseSpec(spec.name(), 1, Map.of(), shapes);
        points.add(
            new Point(
                variant.name(),
                batch.sizeIn(shapes),
                spec.weight(),
                shapes,
                () -> real ? repeated(kept, shapes) : target.maker().apply(seeded, _ -> {})));
      }
    }
    return points;
  }

  private List<Variant> variants(Variant base, Signature signature) {
    List<Variant> variants = List.of(base);
    for (Map.Entry<String, List<Long>> axis : axes.entrySet()) {
      Axes named = Axes.named(axis.getKey(), signature, base.shapes());
      if (named.places().isEmpty()) {
        throw new BadInputException(
            "no input has an axis named '%s': the model takes %s"
                .formatted(axis.getKey(), signature.inputs()));
      }
      List<Variant> finer = new ArrayList<>();
      for (Variant variant : variants) {
        String prefix = variant.name().equals(DEFAULT.name()) ? "" : variant.name() + " ";
        for (long size : axis.getValue()) {
          finer.add(
              new Variant(
                  prefix + axis.getKey() + "=" + size, named.resized(variant.shapes(), size)));
        }
      }
      variants = finer;
    }
    return variants;
  }

  private static Map<String, Tensor> repeated(
      Map<String, Tensor> sample, Map<String, Shape> shapes) {
    Map<String, Tensor> inputs = new LinkedHashMap<>();
    sample.forEach(
        (name, tensor) ->
            inputs.put(name, repeated(name, tensor, Objects.requireNonNull(shapes.get(name)))));
    return inputs;
  }

  /** Takes a tensor's rows in turn, until there are enough. */
  private static Tensor repeated(String name, Tensor tensor, Shape shape) {
    Shape own = tensor.shape();
    if (own.equals(shape)) {
      return tensor;
    }
    if (own.size() == 0 || own.dim(0) == shape.dim(0) || tensor.dataType().bits() % 8 != 0) {
      throw new BadInputException(
          "cannot repeat the rows of '%s', %s, into %s: give a case for each batch size"
              .formatted(name, tensor, shape));
    }
    if (tensor.dataType() == DataType.STRING) {
      List<String> strings = tensor.strings();
      return Tensor.ofStrings(
          shape,
          LongStream.range(0, shape.size())
              .mapToObj(i -> strings.get((int) (i % strings.size())))
              .toList());
    }
    Tensor result = Tensor.zeros(tensor.dataType(), shape);
    MemorySegment from = tensor.data();
    MemorySegment to = result.data();
    for (long at = 0; at < to.byteSize(); at += from.byteSize()) {
      MemorySegment.copy(from, 0, to, at, Math.min(from.byteSize(), to.byteSize() - at));
    }
    return result;
  }
}
