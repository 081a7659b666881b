package io.lathe.internal.kernel.cpu;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.GateOperator;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Template;
import io.lathe.internal.kernel.workshop.Definitions;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.Device;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CustomOperatorsTest {
  private static final String BODY = "extern \"C\" void f(const Io io, int job) {}";

  private static Template template(String header, String body) {
    return Template.parse(
        "op.cpp", header.replace(";", "\n").replace("@", "// @") + "\n" + body, false);
  }

  /** Returns a model of one node {@code my.Op} and then those of {@code after}. */
  private static Model model(
      Map<String, TensorType> inputs, Map<String, Attribute> attributes, String... after) {
    GraphBuilder graph = new GraphBuilder(17);
    new TreeMap<>(inputs).forEach(graph::input);
    String value =
        graph.add(
            new Node(
                "mine",
                "my",
                "Op",
                List.copyOf(new TreeSet<>(inputs.keySet())),
                List.of("out"),
                attributes));
    for (String op : after) {
      value = graph.op(op, value);
    }
    OnnxModel built = graph.build(value);
    return Model.of(
        new OnnxModel(built.irVersion(), Map.of("", 17, "my", 1), built.graph(), built.rest()));
  }

  private static final Model OPEN =
      model(
          Map.of(
              "x",
              TensorType.of(
                  DataType.FLOAT32,
                  List.of(new Dim.Symbol("n"), new Dim.Fixed(3), new Dim.Fixed(8)))),
          Map.of(
              "pads",
              Attribute.ints(1, 5),
              "mode",
              new Attribute.Text("wide"),
              "scale",
              new Attribute.Int(3)));

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "@defines my.Op(x) | float32[n,3,8]",
        "@defines my::Op(x);@output int64 | int64[n,3,8]",
        "@defines my.Op(x);@output x[..., X_COLUMNS / 2, 2] | float32[n,3,4,2]",
        "@defines my.Op(x);@output x[...] | float32[n,3]",
        "@defines my.Op(x);@output bool[] | bool[]",
        "@defines my.Op(x);@attribute pads[1] as P;@output x[X_1 + P, X_0] | float32[8,n]",
        "@defines my.Op(x);@attribute mode[wide];@attribute k = 2;@output x[MODE_WIDE ? K : 9] | float32[2]",
        "@defines my.Op(x);@attribute scale = 1.0;@output x[floor(SCALE / 2 * 4)] | float32[6]",
        "@defines my.Op(x);@output x[X_0 * 2, X_RANK] | float32[?,3]"
      })
  void infersTheDeclaredTypeAlsoAfterWritingTheModel(
      String header, String type, @TempDir Path folder) {
    Definitions.of(OPEN, List.of(template(header, BODY))).model().write(folder.resolve("m.onnx"));
    assertThat(Model.read(folder.resolve("m.onnx")).signature().outputs().getFirst().type())
        .hasToString(type);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {
        "@defines Op(x) | op.cpp:1: a custom operator needs a domain",
        "@defines my.Op | op.cpp:1: expected DOMAIN.NAME(INPUT, ...)",
        "@defines my.Op(x, X) | the name X_RANK is taken",
        "@defines my.Op(store) | no input can be named",
        "@matches custom | there is no pattern 'custom'",
        "@matches softmax;@defines my.Op(x) | not both",
        "@matches softmax;@output x | op.cpp:2: @output needs a @defines",
        "@defines my.Op(x);@attribute rows | op.cpp:2: the name ROWS is taken",
        "@defines my.Op(x);@attribute a = 1.2.3 | is not a number",
        "@defines my.Op(x);@output y | 'y' is neither an input (x) nor a type",
        "@defines my.Op(x);@output x[OUT_0] | OUT_0 is not known here",
        "@defines my.Op(x, y) | op.cpp: Op 'mine' has 1 inputs, but its definition names 2",
        "@defines my.Op(x);@attribute alpha | has no attribute 'alpha'",
        "@defines my.Op(x);@attribute pads | does not give the number PADS",
        "@defines my.Other(x) | '// @defines my.Op(x0)'"
      })
  void namesTheFault(String header, String message) {
    assertThatThrownBy(() -> Definitions.of(OPEN, List.of(template(header, BODY))))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining(message);
  }

  @Test
  void templatesOfOneOperatorMustAgreeAndDecideTheDevice() {
    Template cpu = GateOperator.template("gate.cpp");
    Template gpu = GateOperator.template("gate.cu");
    assertThat(Definitions.of(GateOperator.model(), List.of(cpu, gpu)).device(Optional.empty()))
        .isEmpty();
    assertThat(Definitions.of(GateOperator.model(), List.of(cpu)).device(Optional.empty()))
        .contains(Device.CPU);
    assertThatThrownBy(
            () ->
                Definitions.of(GateOperator.model(), List.of(gpu)).device(Optional.of(Device.CPU)))
        .hasMessageContaining("do not define com.example.Gate for the CPU");
    Template other =
        Template.parse("other.cpp", cpu.text().replace("X_COLUMNS / 2", "X_COLUMNS"), false);
    assertThatThrownBy(() -> Definitions.of(GateOperator.model(), List.of(cpu, other)))
        .hasMessageContaining("gate.cpp and other.cpp both define");
  }

  @Test
  @Tag("gxx")
  void keepsIntegersExactThroughPointersAndScalars() {
    Template template =
        template(
            "@defines my.Op(ids, step);@pointer all = ids dense",
            "void f(const Io io, int job) { for (int i = 0; i < COLUMNS; i++) io.store(io.all[i] + io.step(0, 0), 0, i); }");
    Map<String, Tensor> inputs =
        Map.of(
            "ids", Tensor.ofLongs(Shape.of(2), 1L << 60, 5), "step", Tensor.ofLongs(Shape.of(), 1));
    Model model =
        model(
            Map.of("ids", inputs.get("ids").type(), "step", inputs.get("step").type()),
            Map.of(),
            "Neg");
    ModelCase marked =
        new ModelCase("ids", Definitions.of(model, List.of(template)).model().onnx(), inputs);
    assertThat(
            CpuFixtures.run(CpuFixtures.graft(marked, template), inputs)
                .values()
                .iterator()
                .next()
                .toLongs())
        .containsExactly(-(1L << 60) - 1, -6);
  }

  @Test
  @Tag("gxx")
  void servesMoreNewShapesAtOnceThanItKeeps(@TempDir Path folder) throws IOException {
    Compiler compiler = CpuFixtures.compiler();
    Template gate = GateOperator.template("gate.cpp");
    // A kernel for another operator, with as many inputs, must not be taken for this one.
    Template stranger =
        Template.parse(
            "a.cpp", gate.text().replace("Gate(", "Door(").replace("a * op", "op"), false);
    ModelCase marked =
        new ModelCase(
            "gate",
            Definitions.of(GateOperator.model(), List.of(gate)).model().onnx(),
            GateOperator.sample(4).inputs());
    Candidate built =
        new CpuProvider(() -> compiler)
            .build(CpuFixtures.request(marked, folder, Progress.NONE, stranger, gate));
    assertThat(built.placements().getFirst().nodes()).hasSize(2).startsWith("gate");
    assertThat(built.configuration()).containsEntry("trials", "3");
    try (Plan plan = built.plan()) {
      IntStream.of(4, 1, 2, 3, 5, 70, 1, 70)
          .parallel()
          .mapToObj(GateOperator::sample)
          .forEach(
              call ->
                  ModelCase.assertAgrees(
                      "gate", plan.run(call.inputs()).asMap(), call.expected(), Style.PLAIN));
    }
  }
}
