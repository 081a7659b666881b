package io.lathe.internal.kernel;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.decompose.DeviceGraphs;
import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.ops.FusedOps;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.seed.Fill;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The bodies of operators against the oracle's own kernels for them. */
class BodiesTest {
  private static final Rewriter REWRITER = new Rewriter(new OrtEvaluator());
  private static final List<ModelCase> CASES = BodyCases.all();

  /** Without fusion they are stored before they are scaled, and reach millions. */
  @Test
  void theSumsOfAQuantizedProductStayWideThoughItsOperandsAreHalves() {
    Schedule schedule = named("dynamic product").lower(Style.HALF);

    assertThat(schedule.steps().stream().map(Step::operation).filter(Contraction.class::isInstance))
        .singleElement()
        .extracting(op -> ((Contraction) op).storage(), op -> op.output().type())
        .containsExactly(ElementType.F16, ElementType.F32);
  }

  static List<ModelCase> cases() {
    return CASES;
  }

  private static ModelCase named(String name) {
    return CASES.stream().filter(each -> each.name().equals(name)).findFirst().orElseThrow();
  }

  private static OnnxModel specialize(ModelCase test) {
    return DeviceGraphs.specialize(REWRITER, test.model(), Schedule.shapes(test.inputs()), false);
  }

  private static void assertAgrees(OnnxModel fixed, ModelCase test) {
    Map<String, Tensor> actual = Reference.values(Transformers.expand(fixed), test.inputs());
    ModelCase.assertAgrees(test.name(), actual, test.expected(), Style.PLAIN);
  }

  @ParameterizedTest
  @MethodSource("cases")
  void aBodyLowersAndGivesTheOperatorsAnswer(ModelCase test) {
    OnnxModel fixed = specialize(test);

    assertThat(new Support(fixed).refusals()).isEmpty();
    assertAgrees(fixed, test);
  }

  /** The first axis of each input is opened, and the call has twice the sample's batch. */
  @ParameterizedTest
  @ValueSource(
      strings = {
        "group norm between reshapes",
        "einsum attention",
        "embedding norm",
        "projecting attention with flags",
        "multi-head attention with a cache",
        "attention with key counts 1",
        "group query token",
        "rotary of a part",
        "write to a cache",
        "dynamic product"
      })
  void aBodyServesOtherSizes(String name) {
    ModelCase test = named(name);
    Graph graph = test.model().graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    Map<String, Tensor> twice = new LinkedHashMap<>();
    test.inputs()
        .forEach(
            (input, value) -> {
              List<Dim> dims = new ArrayList<>(value.type().dims().orElseThrow());
              dims.set(0, new Dim.Symbol("batch"));
              types.put(input, TensorType.of(value.dataType(), dims));
              twice.put(input, doubled(value));
            });
    OnnxModel model = test.model().withGraph(graph.withTypes(types));

    OpenModel open =
        DeviceGraphs.generalize(REWRITER, model, List.of(Schedule.shapes(test.inputs())))
            .model()
            .orElseThrow();

    assertThat(new Support(open).refusals()).isEmpty();
    assertAgrees(open.fixed(Schedule.shapes(twice)), new ModelCase(name, model, twice));
  }

  private static Tensor doubled(Tensor value) {
    long[] dims = value.shape().toArray();
    dims[0] *= 2;
    Tensor twice = Tensor.zeros(value.dataType(), Shape.of(dims));
    twice.data().copyFrom(value.data());
    twice.data().asSlice(value.data().byteSize()).copyFrom(value.data());
    return twice;
  }

  @ParameterizedTest
  @CsvSource({
    "einsum attention, Attention",
    "attention with a cache and a hidden row, Attention",
    "attention with key counts 1, Attention",
    "projecting attention with flags, Attention",
    "multi-head attention with a cache, Attention",
    "group query token, Attention",
    "embedding norm, LayerNorm"
  })
  void theRecognizersFindWhatIsInside(String name, String fused) {
    assertThat(specialize(named(name)).graph().nodes())
        .anyMatch(node -> node.domain().equals(Transformers.DOMAIN) && node.op().equals(fused));
  }

  @Test
  void aGroupNormWritesItsImageOnceAndInHalfPrecision() {
    List<View> images =
        named("group norm between reshapes").lower(Style.FUSED).steps().stream()
            .map(step -> step.operation().output())
            .filter(output -> output.shape().size() == 2 * 16 * 5 * 7)
            .toList();

    assertThat(images).map(View::type).containsExactly(ElementType.F16, ElementType.F16);
  }

  @ParameterizedTest
  @CsvSource({
    "write to a cache, in2, 5",
    "write to a cache, in2, -1",
    "rotary of a part, in1, -1",
    "group query token, in3, 6"
  })
  void aPositionThatTheOperatorRefusesIsAnError(String name, String input, long position) {
    ModelCase test = named(name);
    Map<String, Tensor> inputs = new LinkedHashMap<>(test.inputs());
    inputs.computeIfPresent(
        input, (_, old) -> Fill.integers(old.dataType(), old.shape(), _ -> position));

    for (OnnxModel model : List.of(test.model(), Transformers.expand(specialize(test)))) {
      assertThatThrownBy(() -> Reference.values(model, inputs))
          .isInstanceOf(BadInputException.class);
    }
  }

  @Test
  void aNodeWhoseOperandsDoNotFitStaysAsItIs() {
    Net n = new Net(1, 14);
    String y = n.inDomain(FusedOps.MICROSOFT, "FusedMatMul", "", n.input(2, 3), n.input(4, 5));

    assertThat(specialize(n.build("unfit", y)).graph().nodes())
        .map(Node::op)
        .containsExactly("FusedMatMul");
  }
}
