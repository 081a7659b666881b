package io.lathe.internal.kernel.partition;

import io.lathe.internal.graph.Graph;
import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.rewrite.InputBranches;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** The ways through a model's {@link InputBranches}. A way is the outcome of each condition. */
public final class Ways implements AutoCloseable {
  private final InputBranches branches;
  private final Runner conditions;

  public Ways(InputBranches branches) {
    this.branches = branches;
    this.conditions =
        new Runner(
            Model.of(branches.conditions()), SessionSettings.UNOPTIMIZED.withThreads(1), List.of());
  }

  Model whole() {
    return Model.of(branches.model());
  }

  List<Boolean> of(Map<String, Tensor> call) {
    Graph graph = branches.conditions().graph();
    Map<String, Tensor> values = new HashMap<>(call);
    values.keySet().retainAll(graph.inputs());
    if (!graph.nodes().isEmpty()) {
      values.putAll(conditions.run(values));
    }
    return graph.outputs().stream()
        .map(name -> Objects.requireNonNull(values.get(name)).getLong(0) != 0)
        .toList();
  }

  /** Returns calls by their way, in the order of the first that takes each. */
  public Map<List<Boolean>, List<Map<String, Tensor>>> group(List<Map<String, Tensor>> calls) {
    return calls.stream()
        .collect(Collectors.groupingBy(this::of, LinkedHashMap::new, Collectors.toList()));
  }

  /** Returns the model of one way, rewritten and with the signature of the whole. */
  public Model model(List<Boolean> way) {
    return Model.of(new Rewriter(new OrtEvaluator()).rewrite(branches.taking(way)).model());
  }

  @Override
  public void close() {
    conditions.close();
  }
}
