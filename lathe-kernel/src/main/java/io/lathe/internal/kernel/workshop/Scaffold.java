package io.lathe.internal.kernel.workshop;

import static java.util.stream.Collectors.joining;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Operations;
import io.lathe.internal.kernel.lower.OperatorPattern;
import io.lathe.internal.kernel.template.Resources;
import io.lathe.internal.kernel.workshop.PatternComputation.Loop;
import io.lathe.plan.Device;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** A correct template to start from, which serves every task of its pattern. */
public final class Scaffold {
  private static final int WIDTH = 100;

  private final OperatorPattern pattern;
  private final Device device;
  private final PatternComputation computation;

  public Scaffold(OperatorPattern pattern, Device device) {
    if (Operations.PRIMITIVES.contains(pattern)) {
      throw new BadInputException(
          "the pattern %s has no scaffold: start from the kernel that 'lathe ops MODEL TASK' shows"
              .formatted(pattern));
    }
    this.pattern = pattern;
    this.device = device;
    this.computation = PatternComputation.of(pattern);
  }

  /** Returns the name that its file gets unless the user has another. */
  public String file() {
    return pattern.label() + ending();
  }

  private String ending() {
    return device == Device.CUDA ? ".cu" : ".cpp";
  }

  public String text() {
    String frame =
        Resources.text(Scaffold.class, (computation.takesRows() ? "rows" : "values") + ending());
    String margin = device == Device.CUDA ? "\n  " : "\n    ";
    return introduction()
        + "// @matches %s\n".formatted(pattern.label())
        + computation.lets().stream().map(let -> "// @let " + let + "\n").collect(joining())
        + frame
            .replace("$NAME", "my_" + pattern.label())
            .replace("$FUNCTION", isOnlyAHook() ? "" : "\n" + function())
            .replace("$RUN", String.join(margin, run()));
  }

  /** An element-wise task has nothing to compute but its hook, which can read a whole run. */
  private boolean isOnlyAHook() {
    return pattern.equals(Elementwise.PATTERN);
  }

  /** Without one, values may be integers, which must not pass through a float. */
  private boolean hasEpilogue() {
    return !isOnlyAHook() && !pattern.equals(Elementwise.TRANSPOSE);
  }

  private String introduction() {
    List<String> lines = new ArrayList<>(wrap("", computation.about()));
    lines.addAll(
        wrap(
            "",
            ("This template serves every %s task of every model: edit it, then run"
                    + " `lathe tune MODEL --kernels DIR`. Each setting of the knobs is compiled for"
                    + " each task, checked and timed. The reference is docs/kernels.md.")
                .formatted(pattern.label())));
    lines.addAll(List.of("", "Constants, besides the knobs and each let of the header:"));
    lines.addAll(wrap("  ", String.join(" ", pattern.facts())));
    lines.addAll(
        List.of(
            "",
            "Hooks. The last axis is the column, and the others together count rows. A read has any",
            "fused prologue in it, and hides the layout and the type in memory."));
    String hook = "  %-32s%s";
    computation
        .operands()
        .forEach(
            (name, axes) ->
                lines.add(
                    hook.formatted(
                        "io." + name + "(row, column)",
                        "reads [" + String.join("][", axes) + "]")));
    if (hasEpilogue()) {
      lines.add(
          hook.formatted("io.epilogue(x, row, column)", "returns x after the fused operators"));
    }
    lines.add(hook.formatted("io.store(x, row, column)", "writes [ROWS][COLUMNS]"));
    lines.add("Each also takes an array of V neighbours, as in io.store(v, row, column), which is");
    lines.add("faster. The column must then be a multiple of V.");
    lines.add("");
    return lines.stream().map(line -> ("// " + line).strip() + "\n").collect(joining());
  }

  private static List<String> wrap(String margin, String text) {
    String line = ".{1,%s}(?= |$)".formatted(WIDTH - "// ".length() - margin.length());
    return Pattern.compile(line)
        .matcher(text)
        .results()
        .map(found -> margin + found.group().strip())
        .toList();
  }

  private List<String> run() {
    List<String> lines = new ArrayList<>(List.of(hasEpilogue() ? "float v[V];" : "Value v[V];"));
    lines.add(
        isOnlyAHook()
            ? "io.value(v, row, column);"
            : "for (int i = 0; i < V; i++) v[i] = compute(io, row, column + i);");
    if (hasEpilogue()) {
      lines.add("io.epilogue(v, row, column);");
    }
    lines.add("io.store(v, row, column);");
    return lines;
  }

  private String function() {
    boolean shared = computation.takesRows() && device == Device.CUDA;
    String head =
        computation.takesRows()
            ? "// Computes and stores one row%s.\nLATHE_INLINE void compute(const Io& io, int row%s) {\n"
                .formatted(shared ? ", in LANES threads" : "", shared ? ", int lane" : "")
            : "// Returns one value of the output%s.\nLATHE_INLINE %s compute(const Io& io, int row, int %s) {\n"
                .formatted(
                    hasEpilogue() ? ", before the epilogue" : "",
                    hasEpilogue() ? "float" : "Value",
                    computation.loops().getLast().index());
    List<String> body = shared ? computation.body() : computation.serialBody();
    return Stream.concat(indices().stream(), body.stream().map(this::withHooks))
        .map(line -> "  " + line + "\n")
        .collect(joining("", head, "}\n"));
  }

  /** Takes the row apart into the indices that the body uses. */
  private List<String> indices() {
    List<Loop> loops = computation.rowLoops();
    List<String> parts = new ArrayList<>();
    String rest = "row";
    for (Loop loop : loops.reversed()) {
      parts.addFirst(
          loop.index() + " = " + rest + (loop.equals(loops.getFirst()) ? "" : " % " + loop.size()));
      rest += " / " + loop.size();
    }
    return loops.size() == 1 ? List.of() : List.of("const int " + String.join(", ", parts) + ";");
  }

  /** NVRTC has no INFINITY. */
  private String withHooks(String line) {
    return PatternComputation.YIELD
        .matcher(computation.mapElements(line, this::hook))
        .replaceAll("io.store(io.epilogue($2, row, $1), row, $1);")
        .replace("-INFINITY", "op::neutral<op::MAX>()")
        .replace("INFINITY", "op::neutral<op::MIN>()");
  }

  private String hook(String operand, List<String> indices) {
    List<String> axes = computation.axes(operand);
    List<String> leading = indices.subList(0, indices.size() - 1);
    String row = leading.getFirst();
    for (int axis = 1; axis < leading.size(); axis++) {
      row = (row.contains("+") ? "(" + row + ")" : row) + " * " + axes.get(axis);
      row += leading.get(axis).equals("0") ? "" : " + " + leading.get(axis);
    }
    if (leading.equals(computation.rowLoops().stream().map(Loop::index).toList())) {
      row = "row";
    }
    return "io.%s(%s, %s)".formatted(operand, row, indices.getLast());
  }
}
