package io.lathe.internal.ort;

import static io.lathe.internal.ort.Sketch.with;
import static io.lathe.internal.ort.Sketch.withList;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

/**
 * Random graphs whose meaning depends on sizes, generalized from one sample. Whenever other sizes
 * meet the guards, the original must succeed on the oracle, and with the same result.
 */
class OpenSizesPropertyTest {
  private static final int GRAPHS = Integer.getInteger("lathe.graphs", 80);

  private int compared;
  private int refused;

  @Test
  void aCallThatMeetsTheGuardsGetsTheAnswerOfTheOriginal() {
    for (int seed = 0; seed < GRAPHS; seed++) {
      try {
        check(new Generator(seed));
      } catch (AssertionError | RuntimeException e) {
        throw new AssertionError("seed " + seed, e);
      }
    }
    assertThat(compared).isGreaterThan(2 * GRAPHS);
    assertThat(refused).isGreaterThan(GRAPHS);
  }

  private void check(Generator generator) {
    OnnxModel model = generator.generate();
    Optional<Map<String, Tensor>> sample = workingCall(model, generator);
    if (sample.isEmpty()) {
      return;
    }
    Generalized open = Generalized.of(model, List.of(OrtPlan.shapesOf(sample.get())));
    assertThat(open.ops()).doesNotContain("Shape", "If");
    for (int tries = 0, left = 4; tries < 40 && left > 0; tries++) {
      Map<String, Tensor> call = generator.call();
      if (open.open().bind(OrtPlan.shapesOf(call)).isPresent()) {
        compare(open, call);
        compared++;
        left--;
      } else {
        refused++;
      }
    }
  }

  /** A Gather that stays in the graph checks its indices in each call, so they need no guard. */
  private static void compare(Generalized open, Map<String, Tensor> call) {
    try {
      open.assertAgrees(call);
    } catch (BadInputException failure) {
      assertThat(failure).hasMessageContaining("is outside the table");
      assertThatThrownBy(() -> Sketch.run(open.original(), call))
          .hasMessageContaining("is outside the table");
      assertThatThrownBy(() -> Sketch.run(open.open().fixed(OrtPlan.shapesOf(call)), call))
          .hasMessageContaining("is outside the table");
    }
  }

  /** Returns a call that succeeds, and in which no value is empty. */
  private static Optional<Map<String, Tensor>> workingCall(OnnxModel model, Generator generator) {
    try (Runner oracle = new Runner(Model.of(model), SessionSettings.UNOPTIMIZED.withThreads(1))) {
      for (int tries = 0; tries < 10; tries++) {
        Map<String, Tensor> call = generator.call();
        if (succeeds(oracle, call)) {
          return Optional.of(call);
        }
      }
    }
    return Optional.empty();
  }

  private static boolean succeeds(Runner oracle, Map<String, Tensor> call) {
    try {
      return oracle.run(call).values().stream().allMatch(result -> result.shape().size() > 0);
    } catch (LatheException invalid) {
      return false;
    }
  }

  /** Every value has three axes, and the graph has two inputs with all of them open. */
  private static final class Generator {
    private final Sketch s;
    private final Random random;
    private final List<String> values = new ArrayList<>();

    Generator(int seed) {
      s = new Sketch(seed % 2 == 0 ? 13 : 18, new SplittableRandom(seed).nextLong());
      random = s.random;
    }

    OnnxModel generate() {
      TensorType type = TensorType.of(DataType.FLOAT32, Collections.nCopies(3, new Dim.Unknown()));
      values.add(s.input(type, s.uniform(-1, 1, 1)));
      values.add(s.input(type, s.uniform(-1, 1, 1)));
      for (int steps = random.nextInt(2, 6); steps > 0; steps--) {
        values.add(step(values.getLast()));
      }
      return s.build(values.subList(2, values.size()).toArray(String[]::new));
    }

    Map<String, Tensor> call() {
      long[] dims = {random.nextInt(1, 4), random.nextInt(1, 7), random.nextInt(1, 13)};
      Tensor first = s.uniform(-1, 1, dims);
      if (random.nextInt(3) == 0) {
        dims[random.nextInt(3)] = random.nextInt(1, 4);
      }
      return Map.of("x0", first, "x1", s.uniform(-1, 1, dims));
    }

    private String any() {
      return values.get(random.nextInt(values.size()));
    }

    private String size(String value, long axis) {
      return s.op("Gather", s.op("Shape", value), s.longs(axis));
    }

    private String list(String... parts) {
      return s.op("Concat", with("axis", 0), parts);
    }

    private String number(int from, int to) {
      return s.longs(random.nextInt(from, to));
    }

    private String cast(String value, DataType type) {
      return s.op("Cast", with("to", type.onnxCode()), value);
    }

    private String oneOf(String... choices) {
      return choices[random.nextInt(choices.length)];
    }

    /** Returns a list of one integer, which may follow from sizes. */
    private String integer() {
      String size = size(any(), random.nextInt(3));
      return switch (random.nextInt(7)) {
        case 0 -> number(-4, 6);
        case 1 -> s.op(oneOf("Add", "Sub", "Mul", "Min", "Max"), size, number(-2, 4));
        case 2 -> s.op(oneOf("Div", "Mod"), s.op("Sub", size, number(0, 2)), number(2, 4));
        case 3 ->
            s.op("Where", s.op(oneOf("Less", "Equal"), size, number(1, 5)), number(1, 4), size);
        case 4 -> {
          String factor = s.scalar(new float[] {0.5f, 1.5f, 3}[random.nextInt(3)]);
          String part = s.op(oneOf("Mul", "Div"), cast(size, DataType.FLOAT32), factor);
          yield cast(s.op(oneOf("Floor", "Ceil", "Identity"), part), DataType.INT64);
        }
        default -> size;
      };
    }

    private String step(String x) {
      int axis = random.nextInt(3);
      return switch (random.nextInt(15)) {
        case 0 -> s.op(oneOf("Add", "Mul"), x, any());
        case 1 -> s.op("Concat", with("axis", axis), x, any());
        case 2 -> s.op("MatMul", x, s.op("Transpose", withList("perm", 0, 2, 1), any()));
        case 3 -> s.op("Slice", x, number(-3, 3), integer(), s.longs(axis), number(1, 3));
        case 4 -> s.op("Slice", x, integer(), number(-9, 2), s.longs(axis), number(-2, 0));
        case 5 ->
            s.op(
                "Reshape",
                x,
                list(
                    oneOf(size(any(), 0), s.longs(0)),
                    s.longs(-1),
                    oneOf(number(1, 4), size(any(), 2))));
        case 6 -> s.op("MaxPool", window(), x);
        case 7 -> {
          String pads =
              list(s.longs(0, 0), number(-1, 3), s.longs(0, 0), s.op("Max", integer(), s.longs(0)));
          String twice = s.op("Concat", with("axis", 2), x, x);
          yield s.op(
              "Pad", Map.of("mode", new Attribute.Text(oneOf("constant", "edge"))), twice, pads);
        }
        case 8 -> {
          Tensor scales = Tensor.of(Shape.of(3), 1, 1, random.nextInt(1, 5) / 2f);
          yield s.op("Resize", x, "", s.constant(scales));
        }
        case 9 ->
            s.op("Expand", x, list(s.longs(1), oneOf(s.longs(1), size(any(), 1)), size(any(), 2)));
        case 10 ->
            s.op(
                "Gather", with("axis", axis), x, list(number(-3, 3), oneOf(integer(), s.longs(0))));
        case 11 -> s.op("Add", x, s.op("Slice", s.weights(8), s.longs(0), size(x, 2)));
        case 12 -> {
          String count = s.op("Range", scalar(s.longs(0)), scalar(integer()), scalar(s.longs(1)));
          yield s.op("Gather", with("axis", axis), x, count);
        }
        case 13 ->
            s.branchOn(
                s.op(oneOf("Equal", "Greater"), size(x, axis), number(1, 3)),
                Sketch.branch(Sketch.node("Relu", x + "_then", x)),
                Sketch.branch(Sketch.node("Transpose", x + "_else", x)));
        default ->
            s.op("Reshape", s.op("Squeeze", x), list(s.longs(1), size(x, axis), s.longs(-1)));
      };
    }

    private String scalar(String list) {
      return s.op("Squeeze", list);
    }

    private Map<String, Attribute> window() {
      return Map.of(
          "kernel_shape", Attribute.ints(random.nextInt(2, 4)),
          "strides", Attribute.ints(random.nextInt(1, 4)),
          "pads", Attribute.ints(1, 1),
          "ceil_mode", new Attribute.Int(random.nextInt(2)));
    }
  }
}
