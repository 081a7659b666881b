package io.lathe.internal.pack;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.seed.InputRole;
import io.lathe.internal.seed.Roles;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Finds the padding of a model. */
public final class Packer {
  private Packer() {}

  /** Returns the rows of a model's outputs that belong to padded tokens. */
  public static PaddedRows paddedRows(OnnxModel model) {
    Graph graph = model.graph();
    Map<String, InputRole> roles = Roles.of(graph);
    String mask =
        graph.inputs().stream()
            .filter(input -> roles.get(input) instanceof InputRole.Mask)
            .filter(input -> dims(graph, input).size() == 2)
            .findFirst()
            .orElseThrow(
                () ->
                    new BadInputException(
                        "padding cannot be ignored, as no input is a mask of [batch, length]: the model takes "
                            + graph.inputs()));
    Map<String, PaddedRows.Axes> outputs = new HashMap<>();
    for (String output : graph.outputs()) {
      List<Dim> dims = dims(graph, output);
      if (dims.size() > 2 && dims.subList(0, 2).equals(dims(graph, mask))) {
        outputs.put(output, new PaddedRows.Axes(dims.size(), 0, 1));
      }
    }
    return new PaddedRows(mask, true, outputs);
  }

  private static List<Dim> dims(Graph graph, String value) {
    return graph.type(value).flatMap(TensorType::dims).orElse(List.of());
  }
}
