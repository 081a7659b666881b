package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.error.LatheException;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Operators that lower to primitives agree with the oracle under seeded attributes and sizes. */
@Tag("gxx")
class RandomAttributesTest {
  private static final List<Function<Net, String>> OPERATORS =
      List.of(
          RandomAttributesTest::resize,
          RandomAttributesTest::convolution,
          RandomAttributesTest::pool,
          RandomAttributesTest::pad,
          RandomAttributesTest::gridSample,
          RandomAttributesTest::scan);

  @Test
  void agreeWithTheOracle(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<ModelCase> cases = new ArrayList<>();
    int count = Integer.getInteger("lathe.graphs", 36);
    for (int seed = 0; seed < count; seed++) {
      Net n = new Net(seed * 7919L);
      ModelCase test = n.build("seed " + seed, OPERATORS.get(seed % OPERATORS.size()).apply(n));
      if (new Support(test.model()).refusal().isEmpty() && isAnswered(test)) {
        cases.add(test);
      }
    }
    List<Map<String, Tensor>> results =
        Emulation.run(
            cases.stream()
                .map(test -> new Emulation.Call(test.lower(Style.PLAIN), test.inputs()))
                .toList(),
            folder);

    assertThat(cases).hasSizeGreaterThan(count * 2 / 3);
    SoftAssertions all = new SoftAssertions();
    for (int i = 0; i < cases.size(); i++) {
      ModelCase test = cases.get(i);
      Map<String, Tensor> result = results.get(i);
      String label =
          test + " " + test.inputs() + " " + test.model().graph().nodes().getLast().attributes();
      all.check(() -> ModelCase.assertAgrees(label, result, test.expected(), Style.PLAIN));
    }
    all.assertAll();
  }

  private static boolean isAnswered(ModelCase test) {
    try {
      return !test.expected().isEmpty();
    } catch (LatheException refused) {
      return false;
    }
  }

  private static String any(Net n, String words) {
    String[] all = words.split(" ", -1);
    return all[n.random.nextInt(all.length)];
  }

  private static long[] numbers(Net n, int count, long least, long most) {
    return n.random.longs(count, least, most + 1).toArray();
  }

  private static String list(Net n, String name, int count, long least, long most) {
    return LongStream.of(numbers(n, count, least, most))
        .mapToObj(each -> each + ",")
        .collect(Collectors.joining("", " " + name + "=", ""));
  }

  private static long[] shape(long first, long second, long[] rest) {
    return LongStream.concat(LongStream.of(first, second), LongStream.of(rest)).toArray();
  }

  private static String resize(Net n) {
    String mode = any(n, "nearest linear cubic");
    String attributes =
        "mode=%s coordinate_transformation_mode=%s nearest_mode=%s antialias=%s exclude_outside=%s"
            .formatted(
                mode,
                any(
                    n,
                    "asymmetric half_pixel half_pixel_symmetric pytorch_half_pixel align_corners"),
                any(n, "floor ceil round_prefer_ceil round_prefer_floor"),
                mode.equals("nearest") ? 0 : any(n, "0 1"),
                mode.equals("cubic") ? any(n, "0 1") : 0);
    int axes = mode.equals("cubic") ? 2 : n.random.nextInt(2, 4);
    return n.with(
        "Resize",
        attributes,
        n.input(shape(1, 2, numbers(n, axes, 1, 9))),
        "",
        "",
        n.longs(shape(1, 2, numbers(n, axes, 1, 12))));
  }

  private static String convolution(Net n) {
    boolean transposed = n.random.nextInt(3) > 0;
    int axes = transposed ? n.random.nextInt(1, 4) : 3;
    long groups = n.random.nextLong(1, 3);
    String padding =
        n.random.nextInt(3) == 0
            ? " auto_pad=" + any(n, "SAME_UPPER SAME_LOWER VALID")
            : list(n, "pads", 2 * axes, 0, 1) + list(n, "dilations", axes, 1, 2);
    return n.with(
        transposed ? "ConvTranspose" : "Conv",
        "group=" + groups + list(n, "strides", axes, 1, 2) + padding,
        n.input(shape(2, 2 * groups, numbers(n, axes, 4, 5))),
        n.weight(0.3, shape(2 * groups, 2, numbers(n, axes, 2, 3))),
        n.weight(1, 2 * groups));
  }

  private static String pool(Net n) {
    boolean mean = n.random.nextBoolean();
    String attributes =
        "ceil_mode="
            + any(n, "0 1")
            + (mean ? " count_include_pad=" + any(n, "0 1") : "")
            + list(n, "kernel_shape", 3, 2, 3)
            + list(n, "strides", 3, 1, 3)
            + list(n, "pads", 6, 0, 1)
            + list(n, "dilations", 3, 1, 2);
    String x = n.input(shape(1, 2, numbers(n, 3, 5, 7)));
    return mean
        ? n.with("AveragePool", attributes, x)
        : n.many("MaxPool", 2, attributes, x).get(n.random.nextInt(2));
  }

  private static String pad(Net n) {
    return n.with(
        "Pad",
        "mode=" + any(n, "constant edge reflect wrap"),
        n.input(numbers(n, 3, 5, 8)),
        n.longs(numbers(n, 6, -1, 3)));
  }

  private static String gridSample(Net n) {
    String mode = any(n, "nearest linear cubic");
    int axes = mode.equals("cubic") ? 2 : n.random.nextInt(2, 4);
    long[] grid =
        LongStream.concat(LongStream.of(numbers(n, axes + 1, 2, 2)), LongStream.of(axes)).toArray();
    return n.with(
        "GridSample",
        "mode=%s padding_mode=%s align_corners=%s"
            .formatted(mode, any(n, "zeros border reflection"), any(n, "0 1")),
        n.input(shape(2, 2, numbers(n, axes, 2, 5))),
        n.input(n.noise(1.5, 0, grid)));
  }

  private static String scan(Net n) {
    return n.with(
        "CumSum",
        "exclusive=%s reverse=%s".formatted(any(n, "0 1"), any(n, "0 1")),
        n.input(shape(2, n.random.nextLong(1, 1300), numbers(n, 1, 1, 3))),
        n.constant(Tensor.ofLongs(Shape.of(), n.random.nextLong(-3, 3))));
  }
}
