package io.lathe.internal.workload;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.noise.FreshSeeds;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.routing.Routes;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Supplier;

/**
 * One kind of call, with inputs of Lathe's own that no provider ever sees except as copies.
 *
 * @param generated whether Lathe made the sample up
 * @param variants ways to make a second input of the same shapes, from the boldest to the safest
 * @param expected the user's outputs for the sample; empty unless they are the reference
 * @param ranged the other calls of a case that has ranges, of which the sample is a typical one
 */
public record Case(
    String name,
    double weight,
    boolean generated,
    Map<String, Tensor> sample,
    List<Supplier<Map<String, Tensor>>> variants,
    Map<String, Tensor> expected,
    Optional<RangedCalls> ranged) {
  public Case(
      String name,
      double weight,
      boolean generated,
      Map<String, Tensor> sample,
      List<Supplier<Map<String, Tensor>>> variants,
      Map<String, Tensor> expected) {
    this(name, weight, generated, sample, variants, expected, Optional.empty());
  }

  /** Makes a case concrete for a model, and tells {@code assumptions} what it had to choose. */
  public static Case resolve(CaseSpec spec, Model model, Consumer<String> assumptions) {
    Graph graph = model.onnx().graph();
    Map<String, InputRole> roles = Roles.of(graph);
    Path file = spec.file();
    if (file != null) {
      try (Tensors read =
          TensorFiles.readInputs(file, FreshSeeds.signature(model.signature()), assumptions)) {
        return given(spec, read.asMap(), model, roles, assumptions);
      }
    }
    if (!spec.tensors().isEmpty()) {
      return given(spec, spec.tensors(), model, roles, assumptions);
    }
    Signature signature = Elements.spelledOut(model, spec.shapes().keySet(), assumptions);
    long longest = Sequences.longest(graph);
    SizeDistribution sizes = spec.sizes();
    if (sizes != null) {
      return seeded(spec, sizes, new SeededCalls(signature, longest, roles), assumptions);
    }
    Map<String, Shape> shapes =
        FittedSizes.choose(model, signature, spec.shapes(), longest, assumptions);
    SeededInputs seeded = new SeededInputs(signature, shapes, roles);
    Map<String, Tensor> sample = seeded.first();
    seeded.describe().forEach(assumptions);
    return generated(spec, sample, seeded, roles, Optional.empty());
  }

  private static Case seeded(
      CaseSpec spec, SizeDistribution sizes, SeededCalls maker, Consumer<String> assumptions) {
    RangedCalls calls = new RangedCalls(maker.signature(), sizes, maker, maker.roles());
    Map<String, Tensor> sample = calls.typical();
    SeededInputs seeded =
        new SeededInputs(maker.signature(), Routes.signature(sample), maker.roles());
    seeded.describe(calls).forEach(assumptions);
    if (sizes.hasFill() && sample.keySet().stream().noneMatch(calls::isRagged)) {
      assumptions.accept("the fill is not used: no input is a mask of rows and positions");
    }
    return generated(
        spec, sample, seeded, maker.roles(), Optional.of(calls).filter(_ -> sizes.varies()));
  }

  private static Case generated(
      CaseSpec spec,
      Map<String, Tensor> sample,
      SeededInputs seeded,
      Map<String, InputRole> roles,
      Optional<RangedCalls> ranged) {
    return new Case(
        spec.name(),
        spec.weight(),
        true,
        sample,
        List.of(seeded::second, () -> Variants.gentle(sample, roles)),
        Map.of(),
        ranged);
  }

  private static Case given(
      CaseSpec spec,
      Map<String, Tensor> tensors,
      Model model,
      Map<String, InputRole> roles,
      Consumer<String> assumptions) {
    Signature signature = model.signature();
    Map<String, Tensor> seeded = SeededNoise.complete(tensors, signature, 1);
    signature.check(seeded);
    Map<String, Tensor> real = copy(seeded);
    Optional<RangedCalls> ranged =
        Optional.ofNullable(spec.sizes())
            .map(
                sizes ->
                    new RangedCalls(
                        signature, sizes, new ResizedCalls(signature, real, roles), roles));
    Map<String, Tensor> sample = ranged.map(RangedCalls::typical).orElse(real);
    return new Case(
        spec.name(),
        spec.weight(),
        false,
        sample,
        List.of(() -> Variants.bold(sample, roles), () -> Variants.gentle(sample, roles)),
        spec.outputs().resolve(model, assumptions),
        ranged);
  }

  /** Returns calls that are spread over the ranges of some cases, in ascending order of size. */
  public static List<Map<String, Tensor>> spread(List<Case> cases) {
    Set<Map<String, Shape>> seen = new HashSet<>();
    return cases.stream()
        .flatMap(each -> each.ranged().stream())
        .flatMap(calls -> calls.spread().stream())
        .filter(call -> seen.add(Routes.signature(call)))
        .sorted(
            Comparator.comparingLong(
                call -> call.values().stream().mapToLong(t -> t.shape().size()).sum()))
        .toList();
  }

  public Case withExpected(Map<String, Tensor> outputs) {
    return new Case(name, weight, generated, sample, variants, outputs, ranged);
  }

  /** Returns copies that own their memory, in the same order. */
  public static Map<String, Tensor> copy(Map<String, Tensor> tensors) {
    Map<String, Tensor> copies = new LinkedHashMap<>();
    tensors.forEach((name, tensor) -> copies.put(name, tensor.copy()));
    return copies;
  }
}
