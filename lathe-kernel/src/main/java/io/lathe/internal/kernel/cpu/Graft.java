package io.lathe.internal.kernel.cpu;

import io.lathe.internal.fuse.Transformers;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Subgraphs;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Pieces.Piece;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.ort.Fallback;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Placement;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;

/**
 * A model for ONNX Runtime in which some pieces have become nodes that call kernels. One session
 * then runs both kinds, with one pool of threads and no copies between them.
 */
record Graft(OnnxModel model, List<Unit> units, List<Placement> placements) {
  static Graft of(
      OnnxModel model, List<Piece> pieces, Function<Piece, Optional<Variant>> variants) {
    Builder builder = new Builder(model.graph());
    for (Piece piece : pieces) {
      variants.apply(piece).ifPresent(variant -> builder.replace(piece, variant));
    }
    Map<String, Integer> opsets = new LinkedHashMap<>(model.opsets());
    if (!builder.units.isEmpty()) {
      opsets.put(Runner.KERNELS, 1);
    }
    OnnxModel grafted = new OnnxModel(model.irVersion(), opsets, builder.graph(), model.rest());
    return new Graft(Transformers.forOnnxRuntime(grafted), builder.units, builder.placements());
  }

  /** Loads the kernels, and returns their operators. */
  List<MemorySegment> operators(Libraries libraries) {
    return libraries.load(units).values().stream().map(Library::operator).toList();
  }

  Runner open(Libraries libraries, SessionSettings settings) {
    return Runner.loaded(Model.of(model), settings, operators(libraries));
  }

  private static final class Builder {
    private final Graph graph;
    private final Map<String, Tensor> initializers;
    private final Map<String, TensorType> types;
    private final Set<String> taken;
    private final Map<String, List<Node>> replacements = new HashMap<>();
    private final List<Unit> units = new ArrayList<>();
    private final List<Placement> inKernels = new ArrayList<>();

    Builder(Graph graph) {
      this.graph = graph;
      this.initializers = new LinkedHashMap<>(graph.initializers());
      this.types = new LinkedHashMap<>(graph.types());
      this.taken = new HashSet<>(Subgraphs.definitions(graph));
      graph.nodes().forEach(node -> taken.add(node.name()));
      graph.nodes().forEach(node -> taken.addAll(Subgraphs.locals(node)));
    }

    void replace(Piece piece, Variant variant) {
      Map<Buffer, String> names = new HashMap<>();
      List<Node> calls = new ArrayList<>();
      Map<String, String> checked = new HashMap<>();
      for (Node lookup : piece.step().nodes().stream().filter(this::takesIndices).toList()) {
        String indices = checked.getOrDefault(lookup.input(1), lookup.input(1));
        calls.addAll(indexCheck(lookup, indices));
        checked.put(lookup.input(1), calls.getLast().output());
      }
      for (Unit unit : Unit.of(variant, piece)) {
        List<String> ports =
            unit.ports().stream()
                .map(port -> names.computeIfAbsent(port, this::name))
                .map(name -> checked.getOrDefault(name, name))
                .toList();
        calls.add(
            new Node(
                fresh(),
                Runner.KERNELS,
                unit.key(),
                ports.subList(0, unit.inputs()),
                ports.subList(unit.inputs(), ports.size()),
                Map.of()));
        units.add(unit);
      }
      List<String> nodes = piece.step().nodes().stream().map(Node::name).toList();
      nodes.forEach(node -> replacements.put(node, List.of()));
      replacements.put(nodes.getLast(), calls);
      inKernels.add(new Placement(nodes, Device.CPU, variant.id()));
    }

    private boolean takesIndices(Node node) {
      return (node.is("Gather") || node.is("GatherElements"))
          && graph.constant(node.input(1)).isEmpty();
    }

    /**
     * A kernel cannot throw. So ONNX Runtime first looks the indices up, under the node's name, in
     * a table of the same length with one byte for each row. The last node passes them on
     * unchanged.
     */
    private List<Node> indexCheck(Node lookup, String indices) {
      Shape shape = graph.type(lookup.input(0)).flatMap(TensorType::shape).orElseThrow();
      long length = shape.dim(Math.floorMod(lookup.intAttribute("axis", 0), shape.rank()));
      String table = fresh();
      String found = fresh();
      initializers.put(table, Tensor.zeros(DataType.BOOL, Shape.of(length)));
      return List.of(
          new Node(lookup.name(), "", "Gather", List.of(table, indices), List.of(found), Map.of()),
          new Node(
              fresh(), "", "Where", List.of(found, indices, indices), List.of(fresh()), Map.of()));
    }

    private String name(Buffer buffer) {
      if (buffer instanceof Buffer.Edge edge) {
        return edge.name();
      }
      String name = fresh();
      if (buffer instanceof Buffer.Weight weight) {
        initializers.put(name, Unit.pack(weight));
      } else {
        types.put(name, TensorType.of(buffer.type().dataType(), Shape.of(buffer.count())));
      }
      return name;
    }

    private String fresh() {
      String name = "kernel_" + taken.size();
      while (!taken.add(name)) {
        name += "_";
      }
      return name;
    }

    Graph graph() {
      List<Node> nodes =
          graph.nodes().stream()
              .flatMap(n -> replacements.getOrDefault(n.name(), List.of(n)).stream())
              .toList();
      return graph.withNodes(nodes).withInputs(graph.inputs(), initializers).withTypes(types);
    }

    List<Placement> placements() {
      List<String> rest =
          graph.nodes().stream().map(Node::name).filter(n -> !replacements.containsKey(n)).toList();
      List<Placement> all = new ArrayList<>(inKernels);
      if (!rest.isEmpty()) {
        all.add(new Placement(rest, Device.CPU, "ONNX Runtime " + Fallback.version() + " (CPU)"));
      }
      return all;
    }
  }
}
