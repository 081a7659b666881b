package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Node;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A Pad node with constant amounts, in front of an operator that has padding of its own. */
final class Padding {
  /** Before this opset, the amounts and the fill are attributes. */
  private static final int OPERANDS_SINCE = 11;

  private static final int FILL = 2;
  private static final int AXES = 3;

  private final Node pad;
  private final Node reader;
  private final long[] amounts;
  private final GraphEditor graph;

  private Padding(Node pad, Node reader, long[] amounts, GraphEditor graph) {
    this.pad = pad;
    this.reader = reader;
    this.amounts = amounts;
    this.graph = graph;
  }

  /** Returns the Pad that produces a node's first operand, if one does. */
  static Optional<Padding> before(Node reader, GraphEditor graph) {
    return graph
        .producer(reader.input(0))
        .filter(node -> node.is("Pad"))
        .flatMap(pad -> amounts(pad, graph).map(all -> new Padding(pad, reader, all, graph)));
  }

  /** Returns what a Pad adds before each axis and then after each, if that is constant. */
  static Optional<long[]> amounts(Node pad, GraphEditor graph) {
    if (graph.opset() < OPERANDS_SINCE) {
      return pad.intsAttribute("pads");
    }
    Optional<long[]> listed = graph.constant(pad.input(1)).map(Tensor::toLongs);
    if (listed.isEmpty() || !pad.hasInput(AXES)) {
      return listed;
    }
    long[] axes = graph.constant(pad.input(AXES)).map(Tensor::toLongs).orElse(null);
    int rank = graph.dims(pad.input(0)).map(List::size).orElse(0);
    if (axes == null
        || listed.get().length != 2 * axes.length
        || Arrays.stream(axes).anyMatch(axis -> axis < -rank || axis >= rank)) {
      return Optional.empty();
    }
    long[] all = new long[2 * rank];
    for (int i = 0; i < axes.length; i++) {
      int axis = Math.floorMod(axes[i], rank);
      all[axis] = listed.get()[i];
      all[rank + axis] = listed.get()[axes.length + i];
    }
    return Optional.of(all);
  }

  static boolean isZero(long[] amounts) {
    return Arrays.stream(amounts).allMatch(amount -> amount == 0);
  }

  /** Returns the value that is padded. */
  String input() {
    return pad.input(0);
  }

  boolean fillsWith(double value) {
    if (!pad.textAttribute("mode", "constant").equals("constant")) {
      return false;
    }
    if (!pad.hasInput(FILL)) {
      return pad.floatAttribute("value", 0) == value;
    }
    return graph
        .constant(pad.input(FILL))
        .filter(fill -> fill.shape().size() == 1 && Floats.isFoldable(fill.dataType()))
        .filter(fill -> fill.getDouble(0) == value)
        .isPresent();
  }

  /** Returns why the reader's {@code pads} cannot stand for this Pad, whatever it fills with. */
  Optional<String> obstacle() {
    int rank = amounts.length / 2;
    if (graph.isShared(pad.output())) {
      return Optional.of("the output of " + pad + " is also used elsewhere");
    }
    if (rank < 3
        || !isZero(new long[] {amounts[0], amounts[1], amounts[rank], amounts[rank + 1]})) {
      return Optional.of(pad + " pads the batch or the channels");
    }
    if (Arrays.stream(amounts).anyMatch(amount -> amount < 0)) {
      return Optional.of(pad + " crops");
    }
    if (reader.textAttribute("auto_pad", "NOTSET").startsWith("SAME")) {
      return Optional.of("its auto_pad depends on the padded size");
    }
    if (own().length != 2 * (rank - 2)) {
      return Optional.of("its pads do not fit those of " + pad);
    }
    return Optional.empty();
  }

  /** Returns the reader's own padding. */
  long[] own() {
    return reader
        .intsAttribute("pads")
        .filter(_ -> !reader.textAttribute("auto_pad", "NOTSET").equals("VALID"))
        .orElseGet(() -> new long[amounts.length - 4]);
  }

  /** Returns the reader's padding with the Pad's added. Only where there is no obstacle. */
  long[] total() {
    long[] total = own();
    int spatial = total.length / 2;
    for (int axis = 0; axis < spatial; axis++) {
      total[axis] += amounts[2 + axis];
      total[spatial + axis] += amounts[4 + spatial + axis];
    }
    return total;
  }

  /** Moves the padding into the reader and removes the Pad. */
  Outcome foldInto(Node changedReader) {
    List<String> inputs = new ArrayList<>(reader.inputs());
    inputs.set(0, input());
    Map<String, Attribute> attributes = new LinkedHashMap<>(changedReader.attributes());
    attributes.remove("auto_pad");
    attributes.put("pads", Attribute.ints(total()));
    graph.replace(
        reader,
        List.of(new Node(reader.name(), "", reader.op(), inputs, reader.outputs(), attributes)));
    graph.remove(pad);
    return Outcome.APPLIED;
  }
}
