package io.lathe.internal.cuda;

import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.LongStream;

/** Models whose samples suit FP16, each with a later call that does not. */
final class UnseenCalls {
  /** A sample, and the same model with other inputs. */
  record Pair(ModelCase sample, ModelCase later) {
    @Override
    public String toString() {
      return sample.name();
    }
  }

  private UnseenCalls() {}

  /** In each, an operator would turn the overflow or underflow into a finite, wrong number. */
  static List<Pair> outOfRange() {
    List<Pair> all = new ArrayList<>();
    all.add(rows("tanh", (n, x) -> n.linear(n.op("Tanh", n.linear(x, 16)), 8)));
    all.add(rows("relu", (n, x) -> n.op("Relu", n.linear(n.op("Relu", n.linear(x, 16)), 8))));
    all.add(
        rows(
            "divisor",
            (n, x) -> n.op("Reciprocal", n.op("Softplus", n.op("Abs", n.linear(x, 8))))));
    all.add(rows("softmax", (n, x) -> n.op("Softmax", n.linear(x, 8))));
    all.add(rows("comparison", UnseenCalls::selected));
    all.add(images("max pool", (n, x) -> n.op("Sigmoid", n.op("GlobalMaxPool", n.conv(x, 16, 3)))));
    all.add(
        images(
            "residual",
            (n, x) -> {
              String first = n.conv(x, 16, 1);
              return n.op("Relu", n.op("Add", n.conv(n.op("Tanh", x), 16, 3), first));
            }));
    all.add(keys());
    all.add(inner());
    Net n = new Net(9);
    String x = n.op("Relu", n.op("MatMul", n.input(4, 16), n.weight(0.3, 16, 16)));
    ModelCase quiet = n.build("underflow", n.op("MatMul", x, n.weight(0.3, 16, 8)));
    all.add(new Pair(quiet, quiet.with(Map.of("in0", n.noise(1e-7, 0, 4, 16)))));
    return all;
  }

  /** Returns a case in which the first element of the first input is far outside FP16's range. */
  static Pair spiked(ModelCase sample) {
    return spiked(sample, "in0", -3e6f);
  }

  private static Pair spiked(ModelCase sample, String input, float value) {
    Map<String, Tensor> inputs = new HashMap<>(sample.inputs());
    float[] values = inputs.get(input).toFloats();
    values[0] = value;
    inputs.put(input, Tensor.of(inputs.get(input).shape(), values));
    return new Pair(sample, sample.with(inputs));
  }

  /** Some kernels read an input as it is, but every plan stores what a layer makes of it. */
  private static String layer(Net n, String x) {
    String stored = n.linear(x, 16);
    return n.op("Max", stored, n.op("Transpose", n.op("Neg", n.op("Transpose", stored))));
  }

  private static Pair rows(String name, BiFunction<Net, String, String> body) {
    Net n = new Net(name.hashCode());
    return spiked(n.build(name, body.apply(n, layer(n, n.input(5, 16)))));
  }

  private static Pair images(String name, BiFunction<Net, String, String> body) {
    Net n = new Net(name.hashCode());
    return spiked(
        n.build(
            name,
            body.apply(
                n, n.with("MaxPool", "kernel_shape=1,1", n.op("Abs", n.input(2, 8, 6, 7))))));
  }

  /** The mask is too deep to be exact, and is stored for two readers. */
  private static String selected(Net n, String x) {
    String deep = n.linear(n.linear(n.linear(n.linear(x, 16), 16), 16), 8);
    String mask = n.op("Less", n.op("Abs", deep), n.scalar(100));
    String ones = n.op("Where", mask, n.scalar(1), n.scalar(2));
    String again =
        n.op("Transpose", n.op("Where", n.op("Transpose", mask), n.scalar(3), n.scalar(5)));
    return n.op("Mul", ones, again);
  }

  /** The one query meets the large key with so small a factor that the key still counts. */
  private static Pair keys() {
    Net n = new Net(6);
    float[] query = n.noise(1, 0, 8).toFloats();
    query[0] = -1e-5f;
    String q = n.input(Tensor.of(Shape.of(1, 1, 1, 8), query));
    String scores = n.op("MatMul", q, n.with("Transpose", "perm=0,1,3,2", n.input(1, 1, 5, 8)));
    String weights = n.op("Softmax", n.op("Mul", scores, n.scalar(0.5f)));
    return spiked(n.build("keys", n.op("MatMul", weights, n.input(1, 1, 5, 8))), "in1", 7e4f);
  }

  /** The input fits, and only what a layer makes of it does not. */
  private static Pair inner() {
    Net n = new Net(7);
    String large = n.op("Conv", n.input(2, 8, 6, 7), n.weight(8, 16, 8, 1, 1), n.weight(1, 16));
    String back = n.op("Conv", large, n.weight(0.01, 16, 16, 1, 1), n.weight(0.3, 16));
    return spiked(n.build("inner", n.conv(n.op("Relu", back), 8, 1)), "in0", 6e4f);
  }

  /** The graph shows that these need more digits or range than FP16 has, so no call is repeated. */
  static List<Pair> keptWide() {
    Net n = new Net(8);
    String positions = n.with("Cast", "to=1", n.input(positions(0)));
    String angles = n.op("MatMul", positions, n.weight(0.5, 1, 16));
    String waves = n.concat(n.op("Sin", angles), n.op("Cos", angles));
    ModelCase rotary = n.build("angles", n.linear(waves, 8));

    Net m = new Net(10);
    String power =
        m.op("MatMul", m.input(m.noise(0.2, 1, 6, 16)), m.constant(m.noise(0.2, 1, 16, 8)));
    ModelCase logarithm = m.build("logarithm", m.linear(m.op("Log", power), 8));

    Net f = new Net(11);
    ModelCase fourier =
        f.build("features", f.linear(f.op("Sin", f.linear(f.linear(f.input(6, 8), 16), 16)), 8));
    return List.of(
        new Pair(rotary, rotary.with(Map.of("in0", positions(3000)))),
        new Pair(logarithm, logarithm.with(Map.of("in0", m.noise(2e-10, 1e-9, 6, 16)))),
        new Pair(fourier, fourier.with(Map.of("in0", f.noise(300, 0, 6, 8)))));
  }

  private static Tensor positions(long first) {
    return Tensor.ofLongs(Shape.of(6, 1), LongStream.range(first, first + 6).toArray());
  }

  /** The later call has the index 50 for a table of 50 rows. */
  static Pair badIndex() {
    Net n = new Net(12);
    String ids = n.input(Tensor.ofLongs(Shape.of(4), 3, -50, 49, 0));
    String rows = n.op("Gather", n.weight(1, 50, 16), ids);
    ModelCase sample = n.build("index", n.linear(n.op("Relu", n.linear(rows, 16)), 8));
    return new Pair(sample, sample.with(Map.of("in0", Tensor.ofLongs(Shape.of(4), 3, 50, 49, 0))));
  }

  /** Fails if a value of {@code actual} is neither NaN nor right. */
  static void assertNanOrRight(
      String label, Map<String, Tensor> actual, Map<String, Tensor> expected) {
    Map<String, Tensor> mended = new LinkedHashMap<>();
    expected.forEach(
        (name, want) -> {
          float[] values = actual.get(name).toFloats();
          for (int i = 0; i < values.length; i++) {
            values[i] = Float.isNaN(values[i]) ? (float) want.getDouble(i) : values[i];
          }
          mended.put(name, Tensor.of(want.shape(), values));
        });
    ModelCase.assertAgrees(label, mended, expected, Style.FUSED);
  }
}
