package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;

import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.lang.foreign.ValueLayout;
import java.util.List;
import java.util.Random;
import java.util.function.LongPredicate;

/** Writes the parts of a transformer, choosing at random among the ways that exporters have. */
record Spelling(Sketch s, int opset) {
  static Spelling seeded(int seed) {
    int opset = List.of(9, 11, 13, 17, 18, 20, 23).get(seed % 7);
    return new Spelling(
        new Sketch(opset, new Random(seed).nextLong() ^ (seed * 0x9E3779B97F4A7C15L)), opset);
  }

  static Spelling of(int opset) {
    return new Spelling(new Sketch(opset, 1), opset);
  }

  boolean flip() {
    return s.random.nextBoolean();
  }

  int size() {
    return s.random.nextInt(1, 6);
  }

  String number(double value) {
    return s.scalar((float) value);
  }

  String either(String op, String a, String b) {
    return flip() ? s.op(op, a, b) : s.op(op, b, a);
  }

  String scaled(String x, double factor) {
    return flip() ? either("Mul", x, number(factor)) : s.op("Div", x, number(1 / factor));
  }

  String cast(String x, DataType type) {
    return s.op("Cast", with("to", type.onnxCode()), x);
  }

  String reshape(String x, long... dims) {
    return s.op("Reshape", x, s.longs(dims));
  }

  String transpose(String x, long... order) {
    return s.op("Transpose", withList("perm", order), x);
  }

  String mean(String x, long... axes) {
    return opset >= 18
        ? s.op("ReduceMean", x, s.longs(axes))
        : s.op("ReduceMean", withList("axes", axes), x);
  }

  String centred(String x, long... axes) {
    return s.op("Sub", x, mean(x, axes));
  }

  /** The epsilon is large, so that a wrong one would show. */
  String overRms(String x, long... axes) {
    String square = flip() ? s.op("Pow", x, number(2)) : s.op("Mul", x, x);
    String sum = either("Add", mean(square, axes), number(0.03));
    return switch (s.random.nextInt(5)) {
      case 0 -> s.op("Div", x, s.op("Sqrt", sum));
      case 1 -> s.op("Div", x, s.op("Pow", sum, number(0.5)));
      case 2 -> either("Mul", x, s.op("Reciprocal", s.op("Sqrt", sum)));
      case 3 -> either("Mul", x, s.op("Div", number(1), s.op("Sqrt", sum)));
      default -> either("Mul", x, s.op("Pow", sum, number(-0.5)));
    };
  }

  String tanhGate(String x, double cubic) {
    double linear = Math.sqrt(2 / Math.PI);
    if (flip()) {
      String cube = flip() ? s.op("Pow", x, number(3)) : either("Mul", x, s.op("Mul", x, x));
      return s.op("Tanh", scaled(either("Add", x, scaled(cube, cubic)), linear));
    }
    String slope = either("Add", number(1), either("Mul", scaled(x, cubic), x));
    return s.op("Tanh", either("Mul", scaled(x, linear), slope));
  }

  String erfGate(String x) {
    return s.op("Erf", scaled(x, Math.sqrt(0.5)));
  }

  String gated(String x, String gate) {
    String sum = either("Add", gate, number(1));
    return switch (s.random.nextInt(4)) {
      case 0 -> scaled(either("Mul", x, sum), 0.5);
      case 1 -> either("Mul", scaled(x, 0.5), sum);
      case 2 -> either("Mul", x, scaled(sum, 0.5));
      default -> either("Mul", x, either("Add", scaled(gate, 0.5), number(0.5)));
    };
  }

  String softmax(String scores, int rank) {
    if (opset >= 13 && flip()) {
      return s.op("Softmax", scores);
    }
    return s.op("Softmax", with("axis", opset >= 11 && flip() ? -1 : rank - 1), scores);
  }

  String guarded(String weights) {
    return s.op("Where", s.op("IsNaN", weights), number(0), weights);
  }

  static Tensor bools(LongPredicate element, long... dims) {
    Tensor tensor = Tensor.zeros(DataType.BOOL, Shape.of(dims));
    for (long i = 0; i < tensor.shape().size(); i++) {
      tensor.data().set(ValueLayout.JAVA_BYTE, i, (byte) (element.test(i) ? 1 : 0));
    }
    return tensor;
  }

  /** Returns the constant that is true where a key is at most {@code ahead} after the query. */
  String triangle(long queries, long keys, int ahead) {
    return s.constant(bools(i -> i % keys <= i / keys + ahead, queries, keys));
  }

  String bias(String keep, double fill) {
    return s.op("Where", keep, number(0), number(fill));
  }
}
