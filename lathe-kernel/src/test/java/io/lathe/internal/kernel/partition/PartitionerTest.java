package io.lathe.internal.kernel.partition;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.FakeGpu;
import io.lathe.internal.kernel.partition.Part.Kind;
import io.lathe.internal.ops.ShapeInference;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.api.Test;

class PartitionerTest {
  /** In these graphs MatMul is heavy, Add light and Max refused. */
  private static List<Part> split(OnnxModel model) {
    return Partitioner.split(model, new FakeGpu().refusals(model));
  }

  private static OnnxModel chain(long width, List<String> ops) {
    GraphBuilder builder = new GraphBuilder(20);
    String value = builder.input("x", width, width);
    for (String op : ops) {
      value = builder.op(op, value, "x");
    }
    return ShapeInference.infer(builder.build(value));
  }

  private static List<String> layout(long width, String... ops) {
    return split(chain(width, List.of(ops))).stream()
        .map(p -> p.kind() + " " + p.model().graph().nodes().stream().map(Node::op).toList())
        .toList();
  }

  @Test
  void lightNodesJoinAGpuPartAndNeverMakeOne() {
    assertThat(layout(32, "Add", "Max", "Add", "MatMul", "Add", "Max", "Add", "Max", "Add"))
        .containsExactly("CPU [Add, Max]", "GPU [Add, MatMul, Add]", "CPU [Max, Add, Max, Add]");
    assertThat(layout(32, "Add", "Add")).containsExactly("GPU [Add, Add]");
  }

  @Test
  void aTinyProductIsNoIsland() {
    assertThat(layout(4, "MatMul", "Max", "MatMul", "Max"))
        .containsExactly("GPU [MatMul]", "CPU [Max, MatMul, Max]");
  }

  @Test
  void aVeryLongChainNeedsNoStack() {
    List<String> ops = new ArrayList<>();
    for (int i = 0; i < 50_000; i++) {
      ops.add(i % 10 == 9 ? "Max" : "MatMul");
    }
    assertThat(split(chain(32, ops))).hasSize(10_000);
  }

  @Test
  void randomGraphsGetAValidDivisionThatNoneBetters() {
    for (int seed = 0; seed < 300; seed++) {
      Random random = new Random(seed);
      GraphBuilder builder = new GraphBuilder(20);
      List<String> values = new ArrayList<>(List.of(builder.input("x", 32, 32)));
      for (int i = 0; i < 9; i++) {
        values.add(
            builder.op(
                List.of("MatMul", "Add", "Max").get(random.nextInt(3)),
                values.get(random.nextInt(values.size())),
                values.get(random.nextInt(values.size()))));
      }
      OnnxModel model =
          ShapeInference.infer(builder.build(values.stream().skip(1).toArray(String[]::new)));
      List<Node> nodes = model.graph().nodes();

      List<Part> parts = split(model);

      Set<String> ready = new HashSet<>(Set.of("x"));
      List<Node> placed = new ArrayList<>();
      for (Part part : parts) {
        assertThat(ready).as("seed %s", seed).containsAll(part.model().graph().inputs());
        assertThat(part.model().graph().nodes())
            .as("seed %s", seed)
            .allMatch(node -> allows(node, part.kind() == Kind.GPU));
        ready.addAll(part.model().graph().outputs());
        placed.addAll(part.model().graph().nodes());
      }
      assertThat(placed).containsExactlyInAnyOrderElementsOf(nodes);
      for (int gpuParity = 0; gpuParity < 2; gpuParity++) {
        assertThat(fits(nodes, parts.size() - 1, gpuParity, new HashMap<>()))
            .as("seed %s fits in fewer than %s parts", seed, parts.size())
            .isFalse();
      }
    }
  }

  private static boolean allows(Node node, boolean gpu) {
    return !node.is(gpu ? "Max" : "MatMul");
  }

  /** Tries every assignment of the nodes to so many alternating parts. */
  private static boolean fits(List<Node> nodes, int count, int gpuParity, Map<String, Integer> at) {
    if (nodes.isEmpty()) {
      return true;
    }
    Node node = nodes.getFirst();
    int first = node.inputs().stream().mapToInt(v -> at.getOrDefault(v, 0)).max().orElseThrow();
    for (int part = first; part < count; part++) {
      at.put(node.output(), part);
      if (allows(node, part % 2 == gpuParity)
          && fits(nodes.subList(1, nodes.size()), count, gpuParity, at)) {
        return true;
      }
    }
    return false;
  }
}
