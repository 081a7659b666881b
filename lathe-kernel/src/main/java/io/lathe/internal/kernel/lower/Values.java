package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.plan.Device;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Decides and remembers where each value of the graph lives. */
final class Values {
  private final SizedGraph graph;
  private final Style style;
  private final Formats formats;
  private final Map<String, View> views = new HashMap<>();
  private final Map<String, View> reserved = new HashMap<>();

  Values(SizedGraph graph, Style style, Formats formats) {
    this.graph = graph;
    this.style = style;
    this.formats = formats;
    if (style.fuses()) {
      graph.graph().nodes().reversed().stream()
          .filter(node -> node.is("Concat"))
          .forEach(this::reserveParts);
    }
  }

  /** Returns where a value that has been defined lives. Constants keep FP32's range. */
  View view(String value) {
    View view = views.get(value);
    if (view != null) {
      return view;
    }
    Tensor constant = graph.graph().constant(value).orElseThrow();
    return View.constant(constant, graph.type(value).computed());
  }

  /** Returns where a value lives, unless a step that is being lowered computes it on the way. */
  Optional<View> inMemory(String value) {
    return Optional.ofNullable(views.get(value));
  }

  void define(String value, View view) {
    views.put(value, view);
  }

  /** Returns an input or output as the caller sees it: row-major, in the model's own type. */
  View edge(String value, boolean isInput) {
    Dims shape = graph.dims(value);
    Buffer buffer = new Buffer.Edge(value, isInput, graph.type(value), shape.size());
    return new View(buffer, 0, Layout.rowMajor(shape));
  }

  /** Defines a value that a step is about to write, and would like to in the given layout. */
  View allocate(String value, Layout preferred) {
    View view = reserved.get(value);
    if (view == null) {
      view = fresh(value, preferred);
    }
    define(value, view);
    return view;
  }

  /** Returns the layout in which this style keeps images. */
  Layout imageLayout(Dims shape) {
    return style.images() == Style.ImageLayout.CHANNELS_LAST && shape.rank() > 2
        ? Layout.dense(shape, Layout.axisLast(shape.rank(), 1))
        : Layout.rowMajor(shape);
  }

  Layout concatLayout(Dims shape) {
    return shape.rank() == 4 ? imageLayout(shape) : Layout.rowMajor(shape);
  }

  /** Returns the part of a Concat's result that each of its inputs fills. */
  List<View> parts(Node concat, View whole) {
    int axis = axis(concat);
    List<View> parts = new ArrayList<>();
    Size start = Size.ZERO;
    for (String input : concat.inputs()) {
      Size count = graph.dims(input).dim(axis);
      parts.add(whole.slice(axis, start, count, 1));
      start = start.plus(count);
    }
    return parts;
  }

  private View fresh(String value, Layout preferred) {
    if (graph.isOutput(value) && (preferred.isRowMajor() || style.device() == Device.CPU)) {
      return edge(value, false);
    }
    return View.temporary(formats.stored(value), preferred);
  }

  /**
   * Has a Concat's producers write straight into its result. Later Concats choose first, so that in
   * a dense block the widest owns the memory and each earlier one is a window on it.
   */
  private void reserveParts(Node concat) {
    String result = concat.output();
    View whole = reserved.get(result);
    if (whole == null) {
      whole =
          alreadyJoined(concat).orElseGet(() -> fresh(result, concatLayout(graph.dims(result))));
      reserved.put(result, whole);
    }
    List<View> parts = parts(concat, whole);
    for (int i = 0; i < parts.size(); i++) {
      String input = concat.inputs().get(i);
      boolean keepsRange =
          whole.type() != ElementType.F16 || formats.stored(input) == ElementType.F16;
      if (keepsRange
          && graph.producer(input).filter(node -> !Movements.isView(graph, node)).isPresent()) {
        reserved.putIfAbsent(input, parts.get(i));
      }
    }
  }

  /** Returns the view over a Concat's inputs, if they are going to lie side by side anyway. */
  private Optional<View> alreadyJoined(Node concat) {
    View first = reserved.get(concat.input(0));
    if (first == null) {
      return Optional.empty();
    }
    int axis = axis(concat);
    View joined = first.slice(axis, Size.ZERO, graph.dims(concat.output()).dim(axis), 1);
    List<View> parts = parts(concat, joined);
    for (int i = 0; i < parts.size(); i++) {
      if (!parts.get(i).equals(reserved.get(concat.inputs().get(i)))) {
        return Optional.empty();
      }
    }
    return Optional.of(joined);
  }

  private int axis(Node concat) {
    return Math.floorMod(concat.intAttribute("axis", 0), graph.dims(concat.output()).rank());
  }
}
