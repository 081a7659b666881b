package io.lathe.internal.kernel.lower;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.Net;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class LoweringTest {
  private static List<String> steps(ModelCase test) {
    return test.lower(Style.FUSED).steps().stream()
        .map(step -> step.nodes().stream().map(Node::op).collect(Collectors.joining("+")))
        .toList();
  }

  @Test
  void aResidualAndItsActivationJoinTheConvolution() {
    assertThat(steps(Cases.named("3x3 with residual")))
        .containsExactly("MaxPool", "Conv+Add+Relu", "");
  }

  @Test
  void aGateIsAppliedAsTheNextConvolutionReadsItsInput() {
    assertThat(steps(Cases.named("squeeze and excite")))
        .containsExactly(
            "MaxPool",
            "Conv+Sigmoid+Mul",
            "Conv+Sigmoid+Mul",
            "GlobalAveragePool",
            "Conv+Sigmoid+Mul",
            "Conv+Sigmoid",
            "Mul+Conv",
            "");
  }

  @Test
  void aDenseBlockCopiesNothing() {
    assertThat(steps(Cases.named("dense block")))
        .doesNotContain("Concat")
        .contains("BatchNormalization+Relu+Conv+Relu", "BatchNormalization+Relu+GlobalAveragePool");
  }

  @Test
  void aValueThatOthersNeedIsNotFusedAway() {
    Net net = new Net(1);
    String shown = net.linear(net.input(2, 8), 8);
    String shared = net.op("Relu", shown);
    String sum = net.op("Add", net.linear(shared, 8), shared);

    assertThat(steps(net.build("", sum, shown))).containsExactly("Gemm", "Relu", "Gemm+Add");
  }

  @Test
  void aChainIsNotRedoneForEveryTapOrEveryBroadcastElement() {
    Net net = new Net(1);
    String x = net.conv(net.op("Tanh", net.input(1, 8, 4, 4)), 8, 3);
    String scaled = net.op("Mul", x, net.op("Exp", net.input(8, 1, 1)));

    assertThat(steps(net.build("", scaled))).containsExactly("Tanh", "Exp", "Conv+Mul", "");
  }

  @Test
  void everyNodeIsLoweredAndEveryStepReadsOnlyWhatHasBeenWritten() {
    for (ModelCase test : IntStream.range(0, 100).mapToObj(Cases::random).toList()) {
      for (Style style : Style.values()) {
        OnnxModel model = Transformers.recognize(test.model());
        Schedule schedule = Lowering.lower(model, style);
        Set<Buffer> written = new HashSet<>();
        schedule.inputs().values().forEach(view -> written.add(view.buffer()));
        for (Step step : schedule.steps()) {
          assertThat(step.operation().inputs())
              .as("%s: %s", test, step.nodes())
              .allMatch(view -> view.isConstant() || written.contains(view.buffer()));
          written.add(step.operation().output().buffer());
        }
        assertThat(schedule.outputs().values()).allMatch(view -> written.contains(view.buffer()));
        assertThat(
                Stream.concat(
                        schedule.steps().stream().flatMap(s -> s.nodes().stream()),
                        schedule.free().stream())
                    .distinct())
            .containsExactlyInAnyOrderElementsOf(model.graph().nodes());
      }
    }
  }

  @Test
  void layersShareAKeyJustWhenTheyAreAlike() {
    Net net = new Net(1);
    String x = net.conv(net.input(1, 8, 6, 6), 8, 1);
    String alike = net.op("Relu", net.conv(net.op("Relu", net.conv(x, 8, 3)), 8, 3));
    List<String> keys =
        net.build("", net.op("Tanh", net.conv(alike, 8, 3))).lower(Style.FUSED).steps().stream()
            .map(step -> Task.key(step.operation()))
            .toList();

    assertThat(keys.get(2)).isEqualTo(keys.get(1)).isNotEqualTo(keys.get(3));
  }

  @Test
  void anEncoderLayerIsSevenStepsAfterItsEmbeddingAndMask() {
    assertThat(steps(Cases.named("encoder layer")))
        .containsExactly(
            "Gather+Add+LayerNorm",
            "Cast+Sub+Mul",
            "MatMul+Add",
            "Attention",
            "MatMul+Add+Add",
            "LayerNorm",
            "MatMul+Add+Gelu",
            "MatMul+Add+Add",
            "LayerNorm");
  }

  @Test
  void aReshapeAfterAProductDoesNotKeepItsActivationApart() {
    assertThat(steps(Cases.named("flattened mlp")))
        .containsExactly("MatMul+Add+Gelu", "Gemm", "Add");
  }

  @Test
  void refusalsNameOnlyTheNodesAtFault() {
    Net net = new Net(1);
    String kept = net.op("Relu", net.op("Hardmax", net.op("Neg", net.input(2, 3))));
    ModelCase test = net.build("", net.with("Cast", "to=1", net.op("NonZero", kept)));

    assertThat(new Support(test.model()).refusals())
        .containsOnlyKeys("Hardmax_1", "NonZero_3", "Cast_4");
  }

  @Test
  void anOperatorsLimitsAreKnownBeforeLowering() {
    Net net = new Net(1);
    String image = net.input(1, 2, 4, 4);
    String whole = net.input(Tensor.ofLongs(Shape.of(2), 1, 2));
    ModelCase test =
        net.build(
            "",
            net.op("Gather", whole, net.longs(2)),
            net.op("CumSum", image, net.input(Tensor.ofLongs(Shape.of(), 1))),
            net.op("RoiAlign", image, net.input(2, 4), whole),
            net.with("Cast", "to=11", image),
            net.op("Relu", image));

    assertThat(new Support(test.model()).refusals().values())
        .map(message -> message.substring(message.indexOf(": ") + 2))
        .containsExactly(
            "one of its indices is outside its table",
            "its input 1 is not a constant",
            "its number of samples depends on the values of its boxes",
            "it is of type float64");
  }

  @Test
  void whatCannotRunIsNamedWithTheReason() {
    Net unknown = new Net(1);
    ModelCase determinant = unknown.build("", unknown.op("Det", unknown.input(2, 2)));
    Net layer = new Net(1);
    ModelCase wide =
        layer.build(
            "",
            layer.with(
                "RNN",
                "hidden_size=2049",
                layer.input(1, 1, 2),
                layer.weight(1, 1, 2049, 2),
                layer.input(1, 2049, 2049)));

    assertThatThrownBy(() -> determinant.lower(Style.FUSED))
        .isInstanceOf(UnsupportedModelException.class)
        .hasMessageContainingAll("Det_0", "no kernel");
    assertThatThrownBy(() -> wide.lower(Style.FUSED))
        .hasMessageContainingAll("RNN_0", "more than 2048 units");
  }
}
