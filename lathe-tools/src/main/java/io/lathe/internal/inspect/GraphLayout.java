package io.lathe.internal.inspect;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.eclipse.elk.alg.layered.LayeredLayoutProvider;
import org.eclipse.elk.alg.layered.options.CycleBreakingStrategy;
import org.eclipse.elk.alg.layered.options.LayeredOptions;
import org.eclipse.elk.alg.layered.options.NodePlacementStrategy;
import org.eclipse.elk.core.data.LayoutMetaDataService;
import org.eclipse.elk.core.options.Direction;
import org.eclipse.elk.core.util.NullElkProgressMonitor;
import org.eclipse.elk.graph.ElkEdge;
import org.eclipse.elk.graph.ElkEdgeSection;
import org.eclipse.elk.graph.ElkNode;
import org.eclipse.elk.graph.ElkPort;
import org.eclipse.elk.graph.util.ElkGraphUtil;

/**
 * Places boxes from top to bottom with the Eclipse Layout Kernel's layered algorithm. Its time
 * grows faster than the graph, so a long graph is laid out in slices, and the longest edges of a
 * dense one are left to the page, which draws them as arcs.
 *
 * @param corners each box's top left
 * @param routes each edge's points as x, y, x, y and so on; none if it was not routed
 */
record GraphLayout(int width, int height, List<Point> corners, List<List<Integer>> routes) {
  static final int BOX_WIDTH = 232;
  static final int BOX_HEIGHT = 40;
  private static final double GAP = 20;
  private static final int SLICE_BOXES = 600;

  /**
   * How many layers the edges of a slice may pass in all. Each passage is a node to the library.
   */
  private static final int PASSAGES = 2000;

  /**
   * So many skips from or to one box, as in a dense block or from a mask, would scatter the boxes.
   */
  private static final int CROWD = 4;

  /** Edges between neighbouring layers are kept straight first, so that skips bend around them. */
  private static final int TRUNK = 20;

  /** The library recurses along chains of nodes. */
  private static final long STACK_BYTES = 256L << 20;

  static {
    // This registers the options' defaults.
    LayoutMetaDataService.getInstance();
  }

  record Point(int x, int y) {}

  record Link(int from, int to) {}

  /** Boxes are numbered in the order in which they run; a link against that order points up. */
  static GraphLayout of(int boxes, List<Link> links) {
    return CompletableFuture.supplyAsync(
            () -> inSlices(boxes, links),
            work -> Thread.ofPlatform().daemon().stackSize(STACK_BYTES).start(work))
        .join();
  }

  private static GraphLayout inSlices(int boxes, List<Link> links) {
    List<Point> corners = new ArrayList<>();
    Map<Link, List<Integer>> routes = new HashMap<>();
    int width = 0;
    int top = 0;
    for (int first = 0; first < boxes; first += SLICE_BOXES) {
      int count = Math.min(SLICE_BOXES, boxes - first);
      ElkNode graph = configured();
      for (int i = 0; i < count; i++) {
        ElkNode box = ElkGraphUtil.createNode(graph);
        box.setDimensions(BOX_WIDTH, BOX_HEIGHT);
      }
      Map<Link, ElkEdge> edges = new LinkedHashMap<>();
      for (Map.Entry<Link, Integer> each : affordable(links, first, count).entrySet()) {
        Link link = each.getKey();
        ElkNode from = graph.getChildren().get(link.from - first);
        // Edges from one port share their way as far as they can.
        ElkPort port =
            from.getPorts().isEmpty() ? ElkGraphUtil.createPort(from) : from.getPorts().getFirst();
        ElkEdge edge =
            ElkGraphUtil.createSimpleEdge(port, graph.getChildren().get(link.to - first));
        edge.setProperty(LayeredOptions.PRIORITY_STRAIGHTNESS, each.getValue() == 0 ? TRUNK : 0);
        edges.put(link, edge);
      }
      new LayeredLayoutProvider().layout(graph, new NullElkProgressMonitor());
      for (ElkNode box : graph.getChildren()) {
        corners.add(new Point((int) box.getX(), top + (int) box.getY()));
      }
      for (Map.Entry<Link, ElkEdge> edge : edges.entrySet()) {
        routes.put(edge.getKey(), points(edge.getValue().getSections().getFirst(), top));
      }
      width = Math.max(width, (int) Math.ceil(graph.getWidth()));
      top += (int) Math.ceil(graph.getHeight());
    }
    return new GraphLayout(
        width, top, corners, links.stream().map(l -> routes.getOrDefault(l, List.of())).toList());
  }

  private static ElkNode configured() {
    ElkNode graph = ElkGraphUtil.createGraph();
    graph.setProperty(LayeredOptions.DIRECTION, Direction.DOWN);
    graph.setProperty(LayeredOptions.THOROUGHNESS, 2);
    graph.setProperty(LayeredOptions.CYCLE_BREAKING_STRATEGY, CycleBreakingStrategy.MODEL_ORDER);
    // The default placement is quicker, but drifts sideways with each residual block.
    graph.setProperty(
        LayeredOptions.NODE_PLACEMENT_STRATEGY, NodePlacementStrategy.NETWORK_SIMPLEX);
    graph.setProperty(LayeredOptions.SPACING_NODE_NODE, GAP);
    graph.setProperty(LayeredOptions.SPACING_NODE_NODE_BETWEEN_LAYERS, GAP);
    graph.setProperty(LayeredOptions.SPACING_EDGE_EDGE, 6.0);
    graph.setProperty(LayeredOptions.SPACING_EDGE_EDGE_BETWEEN_LAYERS, 4.0);
    return graph;
  }

  /**
   * Returns how many layers each link within a slice passes, less crowds of skips, and the longest
   * beyond the allowance.
   */
  private static Map<Link, Integer> affordable(List<Link> links, int first, int count) {
    List<Link> inside =
        links.stream()
            .filter(l -> Math.min(l.from, l.to) >= first && Math.max(l.from, l.to) < first + count)
            .sorted(Comparator.comparingInt(Link::to))
            .toList();
    int[] layer = new int[count];
    for (Link link : inside) {
      if (link.from < link.to) {
        layer[link.to - first] = Math.max(layer[link.to - first], layer[link.from - first] + 1);
      }
    }
    Function<Link, Integer> passed = l -> Math.abs(layer[l.to - first] - layer[l.from - first]) - 1;
    int[] leaving = new int[count];
    int[] arriving = new int[count];
    for (Link link : inside) {
      if (passed.apply(link) > 0) {
        leaving[link.from - first]++;
        arriving[link.to - first]++;
      }
    }
    Map<Link, Integer> kept = new LinkedHashMap<>();
    int spent = 0;
    for (Link link : inside.stream().sorted(Comparator.comparing(passed)).toList()) {
      int cost = Math.max(passed.apply(link), 0);
      boolean crowded = Math.max(leaving[link.from - first], arriving[link.to - first]) >= CROWD;
      if (cost == 0 || (!crowded && spent + cost <= PASSAGES)) {
        spent += cost;
        kept.put(link, cost);
      }
    }
    return kept;
  }

  private static List<Integer> points(ElkEdgeSection route, int top) {
    List<Integer> points = new ArrayList<>();
    Collections.addAll(points, (int) route.getStartX(), top + (int) route.getStartY());
    route
        .getBendPoints()
        .forEach(bend -> Collections.addAll(points, (int) bend.getX(), top + (int) bend.getY()));
    Collections.addAll(points, (int) route.getEndX(), top + (int) route.getEndY());
    return points;
  }
}
