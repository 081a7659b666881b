package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Role;
import io.lathe.internal.kernel.tune.Choice;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.SequencedMap;
import java.util.stream.Stream;

/** The variants of one template, be it ours or a user's. */
public record TemplateFamily(Template template, Recipe.Copier copier) implements Family {
  @Override
  public String name() {
    return template.name();
  }

  /** Orders them by the header's estimate, and otherwise as the knobs' values are listed. */
  @Override
  public List<Variant> variants(Operation operation, Target target) {
    return template.header().matches(operation, target).flatMap(this::variants).toList();
  }

  private Stream<Variant> variants(Match match) {
    String[] label = template.label().split("[{}]", -1);
    String revision = template.revision();
    return Space.points(template, match).stream()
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
    Recipe recipe = new Recipe(copier);
    KernelBuilder kernel = new KernelBuilder(template).type("Storage", match.storage());
    point.constants().forEach(kernel::constant);
    template.header().pointers().forEach(new Pointers(match, point, recipe, kernel)::add);
    match.operands().forEach((name, operand) -> kernel.source(name, stored(match, name, operand)));
    for (Role role : template.header().merges()) {
      Formula epilogue = match.merged().epilogues().getOrDefault(role, Formula.RESULT);
      kernel.transform(role.label() + "_epilogue", epilogue);
    }
    kernel.keep(match.merged().kept());
    Match.Operand value = match.operands().get("value");
    boolean custom = match.pattern() == OperatorPattern.CUSTOM;
    boolean plain = match.epilogue().equals(Formula.RESULT);
    ElementType result =
        custom && plain
            ? match.output().type().computed()
            : custom || value == null ? ElementType.F32 : value.value().type();
    // Whoever defines an operator need not know what Lathe has fused after it.
    boolean finishes = custom && !plain && !template.words().contains(".epilogue");
    return recipe
        .add(
            kernel
                .type("Value", result)
                .transform("epilogue", match.epilogue())
                .store(match.output(), result, finishes)
                .build(point.grid()))
        .launches();
  }

  /** A constant filter is kept in the order and type in which its hook gives it. */
  private static Formula stored(Match match, String name, Match.Operand operand) {
    return operand
        .value()
        .asView()
        .filter(view -> name.equals("filter") && view.isConstant())
        .map(view -> Formula.of(view.repacked(match.storage())))
        .orElse(operand.value());
  }
}
