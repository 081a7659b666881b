package io.lathe.internal.kernel.template;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.Layout;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.plan.Device;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Specializes a template by writing its preamble: the constants, and the struct {@code Io} that
 * holds its pointers and hooks. Only what the template's code mentions is written. A hook has the
 * form {@code name(values, row, column)} and handles a run of neighbouring columns. Nothing that a
 * model's author wrote, not even a name, enters the source.
 */
final class KernelBuilder {
  private final Template template;
  private final StringBuilder constants = new StringBuilder();
  private final StringBuilder pointers = new StringBuilder();
  private final StringBuilder hooks = new StringBuilder();
  private final List<View> operands = new ArrayList<>();
  private final List<String> operandNames = new ArrayList<>();
  private final SequencedMap<String, OpenKernel.Boxes> tensors = new LinkedHashMap<>();
  private final List<Size> runTime = new ArrayList<>();

  KernelBuilder(Template template) {
    this.template = template;
  }

  KernelBuilder constant(String name, Number value) {
    if (template.words().contains(name)) {
      constants.append(
          switch (value) {
            case Float real when real.isInfinite() || real.isNaN() ->
                "#define " + name + " " + literal(real) + "\n";
            case Float real -> "constexpr float " + name + " = " + literal(real) + ";\n";
            default ->
                "constexpr %s %s = %s;\n"
                    .formatted(
                        value.intValue() == value.longValue() ? "int" : "long long", name, value);
          });
    }
    return this;
  }

  /** Adds a constant, or if the size is open, a name that reads it from the argument. */
  void size(String name, Size size) {
    if (size.isFixed()) {
      constant(name, size.value());
    } else if (template.words().contains(name)) {
      constants.append("__device__ constexpr %s %s{};\n".formatted(runTimeType(size), name));
    }
  }

  /** Returns the code for a size. */
  private String code(Size size) {
    return size.isFixed() ? size.toString() : runTimeType(size) + "{}";
  }

  private String runTimeType(Size size) {
    if (!runTime.contains(size)) {
      runTime.add(size);
    }
    return "RunTime<Argument, %s>".formatted(runTime.indexOf(size) * OpenKernel.VALUE_WORDS);
  }

  KernelBuilder type(String name, ElementType type) {
    if (template.words().contains(name)) {
      constants.append("using " + name + " = " + type.cudaName() + ";\n");
    }
    return this;
  }

  KernelBuilder pointer(String name, View view) {
    String star = template.device() == Device.CPU ? "* __restrict " : "* ";
    pointers.append("  " + view.type().cudaName() + star + name + ";\n");
    operands.add(view);
    operandNames.add(name);
    return this;
  }

  void tensor(String name, String pointer, List<Size> axes) {
    tensors.put(name, new OpenKernel.Boxes(operandNames.indexOf(pointer), axes));
  }

  /**
   * Adds a hook that sets the values to a formula's, if the template calls it.
   *
   * @param toNan whether an overflow must leave the hook as NaN, and not as an infinity
   */
  KernelBuilder source(String name, Formula formula, boolean toNan) {
    if (template.words().contains("." + name)) {
      String type = formula.type().cudaName();
      hook(name, formula, toNan, formula.type().isFloat());
      single(type, name, "", type + " v[1]; " + name + "(v, row, column); return v[0];");
    }
    return this;
  }

  /** Adds a hook whose values come in as the formula's result term. */
  KernelBuilder transform(String name, Formula formula, boolean toNan) {
    hook(name, formula, toNan, true);
    single(
        "float", name, "float x, ", "float v[1] = {x}; " + name + "(v, row, column); return v[0];");
    return this;
  }

  /** {@code inFloats} tells whether the hook's values can hold a NaN, whatever their meaning. */
  private void hook(String name, Formula formula, boolean toNan, boolean inFloats) {
    OverflowGuards guards = new OverflowGuards(formula, toNan);
    Contiguity contiguity = new Contiguity(formula);
    StringBuilder loads = new StringBuilder();
    StringBuilder body = new StringBuilder();
    List<Formula.Term> terms = formula.terms();
    for (int t = 0; t < terms.size(); t++) {
      String type = terms.get(t).type().cudaName();
      String value =
          switch (terms.get(t)) {
            case Formula.Result _ -> "v[i]";
            case Formula.Real(float real) -> literal(real);
            case Formula.Whole(long whole, ElementType _) -> "0x" + Long.toHexString(whole) + "ull";
            case Formula.Apply apply when apply.function().matches("quotient|remainder") -> {
              int slope = apply.function().equals("remainder") ? 1 : 0;
              yield oncePerRun(call(apply), t, slope, contiguity, loads);
            }
            case Formula.Apply apply -> call(apply);
            case Formula.Check(int index, Size size) ->
                oncePerRun(
                    "check_index(t%s, %s%s)"
                        .formatted(
                            index, code(size), report(formula.checks().lookups().get(t), false)),
                    t,
                    0,
                    contiguity,
                    loads);
            case Formula.Fetch fetch -> {
              String first = "i - i %% access_width(V_, %s)".formatted(contiguity.width(t, 0));
              loads.append("    " + type + " in" + t + "[V_];\n");
              body.append("      if (i == " + first + ")\n" + fetch("in" + t, fetch, contiguity));
              yield "in" + t + "[" + first + "]";
            }
            case Formula.Index(View view) ->
                "((long long)%s + (int)(%s))"
                    .formatted(
                        code(view.start()),
                        offset(view.layout(), "(column + i) * " + code(view.layout().step(-1))));
            case Formula.Lookup lookup -> {
              loads.append("    " + type + " in" + t + "[V_];\n");
              loads.append(lookUp("in" + t, lookup, formula.checks().lookups().get(t)));
              yield "in" + t + "[i]";
            }
            case Formula.Load(View view) -> {
              loads.append("    " + type + " in" + t + "[V_];\n");
              loads.append(access("load", "in" + t, view));
              yield "in" + t + "[i]";
            }
          };
      body.append(
          "      const %s t%s = %s;\n"
              .formatted(type, t, guards.term(t, "(" + type + ")" + value)));
    }
    String result = "t" + (terms.size() - 1);
    if (!guards.lost().isEmpty() && inFloats) {
      result = guards.lost() + " ? " + literal(Float.NaN) + " : (float)" + result;
    } else if (!guards.lost().isEmpty()) {
      body.append(
          "      if (%s) *%s = 1;\n".formatted(guards.lost(), status(Buffer.Status.HIDDEN)));
    }
    String loop =
        "    UNROLL for (int i = 0; i < V_; i++) {\n%s      v[i] = %s;\n    }\n"
            .formatted(body, result);
    method(name, "T", loads + loop);
  }

  /**
   * Returns the code for an integer that is computed once for the columns along which it grows
   * evenly.
   */
  private static String oncePerRun(
      String value, int term, int slope, Contiguity contiguity, StringBuilder declarations) {
    String place = "i %% access_width(V_, %s)".formatted(contiguity.width(term, slope));
    declarations.append("    int first" + term + " = 0;\n");
    return "(%s ? first%s + %s * %s : first%s = %s)"
        .formatted(place, term, place, slope, term, value);
  }

  /**
   * Adds the hook {@code store}, which writes the values to a view, after the epilogue if it {@code
   * finishes}. If they are {@code checked}, it reports a NaN that no later kernel would pass on.
   */
  KernelBuilder store(View view, ElementType result, boolean finishes, boolean checked) {
    String type = result.cudaName();
    String epilogue =
        "    float w[V_];\n    UNROLL for (int i = 0; i < V_; i++) w[i] = v[i];\n    epilogue(w, row, column);\n";
    String values = finishes ? "w" : "v";
    boolean leaves = view.isEdge() || !view.type().isFloat();
    int word = view.type().isFloat() ? Buffer.Status.SHOWN : Buffer.Status.HIDDEN;
    String report =
        view.isStatus() || (checked && leaves && result.isFloat())
            ? "    report_nan(%s, %s);\n".formatted(values, status(word))
            : "";
    String save = view.isStatus() ? "" : access("save", values, view);
    method("store", "const T", (finishes ? epilogue : "") + save + report);
    single("void", "store", type + " x, ", type + " v[1] = {x}; store(v, row, column);");
    return this;
  }

  /** Adds the hook {@code keep}, which writes the tensor between two merged steps, if need be. */
  void keep(Optional<View> view) {
    if (!template.header().merges().isEmpty()) {
      method("keep", "const T", view.map(kept -> access("save", "v", kept)).orElse(""));
    }
  }

  Launch build(
      List<Size> blocks, Kernel.Grid grid, List<Predicate<ToLongFunction<String>>> conditions) {
    if (template.prefetches()) {
      pointers.append("  Upcoming upcoming;\n");
    }
    tensors.keySet().forEach(name -> pointers.append("  TensorMap " + name + ";\n"));
    if (!runTime.isEmpty()) {
      constants.insert(0, "DECLARE_ARGUMENT(%s);\n".formatted(template.function()));
      pointers.insert(
          0, "  long long sizes_[%s];\n".formatted(OpenKernel.leadingWords(runTime.size())));
    }
    String source =
        """
        #include "lathe.h"

        %s
        struct Io {
        %s%s};

        #line 1 "%s"
        %s"""
            .formatted(
                constants,
                pointers,
                hooks,
                template.file().replaceAll("[\"\\\\\\p{Cntrl}]", "_"),
                template.text());
    return new OpenKernel(
            template,
            source,
            blocks,
            grid.threads(),
            grid.sharedBytes(),
            List.copyOf(operands),
            List.copyOf(tensors.values()),
            List.copyOf(runTime),
            conditions)
        .simplified();
  }

  private void method(String name, String type, String body) {
    hooks.append(
        """

          template <typename T, int V_>
          LATHE_INLINE void %s(%s (&v)[V_], unsigned row, unsigned column) const {
        %s  }
        """
            .formatted(name, type, body));
  }

  /** Adds the form of a hook that handles one value. */
  private void single(String returns, String name, String parameter, String body) {
    hooks.append(
        "  LATHE_INLINE %s %s(%sunsigned row, unsigned column) const { %s }\n"
            .formatted(returns, name, parameter, body));
  }

  private String access(String function, String values, View view) {
    Size step = view.layout().step(-1);
    return step.isFixed()
        ? "    %s<%s, %s>(%s, %s);\n".formatted(function, step, width(view), values, address(view))
        : "    %s<1, 1>(%s, %s, %s);\n".formatted(function, values, address(view), code(step));
  }

  /** Makes a word of the status an operand, and returns its address. */
  private String status(int word) {
    String pointer = "p" + operands.size();
    pointer(pointer, Buffer.Status.word(word, Dims.of()));
    return pointer;
  }

  private String lookUp(String values, Formula.Lookup lookup, @Nullable Integer reportedAs) {
    View table = lookup.table();
    Size indexStep = lookup.indices().layout().step(-1);
    long width =
        indexStep.is(0) ? Long.lowestOneBit(width(table) | lookup.step().knownFactor()) : 1;
    return "    look_up<%s>(%s, %s, %s, %s, %s, %s, %s%s);\n"
        .formatted(
            width,
            values,
            address(table),
            code(table.layout().step(-1)),
            code(lookup.size()),
            code(lookup.step()),
            address(lookup.indices()),
            code(indexStep),
            report(reportedAs, lookup.type().isFloat()));
  }

  /** Returns the last arguments of a function that reports a bad index. */
  private String report(@Nullable Integer table, boolean leavesNan) {
    if (table != null && !leavesNan) {
      // By this operand a plan knows that its outputs may not show the failure, and spoils them.
      status(Buffer.Status.HIDDEN);
    }
    return table == null ? "" : ", " + status(Buffer.Status.BAD_INDEX) + ", " + table;
  }

  private String fetch(String values, Formula.Fetch fetch, Contiguity contiguity) {
    View table = fetch.table();
    String column = "(column + i) * " + code(table.layout().step(-1));
    return "      fetch<%s>(%s, i, %s, (int)(%s + t%s), t%s);\n"
        .formatted(
            template.device() == Device.CUDA ? contiguity.width(fetch) : 1,
            values,
            shared(table),
            offset(table.layout(), column),
            fetch.distance(),
            fetch.when());
  }

  /** Makes a view an operand, unless an equal one is, and returns its pointer. */
  private String shared(View view) {
    if (!operands.contains(view)) {
      pointer("p" + operands.size(), view);
    }
    return operandNames.get(operands.indexOf(view));
  }

  /**
   * Returns the most elements of a row that can move in one access. A CPU's tensors have no known
   * alignment, and its compiler joins accesses by itself.
   */
  private int width(View view) {
    return template.device() == Device.CUDA && view.layout().step(-1).is(1)
        ? view.rowAlignment()
        : 1;
  }

  /** Makes the view an operand, and returns the address of a hook's first element in it. */
  private String address(View view) {
    String pointer = "p" + operands.size();
    pointer(pointer, view);
    String column = "column * " + code(view.layout().step(-1));
    // A CPU's compiler vectorizes along columns only if it knows that their part cannot wrap round.
    return template.device() == Device.CPU
        ? pointer + " + (int)(" + offset(view.layout(), "0") + ") + (ptrdiff_t)(int)" + column
        : pointer + " + (int)(" + offset(view.layout(), column) + ")";
  }

  /**
   * Returns where a row and column lie. A negative stride wraps round, and the cast undoes that.
   */
  private String offset(Layout layout, String column) {
    List<String> parts = new ArrayList<>();
    List<Layout.Run> runs = layout.runs(0, layout.dims().rank() - 1);
    Size inner = Size.ONE;
    for (int i = runs.size() - 1; i >= 0; i--) {
      Layout.Run run = runs.get(i);
      if (!run.step().is(0)) {
        String position =
            "row"
                + (inner.is(1) ? "" : " / " + code(inner))
                + (i > 0 ? " % " + code(run.size()) : "");
        parts.addFirst(position + " * " + code(run.step()));
      }
      inner = inner.times(run.size());
    }
    parts.add(column);
    return String.join(" + ", parts);
  }

  private static String call(Formula.Apply apply) {
    return apply.operands().stream()
        .map(operand -> "t" + operand)
        .collect(Collectors.joining(", ", "op::" + apply.function() + "(", ")"));
  }

  private static String literal(float value) {
    return Float.isFinite(value)
        ? value + "f"
        : "__int_as_float(0x" + Integer.toHexString(Float.floatToRawIntBits(value)) + ")";
  }
}
