package io.lathe.internal.rewrite;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.SizesNodes;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * A model without shape arithmetic, for all calls whose shapes meet its guards.
 *
 * <p>In the graph's types, each open axis of an input is named by the symbol that it binds, and any
 * other open axis by the text of its size. Where an operand lists open sizes, it comes from one of
 * the {@link SizesNodes}.
 *
 * @param sizes the axes of every value, constants included; those that must be equal have one form
 * @param samples the symbols' values in some calls, which guide the choice of further guards
 */
public record OpenModel(
    OnnxModel model,
    Map<String, List<Size>> sizes,
    List<Guard> guards,
    List<Map<String, Long>> samples) {

  public OpenModel {
    sizes = Collections.unmodifiableMap(new LinkedHashMap<>(sizes));
    guards = List.copyOf(guards);
    samples = List.copyOf(samples);
  }

  public OpenModel(OnnxModel model, Map<String, List<Size>> sizes, List<Guard> guards) {
    this(model, sizes, guards, List.of());
  }

  /** Returns the symbols' values in a call, if its shapes fit the inputs and meet the guards. */
  public Optional<Map<String, Long>> bind(Map<String, Shape> inputs) {
    Optional<Map<String, Long>> bindings = bind(model.graph(), inputs);
    for (int i = 0; i < guards.size() && bindings.isPresent(); i++) {
      if (!guards.get(i).holds(bindings.get())) {
        return Optional.empty();
      }
    }
    return bindings;
  }

  static Optional<Map<String, Long>> bind(Graph graph, Map<String, Shape> inputs) {
    Map<String, Long> bindings = new HashMap<>();
    for (String input : graph.inputs()) {
      Shape shape = inputs.get(input);
      List<Dim> dims = graph.type(input).flatMap(TensorType::dims).orElseThrow();
      if (shape == null || shape.rank() != dims.size()) {
        return Optional.empty();
      }
      for (int axis = 0; axis < dims.size(); axis++) {
        long size = shape.dim(axis);
        boolean fits =
            switch (dims.get(axis)) {
              case Dim.Fixed(long fixed) -> size == fixed;
              case Dim.Symbol(String name) ->
                  size >= 1 && size == bindings.computeIfAbsent(name, _ -> size);
              case Dim.Unknown _ -> false;
            };
        if (!fits) {
          return Optional.empty();
        }
      }
    }
    return inputs.size() == graph.inputs().size() ? Optional.of(bindings) : Optional.empty();
  }

  /** Returns the elements of a constant of integers, or of a list of sizes. */
  public Optional<List<Size>> integers(String value) {
    Graph graph = model.graph();
    if (graph.constant(value).isPresent()) {
      return graph
          .constant(value)
          .filter(each -> each.dataType() == DataType.INT64 || each.dataType() == DataType.INT32)
          .map(each -> Size.listOf(each.toLongs()));
    }
    for (Node node : graph.nodes()) {
      if (SizesNodes.is(node) && node.output().equals(value)) {
        return Optional.of(SizesNodes.values(node));
      }
      if (node.is("Cast")
          && node.intAttribute("to", 0) == DataType.INT32.onnxCode()
          && node.output().equals(value)
          && graph.constant(node.input(0)).isEmpty()) {
        return integers(node.input(0));
      }
    }
    return Optional.empty();
  }

  /**
   * Returns the model for one call's shapes, with constants for its lists of sizes.
   *
   * @throws BadInputException if the shapes do not {@link #bind}
   */
  public OnnxModel fixed(Map<String, Shape> inputs) {
    Map<String, Long> bindings =
        bind(inputs)
            .orElseThrow(
                () ->
                    new BadInputException(
                        "the shapes " + inputs + " do not fit the inputs or the guards " + guards));
    Graph graph = model.graph();
    Map<String, Tensor> constants = new LinkedHashMap<>(graph.initializers());
    List<Node> nodes = new ArrayList<>();
    for (Node node : graph.nodes()) {
      if (SizesNodes.is(node)) {
        long[] values = evaluate(SizesNodes.values(node), bindings);
        constants.put(node.output(), Tensor.ofLongs(SizesNodes.shape(node), values));
      } else {
        nodes.add(node);
      }
    }
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    types.replaceAll(
        (value, type) ->
            TensorType.of(
                type.dataType(),
                Shape.of(evaluate(Objects.requireNonNull(sizes.get(value)), bindings))));
    return model.withGraph(
        graph.withInputs(graph.inputs(), constants).withNodes(nodes).withTypes(types));
  }

  private static long[] evaluate(List<Size> sizes, Map<String, Long> bindings) {
    return sizes.stream()
        .mapToLong(size -> size.evaluate(name -> Objects.requireNonNull(bindings.get(name))))
        .toArray();
  }

  /**
   * Returns this with an edited model, whose sizes are inferred afresh. Only its inputs need types,
   * and an axis among them is named by a symbol, which may be new, or by a size such as {@code
   * batch + 1}.
   *
   * @throws io.lathe.error.UnsupportedModelException if the sizes of a value do not follow
   */
  public OpenModel withModel(OnnxModel edited) {
    return Rewriter.apply(new OpenModel(edited, Map.of(), guards, samples), List.of());
  }

  /** Returns this with further conditions, and with one form for the sizes that they make equal. */
  public OpenModel withGuards(List<Guard> more) {
    List<Guard> all = new ArrayList<>(guards);
    all.addAll(more);
    return new OpenModel(model, sizes, all, samples).withModel(model);
  }
}
