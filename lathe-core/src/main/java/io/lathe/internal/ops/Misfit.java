package io.lathe.internal.ops;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.size.Guard;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Dim;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The first node that cannot take the sizes of its operands, in a model whose inputs are fixed.
 *
 * @param position counts the nodes before it
 * @param broken the condition that fails, between two numbers
 */
public record Misfit(int position, Guard broken) {
  public static Optional<Misfit> in(OnnxModel model) {
    Graph graph = model.graph();
    Watch watch = new Watch(new ArrayList<>(), new ArrayList<>());
    Scope scope = new Scope(model.opset(), watch, Declarations.distrusted(), _ -> Optional.empty());
    scope.infer(graph.withNodes(List.of()), Fact::of);
    for (int i = 0; i < graph.nodes().size(); i++) {
      Node node = graph.nodes().get(i);
      watch.denied.clear();
      scope.infer(node, Map.of());
      if (node.is("Conv") || node.op().endsWith("Pool")) {
        // The rules only ask whether a window fits, as some runtimes take one that does not.
        watch.denied.forEach(watch::admit);
      }
      if (!watch.broken.isEmpty()) {
        return Optional.of(new Misfit(i, watch.broken.getFirst()));
      }
    }
    return Optional.empty();
  }

  private record Watch(List<Guard> broken, List<Guard> denied) implements Assumptions {
    @Override
    public Size size(Dim dim) {
      return AnyCall.INSTANCE.size(dim);
    }

    @Override
    public Dim dim(Size size) {
      return AnyCall.INSTANCE.dim(size);
    }

    @Override
    public Size simplify(Size size) {
      return size;
    }

    @Override
    public Size axis(Size size) {
      return AnyCall.INSTANCE.axis(size);
    }

    @Override
    public int choose(List<Guard> alternatives) {
      int chosen = AnyCall.INSTANCE.choose(alternatives);
      if (chosen < 0) {
        denied.addAll(alternatives);
      }
      return chosen;
    }

    @Override
    public boolean admit(Guard guard) {
      if (guard.symbols().isEmpty() && !guard.isProved()) {
        broken.add(guard);
      }
      return broken.isEmpty();
    }
  }
}
