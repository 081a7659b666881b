package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.CudaFamilies;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Family;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * An input that is not finite reaches the outputs that it reaches in the oracle, as the same value
 * or as the NaN that has the call repeated, and no others. No tile divides these sizes, so each
 * kernel also multiplies by padding.
 */
@Tag("gxx")
class InfinitiesTest {
  private static final Catalog CATALOG =
      CudaFamilies.catalog(Style.FUSED, OwnKernels.H100, (_, compile) -> compile.get(), List.of());

  /**
   * Returns noise with an infinity in its first place, one in its last, and one of the other sign.
   */
  private static Tensor spoilt(Net n, long... dims) {
    float[] values = n.noise(1, 0, dims).toFloats();
    values[0] = Float.POSITIVE_INFINITY;
    values[values.length / 3 + 5] = Float.NEGATIVE_INFINITY;
    values[values.length - 1] = Float.POSITIVE_INFINITY;
    return Tensor.of(Shape.of(dims), values);
  }

  private static String input(Net n, long... dims) {
    return n.input(spoilt(n, dims));
  }

  /** A clip makes an infinity finite again, and leaves a NaN as it is. */
  private static String clip(Net n, String x) {
    return n.op("Clip", x, n.scalar(-2), n.scalar(2));
  }

  private static ModelCase depthwise() {
    Net n = new Net(1);
    return n.build("depthwise", n.depthwise(input(n, 2, 24, 7, 9), 3, ""));
  }

  private static ModelCase invertedResidual() {
    Net n = new Net(2);
    String wide = n.op("Mul", n.conv(n.input(2, 8, 9, 11), 40, 1), input(n, 40, 1, 1));
    // With a stride of its own size, each window has one tap that lies on an infinite input.
    String mixed = n.depthwise(wide, 1, "strides=2,2");
    return n.build("inverted residual", n.conv(clip(n, mixed), 16, 1));
  }

  private static ModelCase squeezed() {
    Net n = new Net(3);
    String mixed = clip(n, n.depthwise(input(n, 2, 24, 11, 13), 5, "strides=2,2"));
    return n.build("squeezed", n.op("Mul", mixed, n.op("GlobalAveragePool", mixed)));
  }

  private static ModelCase dense() {
    Net n = new Net(4);
    return n.build(
        "dense",
        n.conv(input(n, 3, 3, 7, 9), 8, 3),
        n.conv(input(n, 3, 24, 5, 7), 40, 3),
        n.linear(clip(n, n.linear(input(n, 5, 24), 10)), 24));
  }

  private static ModelCase others() {
    Net n = new Net(5, 23);
    String image = input(n, 2, 8, 5, 7);
    String heads = input(n, 3, 5, 7);
    return n.build(
        "others",
        n.with("AveragePool", "kernel_shape=3,3 pads=1,1,1,1", image),
        n.with("Resize", "mode=linear", image, "", "", n.longs(2, 8, 8, 12)),
        n.op("GlobalAveragePool", image),
        n.op("MatMul", heads, n.input(3, 7, 6)),
        n.op("Attention", n.input(2, 2, 5, 8), n.input(2, 2, 9, 8), input(n, 2, 2, 9, 24)));
  }

  /** Returns the oracle's outputs, with NaN where the result has one that an infinity explains. */
  private static Map<String, Tensor> allowed(ModelCase test, Map<String, Tensor> result) {
    Map<String, Tensor> marked = new LinkedHashMap<>(test.inputs());
    marked.replaceAll((_, x) -> nanWhere(x, i -> Double.isInfinite(x.getDouble(i))));
    Map<String, Tensor> reached = test.with(marked).expected();
    Map<String, Tensor> expected = test.expected();
    expected.replaceAll(
        (name, y) ->
            nanWhere(
                y,
                i ->
                    Double.isNaN(reached.get(name).getDouble(i))
                        && Double.isNaN(result.get(name).getDouble(i))));
    return expected;
  }

  private static Tensor nanWhere(Tensor tensor, IntPredicate where) {
    float[] values = tensor.toFloats();
    IntStream.range(0, values.length).filter(where).forEach(i -> values[i] = Float.NaN);
    return Tensor.of(tensor.shape(), values);
  }

  /** The emulator cannot follow the copy engine. */
  private static List<Family> families(Operation operation) {
    return Families.ALL.stream()
        .filter(
            family -> !family.name().matches("patch_conv|persistent_gemm|elementwise|transpose"))
        .toList();
  }

  @Test
  void noKernelSpreadsThem(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    int each = Integer.getInteger("lathe.variants", 1);
    List<Pick> picks =
        Stream.of(depthwise(), invertedResidual(), squeezed(), dense(), others())
            .flatMap(test -> Pick.random(test, CATALOG, each, InfinitiesTest::families).stream())
            .toList();
    assertThat(picks.stream().map(Pick::kind))
        .contains(
            "patch_depthwise[]",
            "patch_depthwise[EXPAND, PROJECT]",
            "patch_depthwise[REDUCE]",
            "depthwise[]",
            "first_conv[]",
            "implicit_gemm[]",
            "warpgroup_gemm[]",
            "latency_gemm[]",
            "direct_conv[]",
            "gate[PROJECT]",
            "resize[]",
            "attention[]",
            "batched_product[]");

    List<Map<String, Tensor>> results =
        Emulator.run(picks.stream().map(pick -> pick.job(CATALOG)).toList(), folder);

    SoftAssertions softly = new SoftAssertions();
    for (int i = 0; i < picks.size(); i++) {
      Pick pick = picks.get(i);
      Map<String, Tensor> result = results.get(i);
      softly.check(
          () ->
              ModelCase.assertAgrees(
                  pick.toString(), result, allowed(pick.test(), result), Style.FUSED));
    }
    softly.assertAll();
  }
}
