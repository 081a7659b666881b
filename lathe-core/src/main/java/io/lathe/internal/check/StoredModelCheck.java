package io.lathe.internal.check;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.node.MissingNode;
import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.monitor.TunedFor;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.routing.RoutingProvider.Member;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.Plan;
import io.lathe.plan.Precision;
import io.lathe.plan.Progress;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.IntStream;

/**
 * Checks a bundle that has no check of its own against the model that it stores, which the
 * reference runs here. Its report, if that is there, gives the shapes and the user's limits.
 */
final class StoredModelCheck {
  /** The size of an open axis after the first, where nothing says which to use. */
  private static final long SIZE = 32;

  private final BundleSnapshot snapshot;
  private final SavedPlans saved;
  private final Plan plan;
  private final TunedFor tunedFor;
  private final JsonNode report;

  StoredModelCheck(BundleSnapshot snapshot, SavedPlans saved, Plan plan) {
    this.snapshot = snapshot;
    this.saved = saved;
    this.plan = plan;
    this.tunedFor = TunedFor.read(snapshot.bundle(), _ -> {});
    this.report =
        tunedFor.cases().isEmpty()
            ? MissingNode.getInstance()
            : Json.read(snapshot.bundle().resolve("report.json"), JsonNode.class);
  }

  CheckVerdict run(Progress progress) throws IOException {
    List<Map<String, Shape>> calls = shapes();
    CheckVerdict verdict = CheckVerdict.empty(CheckVerdict.Basis.STORED_MODEL);
    List<Member> members = saved.all();
    for (int i = 0; i < members.size(); i++) {
      progress.step("Checking the plan against its model", i, members.size());
      Member member = members.get(i);
      List<Map<String, Shape>> own =
          calls.stream()
              .filter(call -> saved.serving(call).folder().equals(member.folder()))
              .toList();
      verdict = verdict.plus(run(member, own));
    }
    return verdict;
  }

  private CheckVerdict run(Member member, List<Map<String, Shape>> calls) {
    CheckVerdict verdict = CheckVerdict.empty(CheckVerdict.Basis.STORED_MODEL);
    Model model = SavedPlans.model(member).orElse(null);
    if (model == null || !names(model.signature()).equals(names(plan.signature()))) {
      return verdict.withGap("the plan of " + member.provider().name() + " stores no ONNX model");
    }
    if (calls.isEmpty()) {
      return verdict.withGap("no shapes are known for the plan of " + member.provider().name());
    }
    Precision precision = member.provider().precision();
    try (CheckMaker maker = new CheckMaker(model, tolerance(precision))) {
      if (!maker.hasReference()) {
        return verdict.withGap(
            "the model has custom operators, or lathe-ort is not on the class path to run it");
      }
      for (Map<String, Shape> shapes : calls) {
        CheckVerdict one = run(maker, member, shapes, false);
        verdict = verdict.plus(one.failure().isEmpty() ? one : run(maker, member, shapes, true));
      }
    }
    return verdict;
  }

  private CheckVerdict run(
      CheckMaker maker, Member member, Map<String, Shape> shapes, boolean measure) {
    Map<String, TensorType> types = new HashMap<>();
    shapes.forEach(
        (name, shape) ->
            plan.signature()
                .input(name)
                .ifPresent(port -> types.put(name, TensorType.of(port.type().dataType(), shape))));
    List<String> gaps = new ArrayList<>();
    List<SeededCheck.Call> call =
        maker.ofReference(types, member.provider().precision(), measure, gaps).stream()
            .map(made -> made.map(each -> withReported(each, member)))
            .toList();
    return new SeededCheck(call, gaps)
        .run(plan, saved, CheckVerdict.Basis.STORED_MODEL, Progress.NONE);
  }

  /** A plan that was verified just within its limit gets the room that its own check would give. */
  private Expectation withReported(Expectation expected, Member member) {
    double reported =
        report
            .path("candidates")
            .valueStream()
            .filter(row -> row.path("name").asText().equals(member.provider().name()))
            .flatMap(row -> row.path("parity").valueStream())
            .flatMap(check -> check.path("outputs").valueStream())
            .filter(output -> output.path("name").asText().equals(expected.name()))
            .mapToDouble(output -> output.path("relative_l2").asDouble())
            .max()
            .orElse(0);
    return expected.atLeast(Math.min(QuantizedTolerance.FACTOR * reported, QuantizedTolerance.CAP));
  }

  private Tolerance tolerance(Precision precision) {
    JsonNode policy = report.path("policy");
    Optional<Tolerance.Allclose> allclose =
        Optional.of(policy.path("allclose"))
            .filter(JsonNode::isObject)
            .map(
                each ->
                    new Tolerance.Allclose(
                        each.path("rtol").asDouble(), each.path("atol").asDouble()));
    // An FP8 plan stores the wide model, and was held to its limit on real inputs alone.
    OptionalDouble maxError =
        precision == Precision.FP8
            ? OptionalDouble.of(QuantizedTolerance.CAP)
            : number(policy.path("max_error"));
    return new Tolerance(
        number(policy.path("relative_l2")),
        allclose,
        policy.path("mismatch_share").asDouble(),
        List.of(),
        maxError);
  }

  private static OptionalDouble number(JsonNode node) {
    return node.isNumber() ? OptionalDouble.of(node.asDouble()) : OptionalDouble.empty();
  }

  private List<Map<String, Shape>> shapes() throws IOException {
    Set<Map<String, Shape>> all = new LinkedHashSet<>();
    tunedFor.cases().forEach(each -> all.add(each.shapes()));
    if (all.isEmpty()) {
      all.addAll(saved.provider().tunedShapes(snapshot.plan()));
    }
    if (all.isEmpty()) {
      Map<String, Shape> guess = new HashMap<>();
      plan.signature().inputs().stream()
          .filter(port -> !port.optional())
          .forEach(port -> guess.put(port.name(), guess(port.type().dims().orElse(List.of()))));
      all.add(guess);
    }
    return List.copyOf(all);
  }

  private static Shape guess(List<Dim> dims) {
    return Shape.of(
        IntStream.range(0, dims.size())
            .mapToLong(i -> dims.get(i) instanceof Dim.Fixed(long size) ? size : i == 0 ? 1 : SIZE)
            .toArray());
  }

  private static List<String> names(Signature signature) {
    return signature.outputs().stream().map(Port::name).toList();
  }
}
