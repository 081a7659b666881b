package io.lathe.internal.portable;

import static io.lathe.internal.portable.Draft.WIDTH;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.equivalence.CheckedHalf;
import io.lathe.internal.equivalence.EquivalenceCheck;
import io.lathe.internal.equivalence.EquivalenceVerdict;
import io.lathe.internal.equivalence.Sensitivity;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import org.junit.jupiter.api.Test;

class PortableRewriteTest {
  private static final CaseSpec SEEDED = new CaseSpec("seeded", 1, Map.of(), Map.of());

  private final Draft d = new Draft(17, 1);

  private static PortableRewrite.Outcome fp16(Model model, CaseSpec spec) {
    return new PortableRewrite(Precision.FP16, Tolerance.DEFAULT, Progress.NONE)
        .checked(model, model, spec);
  }

  @Test
  void valuesThatAreSeenOutOfRangeStayInFp32() {
    String large = d.linear(d.op("Relu", d.linear(d.x(1e6))));
    String small = d.linear(d.op("Relu", d.linear(d.x(1e-8))));
    Model model = d.model(d.linear(d.op("Tanh", large)), small);
    assertThat(fp16(model, d.call()).fp16().orElseThrow().fp16Nodes()).isEqualTo(1);
    assertThat(RewriteReport.of(model, fp16(model, d.call())).toText())
        .contains("Outside FP16's range, and kept in FP32: MatMul_0, Relu_1, MatMul_2");
    assertThat(fp16(model, SEEDED).fp16().orElseThrow().fp32Nodes()).isEmpty();
  }

  private String cancellation(String x) {
    return d.op("Sub", d.op("Add", d.op("Tanh", x), d.scalar(250)), d.scalar(250));
  }

  /** ONNX Runtime's CPU would compute both in FP32, and hide what a GPU makes of them. */
  @Test
  void theCheckRoundsBetweenNodesAndTheRescueNamesThoseAtFault() {
    Model model = d.model(d.linear(cancellation(d.linear(d.x(1)))));
    PortableRewrite.Outcome outcome = fp16(model, SEEDED);
    CheckedHalf.Rescue rescue = outcome.rescue().orElseThrow();
    assertThat(rescue.failure()).contains("relative L2 error");
    assertThat(rescue.layers()).contains("Add_2").isSubsetOf("Add_2", "Sub_3");
    assertThat(outcome.fp16().orElseThrow().fp16Nodes()).isEqualTo(3);
    assertThat(outcome.verdict().relativeL2()).isBetween(1e-5, 2e-3);
    assertThat(RewriteReport.of(model, outcome).toText()).contains("Rescued by keeping", "Add_2");
  }

  @Test
  void aFewBadLayersAreFoundAmongMoreThanCanBeTriedAlone() {
    String x = d.linear(d.x(1));
    for (int i = 0; i < 2 * Sensitivity.TRIALS; i++) {
      x = i == 20 || i == 90 ? d.linear(cancellation(x)) : d.op("Transpose", x);
    }
    List<String> layers = fp16(d.model(x), SEEDED).rescue().orElseThrow().layers();
    assertThat(layers).allMatch(name -> name.matches("(Add|Sub)_.*")).hasSizeBetween(2, 4);
  }

  @Test
  void aModelThatPassesOnlyWithoutFp16IsRefused() {
    Model model = d.model(d.linear(d.x(1)));
    Tolerance strict = new Tolerance(OptionalDouble.of(1e-6), Optional.empty(), 0);
    PortableRewrite rewrite = new PortableRewrite(Precision.FP16, strict, Progress.NONE);
    assertThatThrownBy(() -> rewrite.checked(model, model, SEEDED))
        .isInstanceOf(NoPlanException.class)
        .hasMessageContainingAll("relative L2 error", "keep in FP32", "--input", "--no-check");
    assertThat(fp16(model, SEEDED).rescue()).isEmpty();
  }

  @Test
  void randomOutputsAreLeftOutAndTheOthersCompared() {
    String y = d.linear(d.x(1));
    String noisy = d.op("Add", y, d.op("RandomNormalLike", y));
    EquivalenceVerdict verdict = fp16(d.model(noisy, y), SEEDED).verdict();
    assertThat(verdict.relativeL2()).isBetween(1e-5, 1e-2);
    assertThat(verdict.warnings()).singleElement().asString().contains(noisy, "random");
    assertUnchecked(d.model(noisy), "random operator");
  }

  /** FP32 rewrites keep the arithmetic, so only an FP16 result is refused without a check. */
  private static void assertUnchecked(Model model, String reason) {
    PortableRewrite exact = new PortableRewrite(Precision.FP32, Tolerance.DEFAULT, Progress.NONE);
    assertThat(exact.checked(model, model, SEEDED).verdict().reason()).contains(reason);
    assertThatThrownBy(() -> fp16(model, SEEDED))
        .isInstanceOf(BadInputException.class)
        .hasMessageContainingAll("nothing was written", reason, "--no-check");
  }

  @Test
  void inputsThatCannotBeMadeUpLeaveItUnchecked() {
    String shape = d.input("shape", Tensor.ofLongs(Shape.of(2), 1, -1));
    Model model = d.model(d.op("Reshape", d.linear(d.x(1)), shape));
    assertUnchecked(model, "cannot make up input 'shape'");
    PortableRewrite.Outcome outcome =
        new PortableRewrite(Precision.FP16, Tolerance.DEFAULT, Progress.NONE).unchecked(model);
    assertThat(outcome.fp16().orElseThrow().fp16Nodes()).isEqualTo(2);
    assertThat(fp16(model, d.call()).verdict().inputs()).isEqualTo(2);
    CaseSpec shaped = new CaseSpec("shaped", 1, Map.of(), Map.of("x1", Shape.of(WIDTH, WIDTH)));
    assertThatThrownBy(() -> fp16(model, shaped)).isInstanceOf(BadInputException.class);
  }

  @Test
  void seededInputsThatTheModelRefusesLeaveItUnchecked() {
    String rows = d.op("Add", d.input("i", Tensor.ofLongs(Shape.of(1), -9)), d.longs(9));
    Model model = d.model(d.op("Gather", d.linear(d.x(1)), rows));
    assertUnchecked(model, "inputs that Lathe made up");
  }

  /** The square of a root is its operand wherever the root is defined. */
  @Test
  void onlyTheUsersInputsCanRefuseAResultOutsideTheDomain() {
    String root = d.op("Sqrt", d.x(1));
    Model original = d.model(d.op("Mul", root, root));
    Draft other = new Draft(17, 1);
    List<Model> rewritten =
        List.of(other.model(other.op("Mul", other.op("Abs", other.x(1)), other.scalar(1))));
    EquivalenceCheck seeded =
        new EquivalenceCheck(original, List.of(Case.resolve(SEEDED, original, _ -> {})), List.of());
    assertThat(seeded.judge(rewritten, Precision.FP32, Tolerance.DEFAULT).reason())
        .contains("NaN or infinity");
    EquivalenceCheck given =
        new EquivalenceCheck(
            original, List.of(Case.resolve(d.call(), original, _ -> {})), List.of());
    assertThatThrownBy(() -> given.judge(rewritten, Precision.FP32, Tolerance.DEFAULT))
        .hasMessageContainingAll("the given input", "NaN");
  }
}
