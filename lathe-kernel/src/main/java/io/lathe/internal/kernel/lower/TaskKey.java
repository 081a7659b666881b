package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * Spells out what an operation's speed depends on. Bundles and tuning records hold a digest of this
 * text, so it is a stored format: the words in it are given here and by each operation, and never
 * taken from the names of classes or fields.
 */
public final class TaskKey {
  /** A change to the text of an existing task needs the next version, and a migration. */
  public static final int VERSION = 1;

  private final StringBuilder text;
  private String separator = "";

  TaskKey(String kind) {
    this.text = new StringBuilder(kind).append('[');
  }

  TaskKey with(String name, Object value) {
    text.append(separator).append(name).append('=').append(spell(value));
    separator = ", ";
    return this;
  }

  /** Returns the name under which the task is stored. */
  public String digest() {
    return Digest.of(toString());
  }

  private static String spell(Object value) {
    return switch (value) {
      case Boolean _, Number _, Size _, String _ -> value.toString();
      case Enum<?> constant -> constant.name();
      case List<?> items ->
          items.stream().map(TaskKey::spell).collect(Collectors.joining(", ", "[", "]"));
      case Map<?, ?> entries ->
          entries.entrySet().stream()
              .map(entry -> spell(entry.getKey()) + "=" + spell(entry.getValue()))
              .collect(Collectors.joining(", ", "{", "}"));
      case Dims dims ->
          dims.sizes().stream().map(TaskKey::spell).collect(Collectors.joining(",", "[", "]"));
      case View view -> spell(view);
      case Formula formula -> spell(formula.terms());
      case Formula.Term term -> key(term).toString();
      case Operation operation -> operation.key().toString();
      case Geometry window ->
          new TaskKey("Geometry")
              .with("batch", window.images())
              .with("height", window.height())
              .with("width", window.width())
              .toString();
      case Geometry.Axis axis ->
          new TaskKey("Axis")
              .with("in", axis.input())
              .with("out", axis.output())
              .with("kernel", axis.kernel())
              .with("stride", axis.stride())
              .with("dilation", axis.dilation())
              .with("padBegin", axis.padBegin())
              .with("padEnd", axis.padEnd())
              .toString();
      default -> throw new IllegalArgumentException("a key cannot hold a " + value.getClass());
    };
  }

  /** Says all that decides how code can access a view, and nothing of which buffer it is. */
  static String spell(View view) {
    String kind = view.isConstant() ? "const " : view.isEdge() ? "edge " : "";
    return kind
        + spell(view.type())
        + spell(view.dims())
        + ":"
        + spell(view.layout().steps())
        + "+"
        + (view.start().isFixed() ? view.byteOffset() % View.VECTOR_BYTES : view.start());
  }

  private static TaskKey key(Formula.Term term) {
    return switch (term) {
      case Formula.Result _ -> new TaskKey("Result");
      case Formula.Load(View view) -> new TaskKey("Load").with("view", view);
      case Formula.Lookup(View table, View indices, Size size, Size step) ->
          new TaskKey("Lookup")
              .with("table", table)
              .with("indices", indices)
              .with("size", size)
              .with("stride", step);
      case Formula.Fetch(View table, int distance, int when, Size reach) ->
          new TaskKey("Fetch")
              .with("table", table)
              .with("distance", distance)
              .with("when", when)
              .with("reach", reach);
      case Formula.Check(int index, Size size) ->
          new TaskKey("Check").with("index", index).with("size", size);
      case Formula.Index(View view) ->
          new TaskKey("Index").with("view", view).with("start", view.start());
      case Formula.Real(float value) -> new TaskKey("Real").with("value", value);
      case Formula.Whole(long value, ElementType type) ->
          new TaskKey("Whole").with("value", value).with("type", type);
      case Formula.Apply(String function, List<Integer> operands, ElementType type) ->
          new TaskKey("Apply")
              .with("function", function)
              .with("operands", operands)
              .with("type", type);
    };
  }

  @Override
  public String toString() {
    return text + "]";
  }
}
