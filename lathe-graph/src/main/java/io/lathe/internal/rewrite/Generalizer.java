package io.lathe.internal.rewrite;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.onnx.Container;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Guards;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/** Runs rules on a model whose sizes are open, and gathers the guards that they rely on. */
final class Generalizer {
  /** A pass that finds two sizes equal is followed by one that gives them one form throughout. */
  private static final int MAX_PASSES = 12;

  private Generalizer() {}

  /**
   * Gives each axis that a model leaves open a symbol of its own, and runs the rules.
   *
   * @param sampled the model with the shapes of one of the samples
   */
  static Generalization start(
      Graph declared,
      OnnxModel sampled,
      List<Map<String, Shape>> samples,
      List<Rule> rules,
      long allowance) {
    Graph graph = sampled.graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    Set<String> taken = new HashSet<>();
    for (String input : graph.inputs()) {
      if (Container.of(graph, input).isPresent()) {
        return Generalization.refused("input '" + input + "' is not a tensor");
      }
      TensorType type = graph.type(input).orElseThrow();
      Optional<List<Dim>> stated = declared.type(input).flatMap(TensorType::dims);
      List<Dim> dims = new ArrayList<>();
      for (int axis = 0; axis < type.dims().orElseThrow().size(); axis++) {
        Dim dim = stated.isPresent() ? stated.get().get(axis) : new Dim.Unknown();
        String hint = dim instanceof Dim.Symbol(String label) ? label : input + "_" + axis;
        dims.add(dim instanceof Dim.Fixed ? dim : new Dim.Symbol(freshSymbol(hint, taken)));
      }
      types.put(input, TensorType.of(type.dataType(), dims));
    }
    Graph open = graph.withTypes(types);
    List<Map<String, Long>> hints =
        samples.stream().flatMap(sample -> OpenModel.bind(open, sample).stream()).toList();
    return hints.isEmpty()
        ? Generalization.refused("each sample has an open size of 0")
        : run(new OpenModel(sampled.withGraph(open), Map.of(), List.of(), hints), rules, allowance);
  }

  private static String freshSymbol(String hint, Set<String> taken) {
    String stem = hint.replaceAll("\\W", "_").replaceFirst("^(?![A-Za-z_])", "_");
    String name = stem;
    for (int copy = 2; !taken.add(name); copy++) {
      name = stem + "_" + copy;
    }
    return name;
  }

  static Generalization run(OpenModel start, List<Rule> rules, long allowance) {
    Guards guards = new Guards(start.guards(), start.samples());
    OnnxModel model = start.model();
    for (int pass = 0; pass < MAX_PASSES; pass++) {
      int version = guards.version();
      GraphEditor editor = new GraphEditor(withMergedSymbols(model, guards), allowance, guards);
      Driver.run(editor, rules);
      model = model.withGraph(editor.toGraph());
      if (guards.version() == version) {
        return finish(model, editor, guards);
      }
    }
    return Generalization.refused("no form was found for the sizes that it needs to be equal");
  }

  /** Axes of inputs that must be equal get one name, and one that must be a number gets that. */
  private static OnnxModel withMergedSymbols(OnnxModel model, Guards guards) {
    Graph graph = model.graph();
    Map<String, TensorType> types = new LinkedHashMap<>(graph.types());
    for (String input : graph.inputs()) {
      types.computeIfPresent(
          input,
          (_, type) ->
              new TensorType(
                  type.dataType(),
                  type.dims().map(dims -> dims.stream().map(dim -> merged(dim, guards)).toList())));
    }
    return model.withGraph(graph.withTypes(types));
  }

  private static Dim merged(Dim dim, Guards guards) {
    if (!(dim instanceof Dim.Symbol(String name))) {
      return dim;
    }
    Size stated = Size.parse(name);
    Size size = guards.simplify(stated);
    if (size.isFixed()) {
      return new Dim.Fixed(size.value());
    }
    return new Dim.Symbol(size.asSymbol().or(stated::asSymbol).orElse(size.toString()));
  }

  private static Generalization finish(OnnxModel model, GraphEditor editor, Guards guards) {
    Graph graph = model.graph();
    Map<String, List<Size>> sizes = new LinkedHashMap<>();
    Stream.of(graph.inputs(), graph.initializers().keySet())
        .flatMap(names -> names.stream())
        .forEach(value -> sizes.put(value, editor.sizes(value).orElseThrow().sizes()));
    for (Node node : graph.nodes()) {
      for (String value : node.outputs()) {
        Optional<Dims> known = editor.sizes(value);
        if (known.isPresent()) {
          sizes.put(value, known.get().sizes());
        } else if (!value.isEmpty()) {
          return Generalization.refused(
              "the sizes of the result of "
                  + node
                  + " do not follow from the shapes of the inputs");
        }
      }
    }
    return Generalization.of(new OpenModel(model, sizes, needed(guards, graph), guards.samples()));
  }

  /** Returns the guards that a call must be checked against, beside the types of the inputs. */
  private static List<Guard> needed(Guards guards, Graph graph) {
    List<String> names =
        graph.inputs().stream()
            .flatMap(input -> graph.type(input).flatMap(TensorType::dims).orElseThrow().stream())
            .filter(Dim.Symbol.class::isInstance)
            .map(Dim::toString)
            .toList();
    Stream<Guard> derived =
        names.stream()
            .map(name -> Guard.equal(Size.symbol(name), Size.parse(name)))
            .filter(guard -> !guard.isProved());
    // What is left of a merged symbol is the guard that says so, and the types say that too.
    return Stream.concat(derived, guards.toList().stream())
        .filter(guard -> names.containsAll(guard.symbols()))
        .distinct()
        .toList();
  }
}
