package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Custom;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.MergeRole;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Scatter;
import io.lathe.internal.kernel.lower.Target;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.tune.Choice;
import io.lathe.internal.size.Size;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/** The variants of one template, be it ours or a user's. */
public record TemplateFamily(Template template, LaunchList.Copier copier) implements Family {
  @Override
  public String name() {
    return template.name();
  }

  /** An open size counts as the least that it is known to be a multiple of. */
  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return variants(operation, target, Size::knownFactor);
  }

  /** Orders them by the header's estimate, and otherwise as the knobs' values are listed. */
  @Override
  public List<Variant> variants(Operation operation, Target target, ToLongFunction<Size> typical) {
    return template
        .header()
        .matches(operation, target)
        .flatMap(match -> variants(match, typical))
        .toList();
  }

  private Stream<Variant> variants(Match match, ToLongFunction<Size> typical) {
    String[] label = template.label().split("[{}]", -1);
    String revision = template.revision();
    return Space.points(template, match, typical).stream()
        .sorted(Comparator.comparingDouble(Space.Point::estimate))
        .map(
            point -> {
              StringBuilder id = new StringBuilder();
              for (int i = 0; i < label.length; i++) {
                id.append(i % 2 == 0 ? label[i] : Long.toString(point.value(label[i])));
              }
              return new Variant(
                  id.toString(),
                  () -> launches(match, point),
                  () -> choice(id.toString(), revision, match, point));
            });
  }

  private Choice choice(String id, String revision, Match match, Space.Point point) {
    SequencedMap<String, Double> knobs = new LinkedHashMap<>();
    template.header().knobs().forEach(k -> knobs.put(k.name(), (double) point.value(k.name())));
    SequencedMap<String, Double> derived = new LinkedHashMap<>();
    point.constants().forEach((name, value) -> derived.put(name, value.doubleValue()));
    derived.keySet().removeIf(name -> knobs.containsKey(name) || match.facts().containsKey(name));
    derived.put("@grid", (double) point.grid().blocks().count());
    derived.put("@threads", (double) point.grid().threads().count());
    derived.put("@shared", (double) point.grid().sharedBytes());
    return new Choice(id, name(), revision, knobs, derived, point.estimate());
  }

  private List<Launch> launches(Match match, Space.Point point) {
    LaunchList recipe = new LaunchList(copier);
    KernelBuilder kernel = new KernelBuilder(template).type("Storage", match.storage());
    point.constants().forEach(kernel::constant);
    point.sizes().forEach(kernel::size);
    template.header().pointers().forEach(new Pointers(match, point, recipe, kernel)::add);
    View output = match.output();
    // In FP16 between two kernels, and on its way into a sum of products, an infinity tells enough.
    boolean leavesHalf = !output.type().isHalf() || output.isEdge();
    boolean moves =
        match.pattern().equals(Elementwise.PATTERN)
            || match.pattern().equals(Elementwise.TRANSPOSE);
    boolean toNan = moves ? leavesHalf : !match.pattern().equals(Contraction.PATTERN);
    match
        .operands()
        .forEach((name, operand) -> kernel.source(name, stored(match, name, operand), toNan));
    for (MergeRole role : template.header().merges()) {
      Formula epilogue = match.merged().epilogues().getOrDefault(role, Formula.RESULT);
      kernel.transform(role.label() + "_epilogue", epilogue, leavesHalf && !role.comesFirst());
    }
    kernel.keep(match.merged().kept());
    Match.Operand value = match.operands().get("value");
    boolean custom = match.pattern().equals(Custom.PATTERN);
    boolean plain = match.epilogue().isResult();
    ElementType result =
        custom && plain
            ? match.output().type().computed()
            : custom || value == null ? ElementType.F32 : value.value().type();
    // Whoever defines an operator need not know what Lathe has fused after it.
    boolean finishes = custom && !plain && !template.words().contains(".epilogue");
    boolean checked =
        match.epilogue().checks().coversAny()
            || match.merged().epilogues().values().stream().anyMatch(e -> e.checks().coversAny())
            || (value != null && value.value().checks().coversAny());
    boolean ranks = !moves && value != null && !output.type().isFloat();
    if (checked && (ranks || (!template.own() && match.pattern().hidesOverflow()))) {
      match.operands().values().forEach(operand -> recipe.scan(operand.value()));
    }
    if (match.pattern().equals(Scatter.PATTERN)) {
      recipe.add(copier.copy(match.operand("initial").value(), output));
      kernel.pointer("output", output);
    }
    if (template.own()) {
      // A user's template may have such a name of its own.
      kernel.constant("OUTPUT_BYTES", output.type().bytes());
    }
    boolean combined =
        match.merged().roles().stream()
            .anyMatch(role -> role == MergeRole.POOL || role == MergeRole.POST_NORM);
    return recipe
        .add(
            kernel
                .type("Value", result)
                .constant("MAY_OVERFLOW", mayOverflow(match.epilogue()) ? 1 : 0)
                .constant("LEAVES_HALF", checked && leavesHalf ? 1 : 0)
                .transform("epilogue", match.epilogue(), leavesHalf || combined)
                .store(output, result, finishes, checked)
                .build(point.blocks(), point.grid(), point.conditions()))
        .launches();
  }

  private static boolean mayOverflow(Formula epilogue) {
    return epilogue.checks().overflowing().contains(epilogue.terms().indexOf(new Formula.Result()));
  }

  /** A constant filter is kept in the order and type in which its hook gives it. */
  private static Formula stored(Match match, String name, Match.Operand operand) {
    return operand
        .value()
        .asView()
        .filter(view -> name.equals("filter") && view.isConstant() && view.isFixed())
        .map(view -> Formula.of(view.repacked(match.storage())))
        .orElse(operand.value());
  }
}
