package io.lathe.internal.kernel.workshop;

import static java.util.stream.Collectors.joining;

import io.lathe.internal.expression.Expression;
import io.lathe.internal.kernel.lower.Match;
import io.lathe.internal.kernel.lower.Outline;
import io.lathe.internal.kernel.workshop.PatternComputation.Loop;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * A task's computation as plain loops over its real sizes. The branches that it never takes and the
 * axes of size 1 are left out.
 */
public final class LoopNest {
  /** A condition on constants alone, with its statement or the opening of its block. */
  private static final Pattern BRANCH = Pattern.compile("( *)if \\(([^a-z]+?)\\) (.*)");

  private static final Pattern CONSTANT = Pattern.compile("\\b[A-Z][A-Z_]*\\b");
  private static final Pattern IDLE_TERM = Pattern.compile(" (\\* 1|- 0)(?![\\d.])");
  private static final String INDENT = "  ";

  private final Match match;
  private final PatternComputation computation;
  private final Map<String, Number> constants;

  private LoopNest(Match match) {
    this.match = match;
    this.computation = PatternComputation.of(match.pattern());
    this.constants = new HashMap<>(match.facts());
    for (String let : computation.lets()) {
      String[] sides = let.split(" = ", 2);
      constants.put(sides[0], (long) evaluate(sides[1]));
    }
  }

  /** Takes a match of any pattern but {@code custom}, whose computation only its author knows. */
  public static String of(Match match) {
    LoopNest nest = new LoopNest(match);
    return String.join("\n", nest.operands()) + "\n\n" + String.join("\n", nest.loops()) + "\n";
  }

  private double evaluate(String expression) {
    return Expression.parseList(expression)
        .getFirst()
        .compile(
            name -> {
              Number value = constants.getOrDefault(name, Double.NaN);
              return new Expression.Compiled(_ -> value.doubleValue(), value instanceof Float);
            })
        .evaluate(new double[0]);
  }

  private boolean isUnit(String size) {
    return evaluate(size) == 1;
  }

  /** Returns comments that say what each array holds, with the fused operators as formulas. */
  private List<String> operands() {
    FormulaNotation notation = new FormulaNotation();
    List<String> lines = new ArrayList<>();
    match
        .operands()
        .forEach(
            (name, operand) -> {
              String array = sized(element(name, computation.axes(name)));
              operand
                  .value()
                  .asView()
                  .ifPresentOrElse(
                      view -> lines.add(array + " is " + Outline.type(view)),
                      () -> formula(lines, array, notation.assign(name, operand.value())));
            });
    if (hasEpilogue()) {
      formula(lines, "epilogue(result)", notation.assign("epilogue", match.epilogue()));
    }
    lines.addAll(notation.legend());
    lines.add("output is " + Outline.type(match.output()));
    return lines.stream().map(line -> "// " + line).toList();
  }

  private static void formula(List<String> lines, String subject, List<String> assignments) {
    lines.add(subject + " is, element by element:");
    assignments.forEach(line -> lines.add(INDENT + INDENT + line));
  }

  private boolean hasEpilogue() {
    return !match.epilogue().isResult();
  }

  private List<String> loops() {
    List<Loop> loops =
        computation.loops().stream()
            .filter(loop -> !isUnit(loop.size()) || !computation.rowLoops().contains(loop))
            .toList();
    List<String> lines = new ArrayList<>();
    for (Loop loop : loops) {
      String index = loop.index();
      lines.add(
          INDENT.repeat(lines.size())
              + "for (int %s = 0; %s < %s; %s++) {".formatted(index, index, loop.size(), index));
    }
    String margin = INDENT.repeat(loops.size());
    for (String line : taken(computation.serialBody())) {
      lines.add(margin + stored(computation.mapElements(line, this::element), loops));
    }
    for (int depth = loops.size() - 1; depth >= 0; depth--) {
      lines.add(INDENT.repeat(depth) + "}");
    }
    return lines.stream().map(line -> simplified(line, loops)).toList();
  }

  /** Returns the lines that remain once the constants have decided their branches. */
  private List<String> taken(List<String> body) {
    List<String> lines = new ArrayList<>();
    for (int i = 0; i < body.size(); i++) {
      Matcher branch = BRANCH.matcher(body.get(i));
      if (!branch.matches()) {
        lines.add(body.get(i));
        continue;
      }
      String margin = branch.group(1);
      boolean holds = evaluate(branch.group(2)) != 0;
      if (branch.group(3).equals("{")) {
        List<String> rest = body.subList(i + 1, body.size());
        int end = rest.indexOf(margin + "}");
        int otherwise = rest.subList(0, end).indexOf(margin + "} else {");
        int middle = otherwise < 0 ? end : otherwise;
        taken(holds ? rest.subList(0, middle) : rest.subList(Math.min(middle + 1, end), end))
            .forEach(line -> lines.add(line.substring(INDENT.length())));
        i += end + 1;
      } else if (holds) {
        lines.add(margin + branch.group(3));
      }
    }
    return lines;
  }

  private String element(String operand, List<String> indices) {
    List<String> axes = computation.axes(operand);
    return IntStream.range(0, axes.size())
        .filter(axis -> axis == axes.size() - 1 || !isUnit(axes.get(axis)))
        .mapToObj(axis -> "[" + indices.get(axis) + "]")
        .collect(joining("", operand, ""));
  }

  /** Turns the line that gives a value of the output into an assignment. */
  private String stored(String line, List<Loop> loops) {
    String output =
        loops.stream().map(l -> "[" + l.index() + "]").collect(joining("", "output", ""));
    String value = hasEpilogue() ? " = epilogue(%s);" : " = %s;";
    return computation.takesRows()
        ? PatternComputation.YIELD.matcher(line).replaceAll(output + "[$1]" + value.formatted("$2"))
        : line.replaceAll("^return (.*);", output + value.formatted("$1"));
  }

  private String sized(String line) {
    return CONSTANT
        .matcher(line)
        .replaceAll(
            name -> {
              Number value = constants.get(name.group());
              return value == null ? name.group() : value + (value instanceof Float ? "f" : "");
            });
  }

  /** The index of a loop that was left out is 0. */
  private String simplified(String line, List<Loop> loops) {
    String text = sized(line.replace("op::", ""));
    for (Loop loop : computation.loops()) {
      if (!loops.contains(loop)) {
        text = text.replaceAll("\\b" + loop.index() + "\\b", "0");
      }
    }
    return IDLE_TERM.matcher(text).replaceAll("").replaceAll("= 0( \\* \\d+)? \\+ ", "= ");
  }
}
