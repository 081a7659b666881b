package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.ElementType;
import io.lathe.internal.cuda.lower.Formula;
import io.lathe.internal.cuda.lower.Geometry;
import io.lathe.internal.cuda.lower.Layout;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.View;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Specializes a template by writing its preamble: the constants, and the struct {@code Io} that
 * holds its pointers and hooks. A hook has the form {@code name(values, row, column)} and handles a
 * run of neighbouring columns. Nothing that a user wrote, not even a name, enters the source.
 */
final class KernelBuilder {
  private static final int PIXEL_THREADS = 128;

  private final String template;
  private final StringBuilder constants = new StringBuilder();
  private final StringBuilder pointers = new StringBuilder();
  private final StringBuilder hooks = new StringBuilder();
  private final List<View> operands = new ArrayList<>();

  KernelBuilder(String template) {
    this.template = template;
  }

  /** Returns the most neighbours, up to 8, into which a row of this many columns divides. */
  static int vectorLength(long columns) {
    return (int) Long.lowestOneBit(columns | 8);
  }

  KernelBuilder constant(String name, long value) {
    constants.append("constexpr int " + name + " = " + Math.toIntExact(value) + ";\n");
    return this;
  }

  KernelBuilder real(String name, float value) {
    constants.append("#define " + name + " " + literal(value) + "\n");
    return this;
  }

  /** Defines a switch, as a macro so that it can also guard code that would not compile. */
  KernelBuilder flag(String name, boolean value) {
    constants.append("#define " + name + (value ? " 1\n" : " 0\n"));
    return this;
  }

  KernelBuilder type(String name, ElementType type) {
    constants.append("using " + name + " = " + type.cudaName() + ";\n");
    return this;
  }

  KernelBuilder combine(Operation.Combine combine) {
    constants.append("constexpr int COMBINE = op::" + combine + ";\n");
    return this;
  }

  KernelBuilder geometry(Geometry geometry) {
    return constant("N", geometry.batch())
        .flag("POINTWISE", geometry.isPointwise())
        .axis("_H", geometry.height())
        .axis("_W", geometry.width());
  }

  private KernelBuilder axis(String suffix, Geometry.Axis axis) {
    return constant("IN" + suffix, axis.in())
        .constant("OUT" + suffix, axis.out())
        .constant("KERNEL" + suffix, axis.kernel())
        .constant("STRIDE" + suffix, axis.stride())
        .constant("DILATION" + suffix, axis.dilation())
        .constant("PAD" + suffix, axis.padBegin())
        .constant("PAD_END" + suffix, axis.padEnd());
  }

  KernelBuilder pointer(String name, View view) {
    pointers.append("  " + view.type().cudaName() + "* " + name + ";\n");
    operands.add(view);
    return this;
  }

  /** Adds a hook that sets the values to a formula's; they come in as the formula's result term. */
  KernelBuilder hook(String name, Formula formula, int length) {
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
            case Formula.Apply apply -> call(apply);
            case Formula.Lookup lookup -> {
              loads.append("    " + type + " in" + t + "[" + length + "];\n");
              loads.append(lookUp("in" + t, lookup, length));
              yield "in" + t + "[i]";
            }
            case Formula.Load(View view) -> {
              loads.append("    " + type + " in" + t + "[" + length + "];\n");
              loads.append(access("load", "in" + t, view, length));
              yield "in" + t + "[i]";
            }
          };
      body.append("      const " + type + " t" + t + " = (" + type + ")" + value + ";\n");
    }
    String loop =
        "    UNROLL for (int i = 0; i < %s; i++) {\n%s      v[i] = t%s;\n    }\n"
            .formatted(length, body, terms.size() - 1);
    return method(name, "T", length, loads + loop);
  }

  /** Adds the hook {@code store}, which writes the values to a view. */
  KernelBuilder store(View view, int length) {
    return method("store", "const T", length, access("save", "v", view, length));
  }

  /** Completes a template that places its threads by {@code pixels.cuh}. */
  Kernel buildPerPixel(Formula input, Formula epilogue, View output) {
    long channels = output.shape().dim(-1);
    boolean planar = output.layout().stride(-1) != 1;
    int length = planar ? 1 : vectorLength(channels);
    return constant("THREADS", PIXEL_THREADS)
        .constant("C", channels)
        .constant("V", length)
        .flag("PLANAR", planar)
        .hook("input", input, length)
        .hook("epilogue", epilogue, length)
        .store(output, length)
        .build(Kernel.Grid.covering(output.shape().size() / length, PIXEL_THREADS));
  }

  Kernel build(Kernel.Grid grid) {
    String source =
        """
        #include "access.cuh"
        #include "ops.cuh"

        %s
        struct Io {
        %s%s};

        #line 1 "%s.cu"
        %s"""
            .formatted(constants, pointers, hooks, template, Sources.file(template + ".cu"));
    return new Kernel(template, source, grid, List.copyOf(operands));
  }

  private KernelBuilder method(String name, String type, int length, String body) {
    hooks.append(
        """

          template <typename T>
          __device__ __forceinline__ void %s(%s (&v)[%s], unsigned row, unsigned column) const {
        %s  }
        """
            .formatted(name, type, length, body));
    return this;
  }

  private String access(String function, String values, View view, int length) {
    return "    %s<%s, %s>(%s, %s);\n"
        .formatted(function, view.layout().stride(-1), width(view, length), values, address(view));
  }

  private String lookUp(String values, Formula.Lookup lookup, int length) {
    View table = lookup.table();
    long indexStride = lookup.indices().layout().stride(-1);
    long width = indexStride == 0 ? Long.lowestOneBit(width(table, length) | lookup.stride()) : 1;
    return "    look_up<%s, %s, %s, %s, %s>(%s, %s, %s);\n"
        .formatted(
            table.layout().stride(-1),
            width,
            indexStride,
            lookup.size(),
            lookup.stride(),
            values,
            address(table),
            address(lookup.indices()));
  }

  /** Returns how many of a hook's elements can move in one access. */
  private static int width(View view, int length) {
    return view.layout().stride(-1) == 1
        ? Math.min(Integer.lowestOneBit(length), view.rowAlignment())
        : 1;
  }

  /** Makes the view an operand, and returns the address of a hook's first element in it. */
  private String address(View view) {
    String pointer = "p" + operands.size();
    pointer(pointer, view);
    return pointer + " + (int)(" + offset(view.layout()) + ")";
  }

  /**
   * Returns where a row and column lie. A negative stride wraps round, and the cast undoes that.
   */
  private static String offset(Layout layout) {
    List<String> parts = new ArrayList<>();
    List<Layout.Run> runs = layout.runs(0, layout.shape().rank() - 1);
    long inner = 1;
    for (int i = runs.size() - 1; i >= 0; i--) {
      Layout.Run run = runs.get(i);
      if (run.stride() != 0) {
        String position =
            "row" + (inner > 1 ? " / " + inner : "") + (i > 0 ? " % " + run.size() : "");
        parts.addFirst(position + " * " + run.stride());
      }
      inner *= run.size();
    }
    parts.add("column * " + layout.stride(-1));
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
