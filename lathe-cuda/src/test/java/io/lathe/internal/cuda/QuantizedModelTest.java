package io.lathe.internal.cuda;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** A model that arrives with QuantizeLinear and DequantizeLinear runs wholly on the GPU. */
class QuantizedModelTest {
  private final Net n = new Net(2, 21);

  private String integers(DataType type, long... dims) {
    Tensor tensor = Tensor.zeros(type, Shape.of(dims));
    for (long i = 0; i < tensor.shape().size(); i++) {
      tensor
          .data()
          .set(JAVA_BYTE, i, (byte) (n.random.nextInt(9) + (type == DataType.INT8 ? -4 : 60)));
    }
    return n.constant(tensor);
  }

  /** Steps are powers of two, so that every sum is exact and no rounding is a close call. */
  private String steps(int count, int exponent) {
    float[] steps = new float[count];
    for (int i = 0; i < count; i++) {
      steps[i] = Math.scalb(1f, exponent + i % 2);
    }
    return n.constant(Tensor.of(count == 1 ? Shape.of() : Shape.of(count), steps));
  }

  private String rounded(String x, String step, String zero) {
    return n.op("DequantizeLinear", n.op("QuantizeLinear", x, step, zero), step, zero);
  }

  /** Has ties, saturation at both ends, and scales for the whole tensor and by channel. */
  private ModelCase network() {
    String x = rounded(n.input(2, 8, 5, 7), steps(1, -2), integers(DataType.UINT8));
    String filter =
        n.with("DequantizeLinear", "axis=0", integers(DataType.INT8, 16, 8, 3, 3), steps(16, -3));
    String sum = n.with("Conv", "pads=1,1,1,1", x, filter);
    String y = rounded(sum, steps(16, -4), integers(DataType.INT8, 16));
    return n.build("quantized", y, n.op("QuantizeLinear", sum, steps(1, -5)));
  }

  private static ModelCase prepared(ModelCase test, Style style) {
    Model model = new Frontend(style, false).prepare(Model.of(test.model()));
    return new ModelCase(test.name(), model.onnx(), test.inputs());
  }

  @Test
  void itsWeightsBecomeConstantsAgain() {
    ModelCase test = prepared(network(), Style.FUSED);

    assertThat(test.lower(Style.FUSED).steps())
        .map(Step::operation)
        .filteredOn(Contraction.class::isInstance)
        .singleElement()
        .matches(conv -> ((Contraction) conv).filter().isConstant());
    assertThat(test.model().graph().initializers().values())
        .noneMatch(tensor -> tensor.dataType() == DataType.INT8 && tensor.shape().rank() == 4);
  }

  @Test
  @Tag("gxx")
  void agreesWithTheOracleInTheEmulator(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase test = network();
    List<Emulator.Job> jobs =
        Stream.of(test.lower(Style.PLAIN), prepared(test, Style.FUSED).lower(Style.FUSED))
            .map(
                s ->
                    new Emulator.Job(
                        test.inputs(),
                        OwnKernels.of(s, OwnKernels.H100, List::getFirst),
                        s.outputs()))
            .toList();

    for (Map<String, Tensor> outputs : Emulator.run(jobs, folder)) {
      ModelCase.assertAgrees(test.name(), outputs, test.expected(), Style.PLAIN);
    }
  }

  @Test
  @Tag("gpu")
  void agreesWithTheOracleOnTheGpu() {
    OnGpu.assumeAGpu();
    ModelCase test = network();
    for (Style style : List.of(Style.PLAIN, Style.HALF, Style.FUSED)) {
      try (CudaPlan plan = OnGpu.plan(prepared(test, style), style, Map.of())) {
        ModelCase.assertAgrees(
            style.name(), plan.run(test.inputs()).asMap(), test.expected(), Style.PLAIN);
      }
    }
  }
}
