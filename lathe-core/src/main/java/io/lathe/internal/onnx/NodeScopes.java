package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.GraphProto;
import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.StringStringEntryProto;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.UserFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;

/** The module paths that PyTorch's exporter leaves in the metadata of nodes, which the IR drops. */
public final class NodeScopes {
  private static final String KEY = "pkg.torch.onnx.name_scopes";

  /** The exporter's name for the place of a node that one of its own passes has added. */
  private static final String NO_MODULE = "_empty_nn_module_stack";

  private static final Pattern QUOTED = Pattern.compile("'([^']*)'");

  private NodeScopes() {}

  /** Returns paths such as {@code layer1.0.conv1}, by the nodes' first outputs. */
  public static Map<String, String> read(Path file) {
    return UserFiles.read(
        file,
        () -> {
          try (Arena arena = Arena.ofConfined()) {
            MemorySegment bytes = Segments.map(file, arena);
            GraphProto.Builder graph = GraphProto.newBuilder();
            for (MemorySegment part :
                Wire.extract(bytes, ModelProto.GRAPH_FIELD_NUMBER, ModelProto.newBuilder())) {
              Wire.extract(part, GraphProto.INITIALIZER_FIELD_NUMBER, graph);
            }
            return scopes(graph.getNodeList());
          }
        });
  }

  private static Map<String, String> scopes(List<NodeProto> nodes) {
    Map<String, String> paths = new HashMap<>();
    for (NodeProto node : nodes) {
      for (StringStringEntryProto entry : node.getMetadataPropsList()) {
        if (entry.getKey().equals(KEY) && node.getOutputCount() > 0) {
          // A Python list: the root, each enclosing module by its whole path, and the operator.
          List<String> scopes =
              QUOTED.matcher(entry.getValue()).results().map(match -> match.group(1)).toList();
          if (scopes.size() > 1 && !entry.getValue().contains(NO_MODULE)) {
            paths.put(node.getOutput(0), scopes.get(scopes.size() - 2));
          }
        }
      }
    }
    return paths;
  }
}
