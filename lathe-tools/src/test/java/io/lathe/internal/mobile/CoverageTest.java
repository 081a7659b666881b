package io.lathe.internal.mobile;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CoverageTest {
  private static final int XNNPACK = 0;
  private static final int NNAPI = 1;
  private static final int ML_PROGRAM = 2;
  private static final int NEURAL_NETWORK = 3;

  private final Models m = new Models(1);

  private Coverage on(int accelerator, String... outputs) {
    return Coverage.of(m.model(outputs).onnx()).get(accelerator);
  }

  private List<String> gaps(int accelerator, String... outputs) {
    return on(accelerator, outputs).unsupported().stream()
        .map(gap -> gap.operator() + ": " + gap.reason())
        .toList();
  }

  private String longs(long... values) {
    return m.graph.constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  @Test
  void anOpenBatchStopsNnapiAlone() {
    List<Dim> dims =
        List.of(new Dim.Symbol("n"), new Dim.Fixed(2), new Dim.Fixed(4), new Dim.Fixed(4));
    String x = m.graph.input("x", TensorType.of(DataType.FLOAT32, dims));
    String y = m.op("Relu", m.op("Conv", x, m.weight(2, 2, 1, 1)));
    assertThat(gaps(NNAPI, y)).containsExactly("Conv: shape not fixed", "Relu: shape not fixed");
    assertThat(on(NNAPI, y).partitions()).isZero();
    for (int other : List.of(XNNPACK, ML_PROGRAM, NEURAL_NETWORK)) {
      assertThat(gaps(other, y)).isEmpty();
      assertThat(on(other, y).supportedProducts()).isEqualTo(1);
    }
  }

  @Test
  void ranksAndWeightsAreChecked() {
    String[] outputs = {
      m.op("Relu", m.op("Conv", m.graph.input("sound", 1, 2, 8), m.weight(2, 2, 3))),
      m.op("Conv", m.graph.input("image", 1, 2, 4, 4), m.graph.input("filter", 2, 2, 1, 1)),
      m.op("MatMul", m.graph.input("tokens", 1, 4, 8), m.weight(8, 8)),
      m.op("Tanh", m.graph.input("deep", 1, 1, 1, 1, 2))
    };
    assertThat(gaps(XNNPACK, outputs))
        .containsExactly(
            "Conv: not 2D",
            "Relu: not after a convolution or pool that it takes",
            "Conv: weights not constant",
            "MatMul: more than 2 axes",
            "Tanh: operator not supported");
    assertThat(gaps(NNAPI, outputs))
        .containsExactly("Conv: not 2D", "Conv: weights not constant", "Tanh: more than 4 axes");
    assertThat(gaps(ML_PROGRAM, outputs)).isEmpty();
    assertThat(gaps(NEURAL_NETWORK, outputs)).containsExactly("Conv: weights not constant");
  }

  @Test
  void attributesAndConstantOperandsAreChecked() {
    String x = m.graph.input("x", 1, 4, 6, 6);
    List<String> parts = List.of("a", "b");
    String[] outputs = {
      m.op("Pad", x, longs(0, 0, 1, 1, 0, 0, 1, 1)),
      m.op("Pad", x, longs(0, 1, 0, 0, 0, 0, 0, -1)),
      m.graph.op(
          "DepthToSpace",
          Map.of("blocksize", new Attribute.Int(2), "mode", new Attribute.Text("CRD")),
          x),
      m.graph.add(
          new Node(
              "split",
              "",
              "Split",
              List.of(x, longs(1, 3)),
              parts,
              Map.of("axis", new Attribute.Int(1)))),
      m.graph.op("Softmax", Map.of("axis", new Attribute.Int(1)), x)
    };
    assertThat(gaps(NNAPI, outputs))
        .containsExactly(
            "Pad: negative pads", "DepthToSpace: mode is not DCR", "Split: uneven parts");
    assertThat(gaps(NEURAL_NETWORK, outputs))
        .containsExactly("Pad: pads more than the last two axes", "DepthToSpace: mode is not DCR");
    assertThat(gaps(XNNPACK, outputs)).contains("Softmax: not along the last axis");
  }

  @Test
  void aDetourThroughTheCpuSplitsAPartitionButABranchDoesNot() {
    String first = m.op("Relu", m.graph.input("x", 1, 4));
    String branch = m.op("Erf", first);
    String second = m.op("Tanh", first);
    assertThat(on(NNAPI, branch, second).partitions()).isEqualTo(1);
    assertThat(on(NNAPI, m.op("Add", branch, second)).partitions()).isEqualTo(2);
  }

  @Test
  void unsignedActivationsSuitNnapiAndNotXnnpack() {
    String y = quantizedConv(DataType.UINT8);
    assertThat(gaps(NNAPI, y)).isEmpty();
    assertThat(gaps(XNNPACK, y))
        .contains("Conv: needs int8 activations, or uint8 weights with one scale");
  }

  @Test
  void signedActivationsSuitXnnpackAndNotNnapi() {
    String y = quantizedConv(DataType.INT8);
    assertThat(gaps(XNNPACK, y))
        .as("the two ends")
        .containsExactly(
            "QuantizeLinear: operator not supported", "DequantizeLinear: operator not supported");
    assertThat(gaps(NNAPI, y)).contains("Conv: needs uint8 activations");
    assertThat(gaps(NEURAL_NETWORK, y)).contains("Conv: weights not constant");
  }

  private String quantizedConv(DataType activations) {
    String scale = m.graph.constant(Tensor.of(Shape.of(), 0.1f));
    String zero = m.graph.constant(Tensor.zeros(activations, Shape.of()));
    String x = m.op("QuantizeLinear", m.graph.input("x", 1, 2, 4, 4), scale, zero);
    String weights =
        m.graph.op(
            "DequantizeLinear",
            Map.of("axis", new Attribute.Int(0)),
            m.graph.constant(Tensor.zeros(DataType.INT8, Shape.of(2, 2, 1, 1))),
            m.weight(2));
    String y = m.op("Conv", m.op("DequantizeLinear", x, scale, zero), weights);
    return m.op("DequantizeLinear", m.op("QuantizeLinear", y, scale, zero), scale, zero);
  }
}
