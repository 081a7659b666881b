package io.lathe.internal.kernel.partition;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.partition.Part.Kind;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * Divides a model into the fewest parts, alternately on the GPU and the CPU, that put each refused
 * node on the CPU and each heavy one on the GPU. A light node is never worth two more transfers: it
 * runs on the GPU if a part there can take it.
 */
final class Partitioner {
  private static final Set<String> HEAVY =
      Set.of("Attention", "Conv", "ConvTranspose", "Gemm", "MatMul", "PackedAttention");

  /** Between two nodes on the CPU, even a heavy operator is light on fewer elements than this. */
  private static final long ISLAND_ELEMENTS = 1024;

  private static final String LIGHT = "too little work to be worth the transfers to the GPU";
  private static final String UNSHAPED = "a shape is not known before the call";
  private static final String BOUND =
      "it lies between nodes that pass a value which cannot leave ONNX Runtime";

  private final OnnxModel model;
  private final Graph graph;
  private final List<Node> nodes;
  private final Dataflow flow;
  private final List<List<Integer>> groups;
  private final Map<String, String> reasons;

  private final BitSet deferred;
  private final BitSet onCpu;
  private final BitSet onGpu;

  /** Each node's part, counted from a first part that is on the GPU or not. */
  private static final class Levels {
    final boolean gpuFirst;
    final int[] of;
    int count;

    Levels(boolean gpuFirst, int nodes) {
      this.gpuFirst = gpuFirst;
      this.of = new int[nodes];
    }

    boolean isGpu(int level) {
      return gpuFirst == (level % 2 == 0);
    }
  }

  private Partitioner(OnnxModel model, Map<String, String> refusals) {
    this.model = model;
    this.graph = model.graph();
    this.nodes = graph.nodes();
    this.flow = new Dataflow(graph);
    this.groups = flow.groups();
    this.reasons = new HashMap<>(refusals);
    BitSet bound = new BitSet();
    groups.stream().filter(group -> group.size() > 1).flatMap(List::stream).forEach(bound::set);
    BitSet unshaped = where(i -> readsUnknownShape(nodes.get(i)));
    bound.stream().forEach(i -> reasons.putIfAbsent(nodes.get(i).name(), BOUND));
    unshaped.stream().forEach(i -> reasons.putIfAbsent(nodes.get(i).name(), UNSHAPED));

    // Compiling for each shape that data produces pays only for heavy nodes. The shape arithmetic
    // then goes with them, where it will fold.
    unshaped.andNot(bound);
    BitSet waiting = where(i -> unshaped.get(i) && isHeavy(nodes.get(i)));
    if (!waiting.isEmpty()) {
      waiting.or(where(i -> unshaped.get(i) && nodes.get(i).is("Shape")));
    }
    this.deferred = flow.downstream(waiting);
    this.onCpu = where(i -> !deferred.get(i) && reasons.containsKey(nodes.get(i).name()));
    BitSet island = flow.downstream(onCpu);
    island.and(flow.upstream(onCpu));
    this.onGpu =
        where(
            i ->
                !onCpu.get(i)
                    && isHeavy(nodes.get(i))
                    && (CustomOperator.isDeclared(nodes.get(i))
                        || !island.get(i)
                        || elements(nodes.get(i)) >= ISLAND_ELEMENTS));
  }

  /**
   * Returns the parts in the order in which they run. Only the last can be deferred, and it is
   * never the whole model.
   *
   * @param fixed a model whose inputs have fixed shapes
   * @param refusals why the GPU cannot run nodes, by their names
   */
  static List<Part> split(OnnxModel fixed, Map<String, String> refusals) {
    return new Partitioner(fixed, refusals).split();
  }

  private List<Part> split() {
    Levels gpuFirst = earliest(true);
    Levels cpuFirst = earliest(false);
    Levels levels = cpuFirst.count < gpuFirst.count ? cpuFirst : gpuFirst;
    preferGpu(levels);

    List<List<Node>> members = new ArrayList<>();
    IntStream.rangeClosed(0, levels.count).forEach(_ -> members.add(new ArrayList<>()));
    for (int i = 0; i < nodes.size(); i++) {
      members.get(deferred.get(i) ? levels.count : levels.of[i]).add(nodes.get(i));
    }
    List<Part> parts = new ArrayList<>();
    Set<String> needed = new HashSet<>(graph.outputs());
    for (int level = levels.count; level >= 0; level--) {
      Kind kind = level == levels.count ? Kind.DEFERRED : levels.isGpu(level) ? Kind.GPU : Kind.CPU;
      Graph part = extract(members.get(level), needed);
      if (!part.outputs().isEmpty()) {
        needed.addAll(part.inputs());
        parts.add(new Part(kind, model.withGraph(part), reasons(kind, part)));
      }
    }
    return List.copyOf(parts.reversed());
  }

  /** Puts each group in the first part that it can be in, which no other choice can better. */
  private Levels earliest(boolean gpuFirst) {
    Levels levels = new Levels(gpuFirst, nodes.size());
    for (List<Integer> group : groups) {
      int any = group.getFirst();
      if (!deferred.get(any)) {
        int ready =
            group.stream()
                .flatMap(node -> flow.before(node).stream())
                .mapToInt(node -> levels.of[node])
                .max()
                .orElse(0);
        boolean misplaced = levels.isGpu(ready) ? onCpu.get(any) : onGpu.get(any);
        int level = misplaced ? ready + 1 : ready;
        group.forEach(node -> levels.of[node] = level);
        levels.count = Math.max(levels.count, level + 1);
      }
    }
    return levels;
  }

  /** Moves light nodes from the end of each CPU part to the GPU part that follows. */
  private void preferGpu(Levels levels) {
    for (int node = nodes.size() - 1; node >= 0; node--) {
      int level = levels.of[node];
      if (!onCpu.get(node)
          && !levels.isGpu(level)
          && level + 1 < levels.count
          && flow.after(node).stream().allMatch(n -> deferred.get(n) || levels.of[n] > level)) {
        levels.of[node]++;
      }
    }
  }

  private Graph extract(List<Node> members, Set<String> needed) {
    Set<String> defined = new LinkedHashSet<>();
    Set<String> inputs = new LinkedHashSet<>();
    Map<String, Tensor> constants = new LinkedHashMap<>();
    for (Node node : members) {
      for (String value : Dataflow.reads(node)) {
        Tensor constant = graph.initializers().get(value);
        if (constant != null) {
          constants.put(value, constant);
        } else if (!defined.contains(value)) {
          inputs.add(value);
        }
      }
      defined.addAll(node.outputs());
    }
    Map<String, TensorType> types = new LinkedHashMap<>();
    Stream.concat(inputs.stream(), defined.stream())
        .forEach(value -> graph.type(value).ifPresent(type -> types.put(value, type)));
    return new Graph(
        graph.name(),
        List.copyOf(inputs),
        defined.stream().filter(needed::contains).toList(),
        members,
        constants,
        types,
        graph.otherTypes());
  }

  private SequencedMap<String, String> reasons(Kind kind, Graph part) {
    SequencedMap<String, String> own = new LinkedHashMap<>();
    if (kind == Kind.CPU) {
      part.nodes().forEach(node -> own.put(node.name(), reasons.getOrDefault(node.name(), LIGHT)));
    }
    return own;
  }

  private BitSet where(IntPredicate test) {
    BitSet found = new BitSet();
    IntStream.range(0, nodes.size()).filter(test).forEach(found::set);
    return found;
  }

  private static boolean isHeavy(Node node) {
    return HEAVY.contains(node.op()) || CustomOperator.isDeclared(node);
  }

  private boolean readsUnknownShape(Node node) {
    return Dataflow.reads(node).stream().anyMatch(value -> shape(value).isEmpty());
  }

  private long elements(Node node) {
    return Stream.concat(node.inputs().stream(), node.outputs().stream())
        .flatMap(value -> shape(value).stream())
        .mapToLong(Shape::size)
        .sum();
  }

  private Optional<Shape> shape(String value) {
    return graph.type(value).flatMap(TensorType::shape);
  }
}
