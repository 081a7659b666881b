package io.lathe.internal.workload;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.verify.Oracle;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class FittedSizesTest {
  private final GraphBuilder graph = new GraphBuilder(17);
  private final List<String> said = new ArrayList<>();

  private String input(String name, Dim... dims) {
    return graph.input(name, TensorType.of(DataType.FLOAT32, List.of(dims)));
  }

  private String zeros(long... dims) {
    return graph.constant(Tensor.zeros(DataType.FLOAT32, Shape.of(dims)));
  }

  private String longs(long... values) {
    return graph.constant(Tensor.ofLongs(Shape.of(values.length), values));
  }

  private Map<String, Tensor> sample(String output) {
    Model model = Model.of(ShapeInference.infer(graph.build(output)));
    Case made = Case.resolve(new CaseSpec("c", 1, Map.of(), Map.of()), model, said::add);
    assertThat(Oracle.answer(model, List.of(made))).hasSize(1);
    return made.sample();
  }

  @Test
  void audioThatIsTooShortForItsWindowsBecomesASecond() {
    String audio = input("audio", new Dim.Symbol("batch"), new Dim.Symbol("sequence"));
    Map<String, Attribute> strided = Map.of("strides", Attribute.ints(20));
    String frames =
        graph.op("Conv", strided, graph.op("Unsqueeze", audio, longs(1)), zeros(2, 1, 40));

    assertThat(sample(graph.op("Conv", frames, zeros(2, 2, 9))))
        .hasToString("{audio=float32[1,16000]}");
    assertThat(said.getFirst()).startsWith("assumed 1 for batch, 16000 for sequence");
  }

  @Test
  void featuresFollowTheWeightsAndFramesATableOfPositions() {
    String x =
        input("x", new Dim.Symbol("batch"), new Dim.Symbol("features"), new Dim.Symbol("sequence"));
    Map<String, Attribute> halving =
        Map.of("strides", Attribute.ints(2), "pads", Attribute.ints(1, 1));

    assertThat(
            sample(graph.op("Add", graph.op("Conv", halving, x, zeros(4, 80, 3)), zeros(4, 1500))))
        .hasToString("{x=float32[1,80,3000]}");
  }

  @Test
  void aBranchIsTriedOnTheSettingThatItAsksFor() {
    String audio = input("audio", new Dim.Unknown(), new Dim.Unknown());
    String state = input("state", new Dim.Fixed(2), new Dim.Unknown(), new Dim.Fixed(256));
    String rate = graph.input("rate", TensorType.of(DataType.INT64, Shape.of()));
    String asked = graph.op("Equal", rate, graph.constant(Tensor.ofLongs(Shape.of(), 16_000)));
    Map<String, Attribute> branches =
        Map.of("then_branch", branch("Add", audio, state), "else_branch", branch("Neg", state));

    Map<String, Tensor> sample = sample(graph.op("If", branches, asked));

    assertThat(sample).hasToString("{audio=float32[1,256], state=float32[2,1,256], rate=int64[]}");
    assertThat(Objects.requireNonNull(sample.get("rate")).getLong(0)).isEqualTo(16_000);
  }

  private static Attribute branch(String op, String... operands) {
    Node node = new Node(op, "", op, List.of(operands), List.of(op), Map.of());
    Map<String, TensorType> types = Map.of(op, new TensorType(DataType.FLOAT32, Optional.empty()));
    return new Attribute.Subgraph(
        new Graph(op, List.of(), List.of(op), List.of(node), Map.of(), types, Map.of()));
  }
}
