package io.lathe.internal.mobile;

import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.ops.ShapeInference;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * How much of a model one accelerator would take.
 *
 * @param products the model's convolutions and matrix products, which are most of its work
 * @param partitions the fewest runs into which the nodes that it takes can be gathered; the data
 *     goes back to the CPU between any two
 * @param unsupported the other nodes, in the graph's order
 */
public record Coverage(
    String accelerator,
    int nodes,
    int supportedNodes,
    int products,
    int supportedProducts,
    int partitions,
    List<Gap> unsupported) {

  /** A node that would stay on the CPU. */
  public record Gap(String node, String operator, String reason) {}

  /** Judges the nodes of a model's main graph for every accelerator. */
  static List<Coverage> of(OnnxModel model) {
    List<NodeContext> sites = NodeContext.of(ShapeInference.infer(model));
    return MobileAccelerator.ALL.stream().map(accelerator -> of(sites, accelerator)).toList();
  }

  private static Coverage of(List<NodeContext> sites, MobileAccelerator accelerator) {
    Map<NodeContext, Gap> gaps = new LinkedHashMap<>();
    for (NodeContext site : sites) {
      accelerator
          .refusal(site)
          .filter(_ -> !isAbsorbed(site, accelerator))
          .ifPresent(reason -> gaps.put(site, new Gap(site.node.name(), site.operator(), reason)));
    }
    List<NodeContext> products = sites.stream().filter(site -> isHeavy(site.node)).toList();
    return new Coverage(
        accelerator.name,
        sites.size(),
        sites.size() - gaps.size(),
        products.size(),
        (int) products.stream().filter(site -> !gaps.containsKey(site)).count(),
        partitions(sites, gaps),
        List.copyOf(gaps.values()));
  }

  /** Counts the integer forms too, such as QLinearConv and MatMulInteger. */
  private static boolean isHeavy(Node node) {
    return node.op().matches("\\w*(Conv|MatMul|Gemm)\\w*");
  }

  private static boolean isAbsorbed(NodeContext site, MobileAccelerator accelerator) {
    List<NodeContext> groups =
        site.node.is("DequantizeLinear")
            ? site.readers()
            : site.node.is("QuantizeLinear") ? site.source(0).stream().toList() : List.of();
    return accelerator.groupsQuantized
        && !groups.isEmpty()
        && groups.stream().allMatch(g -> g.isQuantized() && accelerator.refusal(g).isEmpty());
  }

  /** Finds the path that enters the accelerator most often. */
  private static int partitions(List<NodeContext> sites, Map<NodeContext, Gap> gaps) {
    Map<NodeContext, Integer> entries = new HashMap<>();
    for (NodeContext site : sites) {
      int entry = gaps.containsKey(site) ? 0 : 1;
      entries.put(
          site,
          site.sources()
              .mapToInt(
                  from -> entries.getOrDefault(from, 0) + (gaps.containsKey(from) ? entry : 0))
              .reduce(entry, Math::max));
    }
    return entries.values().stream().reduce(0, Math::max);
  }
}
