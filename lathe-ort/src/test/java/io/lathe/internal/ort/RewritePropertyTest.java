package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.bool;
import static io.lathe.internal.ort.Sketch.branch;
import static io.lathe.internal.ort.Sketch.node;
import static io.lathe.internal.ort.Sketch.with;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;

/** Random graphs, dense in the rules' patterns and near misses, against the oracle. */
class RewritePropertyTest {
  private static final int GRAPHS = Integer.getInteger("lathe.graphs", 250);

  @Test
  void rewrittenAndSpecializedGraphsComputeWhatTheOriginalDoes() {
    Set<String> fired = new HashSet<>();
    for (int seed = 0; seed < GRAPHS; seed++) {
      try {
        fired.addAll(check(new Generator(seed)));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("seed " + seed, e);
      }
    }
    assertThat(fired).hasSize(16);
  }

  private static Set<String> check(Generator generator) {
    Sketch sketch = generator.s;
    String[] outputs = generator.generate();
    Rewriter.Result rewritten = sketch.rewritten(outputs);
    assertThat(OnnxWriter.toBytes(Sketch.REWRITER.rewrite(sketch.build(outputs)).model()))
        .isEqualTo(OnnxWriter.toBytes(rewritten.model()));
    Graph fixed = sketch.specialized(outputs).model().graph();
    for (Node node : fixed.nodes()) {
      assertThat(node.op()).isNotIn("Shape", "Constant");
      assertThat(fixed.type(node.output()).flatMap(TensorType::shape)).as("%s", node).isPresent();
    }
    return rewritten.hits().keySet();
  }

  private record Value(String name, long channels, long height, long width) {
    Value named(String other) {
      return new Value(other, channels, height, width);
    }
  }

  private static final class Generator {
    final Sketch s;
    private final Random random;
    private final List<Value> values = new ArrayList<>();
    private final Map<Shape, String> weights = new HashMap<>();
    private int locals;

    Generator(int seed) {
      s =
          new Sketch(
              List.of(11, 13, 15, 18, 21).get(seed % 5), new SplittableRandom(seed).nextLong());
      random = s.random;
    }

    String[] generate() {
      long[] dims = {2, 4, 4, random.nextInt(4, 6)};
      values.add(
          new Value(random.nextBoolean() ? s.input(dims) : s.batchInput(dims), 4, 4, dims[3]));
      for (int steps = random.nextInt(4, 12); steps > 0; steps--) {
        values.add(step(random.nextInt(5) > 0 ? values.getLast() : any()));
      }
      s.weights(1); // never read
      Set<String> outputs = new LinkedHashSet<>();
      if (random.nextBoolean()) {
        outputs.add(values.get(random.nextInt(1, values.size())).name());
      }
      outputs.add(random.nextBoolean() ? values.getLast().name() : head(values.getLast()));
      return outputs.toArray(String[]::new);
    }

    private Value any() {
      return values.get(random.nextInt(values.size()));
    }

    private String oneOf(String... choices) {
      return choices[random.nextInt(choices.length)];
    }

    private Value step(Value v) {
      String x = v.name();
      return switch (random.nextInt(13)) {
        case 0, 1, 2 -> conv(maybePadded(v));
        case 3 -> deconv(v);
        case 4 -> pool(maybePadded(v));
        case 5, 6 -> v.named(s.batchNorm(x, v.channels()));
        case 7, 8 -> v.named(arithmetic(x, broadcastable(v)));
        case 9 -> v.named(s.op(oneOf("Identity", "Dropout", "Relu", "Tanh"), x));
        case 10 ->
            v.named(
                s.op("Reshape", s.op("Add", s.op("Tanh", x), s.op("Tanh", x)), s.op("Shape", x)));
        case 11 -> v.named(s.op("Concat", with("axis", 1), s.op("Cast", with("to", 1), x)));
        default ->
            v.named(
                s.branchOn(
                    random.nextBoolean()
                        ? s.input(bool(random.nextBoolean()))
                        : s.constant(bool(random.nextBoolean())),
                    branch(node("Neg", "local" + locals++, x)),
                    branch(node("Mul", "local" + locals++, x, s.positive(1)))));
      };
    }

    private String weights(long... dims) {
      return switch (random.nextInt(8)) {
        case 0, 1 -> weights.computeIfAbsent(Shape.of(dims), _ -> s.weights(dims));
        case 2 -> s.op("Neg", s.weights(dims));
        case 3 -> s.op("Constant", Map.of("value", new Attribute.Dense(s.uniform(-1, 1, dims))));
        case 4 -> random.nextBoolean() ? s.overridable(dims) : s.op("Identity", s.weights(dims));
        default -> s.weights(dims);
      };
    }

    private long[] broadcastable(Value v) {
      long[][] choices = {
        {}, {1}, {v.channels(), 1, 1}, {1, v.channels(), 1, 1}, {v.width()}, {v.height(), 1}
      };
      return choices[random.nextInt(choices.length)];
    }

    private String arithmetic(String x, long... dims) {
      String op = oneOf("Add", "Sub", "Mul", "Div");
      String constant = s.positive(dims);
      return op.equals("Div") || random.nextBoolean()
          ? s.op(op, x, constant)
          : s.op(op, constant, x);
    }

    private Value maybePadded(Value v) {
      if (random.nextBoolean()) {
        return v;
      }
      long[] p = random.longs(4, 0, 2).toArray();
      String amounts = s.longs(0, 0, p[0], p[1], 0, 0, p[2], p[3]);
      String padded =
          random.nextInt(4) == 0
              ? s.op("Pad", v.name(), amounts, s.scalar(0.5f))
              : s.op("Pad", v.name(), amounts);
      return new Value(padded, v.channels(), v.height() + p[0] + p[2], v.width() + p[1] + p[3]);
    }

    /** Fills in a window's attributes, and returns the size of its output. */
    private Value window(Value v, long kernel, long channels, Map<String, Attribute> attributes) {
      long[] p = random.longs(4, 0, random.nextBoolean() ? kernel : 1).toArray();
      long stride = random.nextInt(1, 3);
      attributes.put("kernel_shape", Attribute.ints(kernel, kernel));
      attributes.put("strides", Attribute.ints(stride, stride));
      attributes.put("pads", Attribute.ints(p));
      return new Value(
          "",
          channels,
          (v.height() + p[0] + p[2] - kernel) / stride + 1,
          (v.width() + p[1] + p[3] - kernel) / stride + 1);
    }

    private long kernel(Value v) {
      return Math.min(random.nextInt(1, 4), Math.min(v.height(), v.width()));
    }

    private Value conv(Value v) {
      long groups = random.nextInt(1, 3);
      long channels = 2L * random.nextInt(1, 4);
      long kernel = kernel(v);
      Map<String, Attribute> attributes = new TreeMap<>(with("group", groups));
      Value out = window(v, kernel, channels, attributes);
      String w = weights(channels, v.channels() / groups, kernel, kernel);
      String bias = random.nextBoolean() ? weights(channels) : "";
      return out.named(s.op("Conv", attributes, v.name(), w, bias));
    }

    private Value deconv(Value v) {
      long groups = random.nextInt(1, 3);
      long channels = 2L * random.nextInt(1, 4);
      String w = weights(v.channels(), channels / groups, 2, 2);
      String y = s.op("ConvTranspose", with("group", groups), v.name(), w, weights(channels));
      return new Value(y, channels, v.height() + 1, v.width() + 1);
    }

    private Value pool(Value v) {
      boolean max = random.nextBoolean();
      Map<String, Attribute> attributes =
          new TreeMap<>(max ? Map.of() : with("count_include_pad", random.nextInt(2)));
      Value out = window(v, kernel(v), v.channels(), attributes);
      return out.named(s.op(max ? "MaxPool" : "AveragePool", attributes, v.name()));
    }

    private String head(Value v) {
      long features = v.channels() * v.height() * v.width();
      String flat = s.op("Flatten", v.name());
      String product =
          random.nextBoolean()
              ? s.op("MatMul", flat, weights(features, 5))
              : s.op("Gemm", with("transB", 1), flat, weights(5, features), weights(5));
      return s.batchNorm(arithmetic(product, 5), 5);
    }
  }
}
