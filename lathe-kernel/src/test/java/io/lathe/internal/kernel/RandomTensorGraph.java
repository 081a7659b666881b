package io.lathe.internal.kernel;

import static java.util.stream.Collectors.joining;

import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/** A seeded graph over tensors of any rank and of odd sizes, whose values have many readers. */
final class RandomTensorGraph {
  private static final long[] SIZES = {1, 2, 3, 3, 5, 8, 8, 13, 16};
  private static final int NODES = 10;
  private static final int MAX_ELEMENTS = 3000;

  private final Net net;
  private final Random random;
  private final List<String> values = new ArrayList<>();

  private RandomTensorGraph(int seed) {
    this.net = new Net(seed * 104729L + 7);
    this.random = net.random;
  }

  static ModelCase of(int seed) {
    return new RandomTensorGraph(seed).build("random tensors " + seed);
  }

  private ModelCase build(String name) {
    values.add(net.input(sizes()));
    while (values.size() <= NODES) {
      String next = grow(random.nextInt(4) == 0 ? pick(values) : values.getLast());
      long elements = net.shape(next).size();
      if (elements <= MAX_ELEMENTS) {
        values.add(next);
      }
    }
    Stream<String> outputs = Stream.of(values.getLast(), pick(values), pick(values));
    return net.build(name, outputs.distinct().toArray(String[]::new));
  }

  private String grow(String x) {
    Shape shape = net.shape(x);
    int axis = random.nextInt(shape.rank());
    long length = shape.dim(axis);
    int signed = random.nextBoolean() ? axis : axis - shape.rank();
    return switch (random.nextInt(15)) {
      case 0 -> net.op(pick(List.of("Tanh", "Gelu", "Abs", "Neg", "Erf", "Softplus")), x);
      case 1 -> net.op(pick(List.of("Add", "Sub", "Mul", "Max")), x, alike(shape));
      case 2 -> net.op(pick(List.of("Add", "Sub", "Min")), net.weight(0.7, narrowed(shape)), x);
      case 3 -> net.with("Transpose", "perm=" + list(shuffled(shape.rank())), x);
      case 4 -> net.op("Reshape", x, net.longs(regrouped(shape)));
      case 5 ->
          random.nextBoolean()
              ? slice(x, random.nextLong(length), 99, signed, 1 + random.nextInt(2))
              : slice(x, -1, -99, signed, -1);
      case 6 -> net.with("Concat", "axis=" + signed, x, alike(shape), net.op("Relu", x));
      case 7 -> {
        String op = pick(List.of("ReduceMean", "ReduceMax", "ReduceMin"));
        String reduced = net.op(op, x, net.longs(signed));
        yield random.nextBoolean() ? reduced : net.op("Add", x, reduced);
      }
      case 8 -> net.with(random.nextBoolean() ? "Softmax" : "LogSoftmax", "axis=" + signed, x);
      case 9 -> net.with("LayerNormalization", "epsilon=0.25", x, net.weight(1, shape.dim(-1)));
      case 10 ->
          net.op(
              "MatMul",
              x,
              net.weight(1 / Math.sqrt((double) shape.dim(-1)), shape.dim(-1), size()));
      case 11 -> {
        long[] right = shape.toArray();
        right[right.length - 2] = shape.dim(-1);
        right[right.length - 1] = size();
        yield net.op(
            "MatMul", x, net.input(net.noise(1 / Math.sqrt((double) shape.dim(-1)), 0, right)));
      }
      case 12 ->
          net.with(
              "Gather",
              "axis=" + signed,
              x,
              net.longs(random.longs(size(), -length, length).toArray()));
      case 13 -> {
        String mask = net.op("Greater", net.input(narrowed(shape)), net.scalar(0));
        yield net.op("Where", mask, x, random.nextBoolean() ? net.scalar(0.5f) : alike(shape));
      }
      default ->
          net.op(
              "Expand",
              x,
              net.longs(LongStream.of(shape.toArray()).map(d -> d == 1 ? 3 : 1).toArray()));
    };
  }

  private String slice(String x, long start, long end, long axis, long step) {
    return net.op("Slice", x, net.longs(start), net.longs(end), net.longs(axis), net.longs(step));
  }

  /** Returns an earlier value of this shape. */
  private String alike(Shape shape) {
    return pick(values.stream().filter(value -> net.shape(value).equals(shape)).toList());
  }

  /** Returns a shape that broadcasts to this one. */
  private long[] narrowed(Shape shape) {
    return LongStream.of(shape.toArray())
        .skip(random.nextInt(shape.rank()))
        .map(dim -> random.nextBoolean() ? dim : 1)
        .toArray();
  }

  /** Returns the same sizes in another order, perhaps with two merged or with a 1 among them. */
  private long[] regrouped(Shape shape) {
    List<Long> dims = new ArrayList<>();
    shuffled(shape.rank()).forEach(axis -> dims.add(shape.dim(axis)));
    if (dims.size() > 2 && random.nextBoolean()) {
      dims.add(dims.removeLast() * dims.removeLast());
    } else if (dims.size() < 5) {
      dims.add(random.nextInt(dims.size()), 1L);
    }
    return dims.stream().mapToLong(Long::longValue).toArray();
  }

  private List<Integer> shuffled(int rank) {
    List<Integer> axes = new ArrayList<>(IntStream.range(0, rank).boxed().toList());
    Collections.shuffle(axes, random);
    return axes;
  }

  private static String list(List<Integer> numbers) {
    return numbers.stream().map(number -> number + ",").collect(joining());
  }

  private long[] sizes() {
    long[] dims = LongStream.generate(this::size).limit(2 + random.nextInt(3)).toArray();
    return Shape.of(dims).size() <= MAX_ELEMENTS / 2 ? dims : sizes();
  }

  private long size() {
    return SIZES[random.nextInt(SIZES.length)];
  }

  private <T> T pick(List<T> among) {
    return among.get(random.nextInt(among.size()));
  }
}
