package io.lathe.internal.kernel.workshop;

import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Outline;
import io.lathe.internal.kernel.lower.View;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;

/** Writes a task's formulas as people would, with a short name for each tensor that they read. */
final class FormulaNotation {
  private static final int LONGEST = 60;
  private static final int ATOM = 9;

  private record Infix(String symbol, int binding) {}

  private record Text(String text, int binding) {
    String atLeast(int needed) {
      return binding < needed ? "(" + text + ")" : text;
    }
  }

  private static final Map<String, Infix> INFIX =
      Map.ofEntries(
          Map.entry("mul", new Infix("*", 5)),
          Map.entry("div", new Infix("/", 5)),
          Map.entry("quotient", new Infix("/", 5)),
          Map.entry("remainder", new Infix("%", 5)),
          Map.entry("add", new Infix("+", 4)),
          Map.entry("sub", new Infix("-", 4)),
          Map.entry("less", new Infix("<", 3)),
          Map.entry("lessorequal", new Infix("<=", 3)),
          Map.entry("greater", new Infix(">", 3)),
          Map.entry("greaterorequal", new Infix(">=", 3)),
          Map.entry("equal", new Infix("==", 2)));

  private final Map<View, String> names = new LinkedHashMap<>();
  private int temporaries;

  /** Returns assignments, of which the last gives {@code target} the formula's value. */
  List<String> assign(String target, Formula formula) {
    List<Formula.Term> terms = formula.terms();
    List<Integer> uses =
        terms.stream()
            .flatMap(t -> t instanceof Formula.Apply a ? a.operands().stream() : Stream.empty())
            .toList();
    List<String> lines = new ArrayList<>();
    List<Text> texts = new ArrayList<>();
    for (Formula.Term term : terms) {
      Text text = text(term, terms, texts);
      int used = Collections.frequency(uses, texts.size());
      if (term instanceof Formula.Apply
          && (used > 1 || (used > 0 && text.text.length() > LONGEST))) {
        String name = "t" + ++temporaries;
        lines.add(name + " = " + text.text);
        text = new Text(name, ATOM);
      }
      texts.add(text);
    }
    lines.add(target + " = " + texts.getLast().text);
    return lines;
  }

  /** Returns a line for each tensor that has been named. */
  List<String> legend() {
    return names.entrySet().stream()
        .map(e -> e.getValue() + " is " + Outline.type(e.getKey()))
        .toList();
  }

  private Text text(Formula.Term term, List<Formula.Term> terms, List<Text> earlier) {
    return switch (term) {
      case Formula.Index _ -> new Text("position", ATOM);
      case Formula.Result _ -> new Text("result", ATOM);
      case Formula.Real(float value) ->
          new Text(Float.toString(value).replaceFirst("\\.0$", ""), ATOM);
      case Formula.Whole whole -> new Text(Long.toString(whole.value()), ATOM);
      case Formula.Load(View view) -> new Text(name(view), ATOM);
      case Formula.Lookup lookup ->
          new Text("%s[%s]".formatted(name(lookup.table()), name(lookup.indices())), ATOM);
      case Formula.Fetch fetch ->
          new Text(
              "%s[%s]".formatted(name(fetch.table()), earlier.get(fetch.distance()).text), ATOM);
      case Formula.Check check -> apply("checked", List.of(earlier.get(check.index())));
      case Formula.Apply apply ->
          apply(
              apply.function().equals("same")
                      && terms.get(apply.operands().getFirst()).type() != apply.type()
                  ? apply.type().dataType().toString()
                  : apply.function(),
              apply.operands().stream().map(earlier::get).toList());
    };
  }

  private static Text apply(String function, List<Text> operands) {
    Infix infix = INFIX.get(function);
    if (infix != null) {
      return new Text(
          "%s %s %s"
              .formatted(
                  operands.get(0).atLeast(infix.binding),
                  infix.symbol,
                  operands.get(1).atLeast(infix.binding + 1)),
          infix.binding);
    }
    return switch (function) {
      case "same" -> operands.getFirst();
      case "fma" -> apply("add", List.of(apply("mul", operands.subList(0, 2)), operands.get(2)));
      default ->
          new Text(
              function + "(" + String.join(", ", operands.stream().map(Text::text).toList()) + ")",
              ATOM);
    };
  }

  private String name(View view) {
    if (!names.containsKey(view)) {
      long alike = names.keySet().stream().filter(v -> v.isConstant() == view.isConstant()).count();
      names.put(view, (view.isConstant() ? "w" : "x") + (alike + 1));
    }
    return Objects.requireNonNull(names.get(view));
  }
}
