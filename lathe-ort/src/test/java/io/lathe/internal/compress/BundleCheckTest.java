package io.lathe.internal.compress;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.lathe.bundle.Bundle;
import io.lathe.error.UnavailableException;
import io.lathe.internal.bundle.BundleWriter;
import io.lathe.internal.check.BundleOpener;
import io.lathe.internal.check.CheckMaker;
import io.lathe.internal.check.CheckVerdict;
import io.lathe.internal.check.SeededCheck;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.ort.DefaultProvider;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.plan.BuildInputs;
import io.lathe.internal.routing.Routes;
import io.lathe.internal.routing.RoutingCandidate;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.testing.Bundles;
import io.lathe.model.Model;
import io.lathe.plan.Candidate;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.BiFunction;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A plan that is wrong on another machine is played by one that was saved from another model. */
class BundleCheckTest {
  private static final Map<String, TensorType> SMALL = rows(4);
  private static final Map<String, TensorType> LARGE = rows(4096);

  @TempDir Path bundle;

  @ParameterizedTest
  @ValueSource(strings = {"cpu", "instruction sets", "lathe", "onnxruntime"})
  void aWrongPlanIsRefusedOnceTheEnvironmentDiffers(String fact) throws IOException {
    save(check(scaled(1), Precision.FP32, SMALL), scaled(1.01f));
    Bundle.open(bundle).close();
    assertThat(verify().passed()).isFalse();

    Bundles.fromElsewhere(bundle, fact);
    assertThatThrownBy(() -> Bundle.open(bundle))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll(
            "fails its check here", fact + " was another", "on x[4,64]", "relative L2 error");
  }

  @Test
  void aRightPlanOpensElsewhereAndThatIsLogged() throws IOException {
    save(check(scaled(1), Precision.FP32, SMALL, LARGE), scaled(1.00001f));
    assertThat(Files.size(Bundles.plan(bundle).resolve("lathe-check.json"))).isLessThan(8 << 10);
    Bundles.fromElsewhere(bundle, "cpu");
    List<String> logged = new ArrayList<>();
    Handler handler =
        new Handler() {
          @Override
          public void publish(LogRecord entry) {
            logged.add(entry.getMessage());
          }

          @Override
          public void flush() {}

          @Override
          public void close() {}
        };
    Logger log = Logger.getLogger("io.lathe");
    log.addHandler(handler);
    try {
      Bundle.open(bundle).close();
    } finally {
      log.removeHandler(handler);
    }
    assertThat(logged).anyMatch(notice -> notice.contains("passes its check here (cpu was"));
  }

  @Test
  void eachMemberOfARoutingPlanIsChecked() throws IOException {
    SequencedMap<String, Candidate> members = new LinkedHashMap<>();
    members.put("ort-default", candidate(scaled(1)));
    members.put("ort-tuned", candidate(scaled(2)));
    Map<Map<String, Shape>, Integer> table =
        Map.of(Map.of("x", Shape.of(4, 64)), 0, Map.of("x", Shape.of(4096, 64)), 1);
    Candidate routing = new RoutingCandidate(members, new Routes(table, 0));
    routing.plan().close();
    SeededCheck check = check(scaled(1), Precision.FP32, SMALL, LARGE);
    BundleWriter.write(bundle, "routing", scaled(1).signature(), check.addTo(routing), Map.of());
    Bundle.open(bundle).close();

    Bundles.fromElsewhere(bundle, "onnxruntime");
    assertThatThrownBy(() -> Bundle.open(bundle)).hasMessageContaining("on x[4096,64]");

    // Without a check or a report, the routes give the shapes, and each member its own model.
    BundleWriter.write(bundle, "routing", scaled(1).signature(), routing, Map.of());
    assertThat(verify().outputs())
        .extracting(CheckVerdict.Output::inputs)
        .containsExactly("x[4,64]", "x[4096,64]");
  }

  @Test
  void aLossyPlanIsHeldToItsOwnAnswers() {
    // It is 40% off the model on seeded values, as outside its calibration it may be.
    SeededCheck check = check(scaled(1), scaled(1.4f), Precision.INT8, SMALL);
    save(check, scaled(1.45f));
    assertThat(verify().passed()).isTrue();
    save(check, scaled(1));
    assertThat(verify().passed()).isFalse();

    SeededCheck close = check(scaled(1), scaled(1.02f), Precision.INT8, SMALL);
    save(close, scaled(1.1f));
    assertThat(verify().passed()).isFalse();
  }

  @Test
  void aQuantizedModelMayRoundOtherwiseButNotBeWrong() {
    SeededCheck check = check(quantized(1), Precision.FP32, rows(2048));
    save(check, quantized(1.000004f));
    CheckVerdict.Output rounded = verify().outputs().getFirst();
    assertThat(rounded.failure()).isNull();
    assertThat(rounded.error()).isGreaterThan(1e-4);
    save(check, quantized(1.1f));
    assertThat(verify().passed()).isFalse();
  }

  @ParameterizedTest
  @ValueSource(strings = {"Log", "Asin", "Acosh"})
  void valuesAreFoundThatTheModelTakes(String op) {
    BiFunction<GraphBuilder, String, String> narrow = (graph, x) -> graph.op(op, x);
    SeededCheck check = check(model(narrow), Precision.FP32, SMALL);
    save(check, model(narrow));
    assertThat(verify().passed()).isTrue();
    // It differs only where the other is finite, and so could not fail on NaN alone.
    save(check, model((graph, x) -> graph.op("Neg", graph.op(op, x))));
    assertThat(verify().failure()).get().asString().contains("relative L2 error of 2.00");
  }

  @Test
  void anOutputThatRoundingDecidesIsLeftOutAndNamed() throws IOException {
    Model chaotic = model((graph, x) -> graph.op("Sin", times(graph, x, 1e7f)));
    save(check(chaotic, Precision.FP32, SMALL), chaotic);
    Bundles.fromElsewhere(bundle, "cpu");
    Bundle.open(bundle).close();
    assertThat(verify().passed()).isFalse();
    assertThat(verify().gaps()).singleElement().asString().contains("rounding alone changes");
  }

  @Test
  void anInputThatDecidesAShapeGetsValuesToo() {
    SeededNetworks net = new SeededNetworks(17);
    TensorType sizes = TensorType.of(DataType.INT64, Shape.of(2));
    String x = net.graph.input("x", 4, 64);
    Model model = Model.of(net.finish(net.graph.op("Reshape", x, net.graph.input("to", sizes))));
    save(check(model, Precision.FP32, Map.of("x", SMALL.get("x"), "to", sizes)), model);
    assertThat(verify().passed()).isTrue();
  }

  @Test
  void aReleasedBundleIsCheckedAgainstItsModel() throws IOException {
    save(check(scaled(1), Precision.FP32, SMALL), scaled(3));
    Bundles.asReleased(bundle);
    Bundle.open(bundle).close();
    assertThat(verify().basis()).isEqualTo(CheckVerdict.Basis.STORED_MODEL);
    assertThat(verify().passed()).isTrue();

    // A session for one shape, which disagrees with the model beside it.
    SeededNetworks net = new SeededNetworks(17);
    Path plan = Bundles.plan(bundle);
    named(net, times(net.graph, net.graph.input("x", 7, 64), 3.1f))
        .write(plan.resolve("fixed-0.onnx"));
    String index = Files.readString(plan.resolve("plan.json"));
    String settings = index.replaceFirst("(?s).*(\"settings\" : \\{.*?}).*", "$1");
    Files.writeString(
        plan.resolve("plan.json"), index.replace("[ ]", "[{" + settings + ", \"borrowed\": []}]"));
    Bundles.relist(bundle, "plan.json");
    assertThatThrownBy(() -> Bundle.open(bundle))
        .isInstanceOf(UnavailableException.class)
        .hasMessageContainingAll("an earlier Lathe made it", "on x[7,64]");
  }

  private CheckVerdict verify() {
    return BundleOpener.verify(bundle, OpenOptions.defaults()).verdict();
  }

  private void save(SeededCheck check, Model model) {
    Candidate built = candidate(model);
    built.plan().close();
    BundleWriter.write(bundle, "ort-default", model.signature(), check.addTo(built), Map.of());
  }

  @SafeVarargs
  private static SeededCheck check(
      Model model, Precision precision, Map<String, TensorType>... calls) {
    return check(model, model, precision, calls);
  }

  @SafeVarargs
  private static SeededCheck check(
      Model model, Model planned, Precision precision, Map<String, TensorType>... calls) {
    Map<Map<String, TensorType>, Precision> all = new LinkedHashMap<>();
    for (Map<String, TensorType> call : calls) {
      all.put(call, precision);
    }
    try (Plan plan = candidate(planned).plan();
        CheckMaker maker = new CheckMaker(model, Tolerance.DEFAULT)) {
      return maker.of(plan, all);
    }
  }

  private static Candidate candidate(Model model) {
    Profile none = new Profile("none", List.of());
    return new DefaultProvider()
        .build(new BuildInputs(model, model, List.of(), none, Duration.ZERO, Progress.NONE));
  }

  private static Map<String, TensorType> rows(long count) {
    return Map.of("x", TensorType.of(DataType.FLOAT32, Shape.of(count, 64)));
  }

  private static Model scaled(float factor) {
    return model((graph, x) -> times(graph, x, factor));
  }

  private static Model quantized(float factor) {
    return model(
        (graph, x) -> {
          String step = graph.constant(Tensor.of(Shape.of(), 0.05f));
          String zero = graph.constant(Fill.integers(DataType.UINT8, Shape.of(), _ -> 128));
          String value = times(graph, x, factor);
          for (int layer = 0; layer < 4; layer++) {
            String rounded = graph.op("QuantizeLinear", value, step, zero);
            String weights = graph.constant(new SeededNetworks(17).noise(0.12, 64, 64));
            value = graph.op("MatMul", graph.op("DequantizeLinear", rounded, step, zero), weights);
          }
          return value;
        });
  }

  private static String times(GraphBuilder graph, String x, float factor) {
    return graph.op("Mul", x, graph.constant(Tensor.of(Shape.of(), factor)));
  }

  /** Makes a model from x[n,64] to y. */
  private static Model model(BiFunction<GraphBuilder, String, String> body) {
    SeededNetworks net = new SeededNetworks(17);
    List<Dim> dims = List.of(new Dim.Symbol("n"), new Dim.Fixed(64));
    return named(
        net, body.apply(net.graph, net.graph.input("x", TensorType.of(DataType.FLOAT32, dims))));
  }

  private static Model named(SeededNetworks net, String result) {
    net.graph.add(new Node("y", "", "Identity", List.of(result), List.of("y"), Map.of()));
    return Model.of(net.finish("y"));
  }
}
