package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.workload.Variation.Kind;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeSet;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * Derives small calls whose open axes have other sizes than a sample's. Axes that are equal in the
 * sample stay equal, and one that is the sum of two others, as a decoder's mask is, stays so.
 */
public final class OtherSizes {
  /** Stands for a size that stays as it is. */
  private static final long SAME = -1;

  /** A call may have this many elements, or a few times the sample's. */
  private static final long SMALL = 1 << 20;

  private static final long BATCH = 3;

  private record Axis(String input, int index, long size, Dim dim) {}

  /** The sizes of the batch, and of the other open axes. */
  private record Target(long batch, long length) {}

  private final OnnxModel model;
  private final OtherValues values;
  private final Map<String, Tensor> sample;
  private final List<Axis> batches = new ArrayList<>();
  private final List<Axis> lengths = new ArrayList<>();

  public OtherSizes(OnnxModel model, OtherValues values, Map<String, Tensor> sample) {
    this.model = model;
    this.values = values;
    this.sample = sample;
    List<Axis> open = new ArrayList<>();
    Set<Long> batchSizes = new HashSet<>();
    Set<Dim> batchNames = new HashSet<>();
    sample.forEach(
        (name, tensor) -> {
          List<Dim> dims = model.graph().type(name).flatMap(TensorType::dims).orElse(List.of());
          for (int i = 0; i < dims.size(); i++) {
            // An empty batch says nothing of any other, but an empty cache has its meaning.
            if (!(dims.get(i) instanceof Dim.Fixed) && (i == 0 || tensor.shape().dim(i) > 0)) {
              open.add(new Axis(name, i, tensor.shape().dim(i), dims.get(i)));
              if (i == 0 && dims.size() > 1) {
                batchSizes.add(tensor.shape().dim(0));
                batchNames.add(dims.getFirst());
              }
            }
          }
        });
    batchNames.remove(new Dim.Unknown());
    for (Axis axis : open) {
      boolean batch =
          batchNames.contains(axis.dim())
              || (axis.index() == 0 && batchSizes.contains(axis.size()));
      (batch ? batches : lengths).add(axis);
    }
  }

  public List<Variation> variations() {
    long batch = batches.stream().anyMatch(axis -> axis.size() == BATCH) ? 5 : BATCH;
    // 67 is past the usual tiles and windows; 64 is for networks that halve an image many times.
    return List.of(
        variation(
            Kind.ODD_SIZES,
            new Target(batch, 67),
            new Target(batch, 19),
            new Target(batch, 64),
            new Target(batch, SAME),
            new Target(SAME, 19)),
        variation(Kind.SIZE_ONE, new Target(1, 1), new Target(1, SAME), new Target(SAME, 1)));
  }

  private Variation variation(Kind kind, Target... targets) {
    return new Variation(
        kind,
        Stream.of(targets)
            .map(this::shapes)
            .distinct()
            .<Supplier<Map<String, Tensor>>>map(
                shapes -> () -> isSuitable(shapes) ? values.refreshed(resized(shapes)) : sample)
            .toList());
  }

  private Map<String, Shape> shapes(Target target) {
    Map<String, long[]> sizes = new HashMap<>();
    sample.forEach((name, tensor) -> sizes.put(name, tensor.shape().toArray()));
    Map<Long, Long> changed = lengths(target.length());
    for (Axis axis : batches) {
      Objects.requireNonNull(sizes.get(axis.input()))[axis.index()] =
          target.batch() == SAME ? axis.size() : target.batch();
    }
    for (Axis axis : lengths) {
      Objects.requireNonNull(sizes.get(axis.input()))[axis.index()] =
          changed.getOrDefault(axis.size(), axis.size());
    }
    Map<String, Shape> shapes = new HashMap<>();
    sizes.forEach((name, dims) -> shapes.put(name, Shape.of(dims)));
    return shapes;
  }

  /** Returns the new size for each old one. */
  private Map<Long, Long> lengths(long length) {
    Map<Long, Long> changed = new LinkedHashMap<>();
    if (length != SAME) {
      for (long size : new TreeSet<>(lengths.stream().map(Axis::size).toList())) {
        long sum =
            changed.entrySet().stream()
                .filter(part -> changed.containsKey(size - part.getKey()))
                .mapToLong(part -> part.getValue() + changed.getOrDefault(size - part.getKey(), 0L))
                .findFirst()
                .orElse(length > 1 && length % 2 == 1 ? length + 2L * changed.size() : length);
        changed.put(size, sum);
      }
    }
    return changed;
  }

  private boolean isSuitable(Map<String, Shape> shapes) {
    long before = 0;
    long after = 0;
    boolean differs = false;
    for (Map.Entry<String, Tensor> input : sample.entrySet()) {
      Shape from = input.getValue().shape();
      Shape to = Objects.requireNonNull(shapes.get(input.getKey()));
      boolean grows = IntStream.range(0, to.rank()).anyMatch(i -> to.dim(i) > from.dim(i));
      if ((grows && values.isFragile(input.getKey()))
          || (!to.equals(from) && input.getValue().dataType().isNarrow())) {
        return false;
      }
      differs |= !to.equals(from);
      before += from.size();
      after += to.size();
    }
    return differs && after <= Math.max(SMALL, BATCH * before) && windowsFit(shapes);
  }

  /** ONNX Runtime pools an image that is smaller than the window, which ONNX leaves undefined. */
  private boolean windowsFit(Map<String, Shape> shapes) {
    if (model.graph().nodes().stream().noneMatch(OtherSizes::isPool)) {
      return true;
    }
    Map<String, TensorType> types = new LinkedHashMap<>(model.graph().types());
    shapes.forEach(
        (name, shape) ->
            types.computeIfPresent(name, (_, type) -> TensorType.of(type.dataType(), shape)));
    Graph graph = ShapeInference.infer(model.withGraph(model.graph().withTypes(types))).graph();
    return graph.nodes().stream()
        .filter(OtherSizes::isPool)
        .allMatch(
            pool ->
                graph
                    .type(pool.input(0))
                    .flatMap(TensorType::shape)
                    .map(image -> fits(pool, image))
                    .orElse(true));
  }

  private static boolean isPool(Node node) {
    return node.op().endsWith("Pool") && node.attributes().containsKey("kernel_shape");
  }

  private static boolean fits(Node pool, Shape image) {
    long[] kernel = pool.intsAttribute("kernel_shape").orElseThrow();
    long[] pads = pool.intsAttribute("pads").orElse(new long[2 * kernel.length]);
    long[] dilations =
        pool.intsAttribute("dilations").orElse(LongStream.of(kernel).map(_ -> 1).toArray());
    return pool.textAttribute("auto_pad", "").startsWith("SAME")
        || IntStream.range(0, kernel.length)
            .allMatch(
                i ->
                    image.dim(i - kernel.length) + pads[i] + pads[kernel.length + i]
                        > (kernel[i] - 1) * dilations[i]);
  }

  private Map<String, Tensor> resized(Map<String, Shape> shapes) {
    Map<String, Tensor> resized = new LinkedHashMap<>(sample);
    resized.replaceAll((name, from) -> resized(from, Objects.requireNonNull(shapes.get(name))));
    return resized;
  }

  /** Cuts each axis short, or repeats it. */
  static Tensor resized(Tensor from, Shape shape) {
    if (shape.equals(from.shape())) {
      return from;
    }
    if (from.shape().size() == 0) {
      return madeUp(from.dataType(), shape);
    }
    if (from.dataType() == DataType.STRING) {
      return Tensor.ofStrings(
          shape,
          LongStream.range(0, shape.size())
              .mapToObj(i -> from.strings().get((int) source(i, shape, from.shape())))
              .toList());
    }
    Tensor to = Tensor.zeros(from.dataType(), shape);
    long bytes = from.dataType().byteSize(1);
    long row = shape.dim(-1);
    for (long i = 0; i < shape.size(); ) {
      long run = Math.min(row - i % row, from.shape().dim(-1));
      MemorySegment.copy(
          from.data(), source(i, shape, from.shape()) * bytes, to.data(), i * bytes, run * bytes);
      i += run;
    }
    return to;
  }

  private static Tensor madeUp(DataType type, Shape shape) {
    if (type == DataType.STRING) {
      return Tensor.ofStrings(shape, Collections.nCopies(Math.toIntExact(shape.size()), "a"));
    }
    SplittableRandom random = new SplittableRandom(7);
    return Fill.isReal(type)
        ? Fill.reals(type, shape, _ -> random.nextGaussian())
        : Fill.isInteger(type) ? Fill.integers(type, shape, _ -> 1) : Tensor.zeros(type, shape);
  }

  private static long source(long index, Shape to, Shape from) {
    long source = 0;
    long stride = 1;
    long rest = index;
    for (int axis = to.rank() - 1; axis >= 0; axis--) {
      source += rest % to.dim(axis) % from.dim(axis) * stride;
      rest /= to.dim(axis);
      stride *= from.dim(axis);
    }
    return source;
  }
}
