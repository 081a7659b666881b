package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.MachineCode;
import io.lathe.internal.cuda.kernel.Families;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Products in FP8, against the oracle on a model that rounds its operands in the same way. */
class EightBitsTest {
  /** Two products with weights far under E4M3's range. Each one's operand is written in FP8. */
  private static ModelCase layers(long rows, long width, boolean rounds) {
    Net n = new Net(1, 21);
    String x = n.op("Neg", n.input(rows, 144));
    for (long columns : new long[] {width, 96}) {
      long depth = n.shape(x).dim(1);
      Tensor weights = n.noise(1e-3, 0, depth, columns);
      // Uniform within 1.73e-3, so that 2^17 brings them nearest to 448.
      String right = rounds ? round(n, n.constant(weights), 0x1p-17f) : n.constant(weights);
      String product = n.op("MatMul", rounds ? round(n, x, 1) : x, right);
      x = n.op("Gelu", n.op("Add", n.op("Mul", product, n.scalar(80)), n.weight(0.3, columns)));
    }
    return n.build("layers", x);
  }

  private static String round(Net n, String x, float step) {
    String zero = n.constant(Tensor.zeros(DataType.FLOAT8E4M3FN, Shape.of()));
    String rounded = n.op("QuantizeLinear", x, n.scalar(step), zero);
    return n.op("DequantizeLinear", rounded, n.scalar(step), zero);
  }

  /** Leaves out the first row. */
  private static double error(Map<String, Tensor> actual, Map<String, Tensor> expected) {
    Tensor a = actual.values().iterator().next();
    Tensor b = expected.values().iterator().next();
    double errors = 0;
    double squares = 0;
    for (long i = b.shape().dim(1); i < b.shape().size(); i++) {
      errors += Math.pow(a.getDouble(i) - b.getDouble(i), 2);
      squares += Math.pow(b.getDouble(i), 2);
    }
    return Math.sqrt(errors / squares);
  }

  private static List<Contraction> products(Schedule schedule) {
    return schedule.steps().stream().skip(1).map(step -> (Contraction) step.operation()).toList();
  }

  private static Map<String, Tensor> emulate(ModelCase test, Path folder) throws Exception {
    Schedule schedule = test.lower(Style.FP8);
    // Without Hopper, the last resort multiplies through the same hooks.
    List<Kernel> kernels =
        OwnKernels.of(
            schedule,
            new Target(89, 58, 101376),
            all -> all.stream().min(Comparator.comparing(Variant::id)).orElseThrow());
    return Emulator.run(
            List.of(new Emulator.Job(test.inputs(), kernels, schedule.outputs())), folder)
        .getFirst();
  }

  @Test
  void onlyLargeProductsAndWhatTheyAloneReadAreNarrowed() {
    assertThat(products(layers(1024, 128, false).lower(Style.FP8)))
        .extracting(product -> product.storage() + " " + product.output().type())
        .containsExactly("F8 F8", "F8 F32");
    assertThat(products(layers(1024, 136, false).lower(Style.FP8)))
        .extracting(product -> product.storage() + " " + product.output().type())
        .containsExactly("F16 F16", "F16 F32");
    assertThat(products(layers(1023, 128, false).lower(Style.FP8)))
        .allMatch(product -> product.storage() == ElementType.F16);
  }

  @Test
  @Tag("gxx")
  void theEmulatorRoundsAsTheOracleDoesAndAnOverflowIsNaN(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    ModelCase test = layers(1024, 128, false);
    Tensor x = test.inputs().get("in0");
    float[] values = x.toFloats();
    values[0] = 470;
    Map<String, Tensor> expected = layers(1024, 128, true).expected();

    Map<String, Tensor> outputs =
        emulate(test.with(Map.of("in0", Tensor.of(x.shape(), values))), folder);
    assertThat(error(outputs, expected)).isLessThan(2e-3);
    assertThat(error(test.expected(), expected)).isGreaterThan(2e-2);
    assertThat(outputs.values().iterator().next().getDouble(0)).isNaN();
  }

  @Test
  @Tag("nvrtc")
  void compilesForHopper() {
    OnGpu.assumeNvrtc();
    List<Kernel> kernels =
        OwnKernels.of(layers(1024, 128, false).lower(Style.FP8), OwnKernels.H100, List::getFirst);

    assertThat(kernels)
        .extracting(Kernel::name)
        .containsExactly("elementwise", "persistent_gemm", "persistent_gemm");
    assertThat(kernels)
        .map(kernel -> new MachineCode(OwnKernels.H100, Map.of()).get(kernel.source()))
        .allSatisfy(cubin -> assertThat(cubin).startsWith(0x7f, 'E', 'L', 'F'));
  }

  /** The tensor cores keep fewer bits of a sum than FP32, which tips some roundings in between. */
  @Test
  @Tag("gpu")
  void everyVariantRoundsAsTheOracleDoes() {
    OnGpu.assumeAGpu();
    Target target = Backend.of(Style.FP8, Map.of()).catalog().target();
    assumeTrue(target.capability() == 90, "the kernel is for sm_90");
    ModelCase test = layers(20011, 352, false);
    Map<String, Tensor> expected = layers(20011, 352, true).expected();
    List<Map<String, String>> choices = new ArrayList<>();
    for (Operation product : products(test.lower(Style.FP8))) {
      Families.PERSISTENT_GEMM
          .variants(product, target)
          .forEach(variant -> choices.add(Map.of(Task.key(product), variant.id())));
    }

    List<Double> errors =
        Parallel.map(
            choices,
            choice -> {
              try (CudaPlan plan = OnGpu.plan(test, Style.FP8, choice)) {
                return error(plan.run(test.inputs()).asMap(), expected);
              }
            });
    assertThat(errors).isNotEmpty().allMatch(error -> error < 1e-2);
  }
}
