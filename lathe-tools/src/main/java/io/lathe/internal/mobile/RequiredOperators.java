package io.lathe.internal.mobile;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.LatheException;
import io.lathe.internal.util.Segments;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;

/**
 * The kernels that a build of ONNX Runtime needs for some {@code .ort} files. They are read from
 * the files, since conversion fuses nodes and each kernel goes by the opset that last changed it.
 */
final class RequiredOperators {
  // The numbers of fields in ONNX Runtime's ort.fbs.
  private static final int SESSION_MODEL = 1;
  private static final int MODEL_GRAPH = 7;
  private static final int GRAPH_NODES = 2;
  private static final int NODE_DOMAIN = 2;
  private static final int NODE_SINCE_VERSION = 3;
  private static final int NODE_OP_TYPE = 5;
  private static final int NODE_ATTRIBUTES = 10;
  private static final int ATTRIBUTE_GRAPH = 7;

  private final Map<String, Map<Integer, Set<String>>> byDomainAndOpset = new TreeMap<>();

  /** Adds the operators of a file that ONNX Runtime has just written, and counts its nodes. */
  int add(Path file) {
    try (Arena arena = Arena.ofConfined()) {
      ByteBuffer bytes = Segments.map(file, arena).asByteBuffer().order(ByteOrder.LITTLE_ENDIAN);
      Fields graph =
          new Fields(bytes, bytes.getInt(0))
              .table(SESSION_MODEL)
              .flatMap(model -> model.table(MODEL_GRAPH))
              .orElseThrow(() -> new IOException("it holds no graph"));
      add(graph);
      return graph.tables(GRAPH_NODES).size();
    } catch (IOException | IndexOutOfBoundsException e) {
      throw new LatheException("cannot read the .ort file that ONNX Runtime wrote: " + e, e);
    }
  }

  private void add(Fields graph) {
    for (Fields node : graph.tables(GRAPH_NODES)) {
      String domain = node.text(NODE_DOMAIN);
      byDomainAndOpset
          .computeIfAbsent(domain.isEmpty() ? "ai.onnx" : domain, _ -> new TreeMap<>())
          .computeIfAbsent(node.integer(NODE_SINCE_VERSION), _ -> new TreeSet<>())
          .add(node.text(NODE_OP_TYPE));
      for (Fields attribute : node.tables(NODE_ATTRIBUTES)) {
        attribute.table(ATTRIBUTE_GRAPH).ifPresent(this::add);
      }
    }
  }

  /** Returns each operator once, as in {@code ai.onnx:Conv}. */
  List<String> names() {
    Set<String> names = new TreeSet<>();
    byDomainAndOpset.forEach(
        (domain, opsets) ->
            opsets.values().forEach(ops -> ops.forEach(op -> names.add(domain + ":" + op))));
    return List.copyOf(names);
  }

  /** Returns the file that ONNX Runtime's build takes as {@code --include_ops_by_config}. */
  String config() {
    StringBuilder text = new StringBuilder("# domain;opset;operators\n");
    byDomainAndOpset.forEach(
        (domain, opsets) ->
            opsets.forEach(
                (opset, ops) ->
                    text.append(domain + ";" + opset + ";" + String.join(",", ops) + "\n")));
    return text.toString();
  }

  /** A FlatBuffers table, whose first word leads back to the list of its fields' offsets. */
  private record Fields(ByteBuffer bytes, int start) {
    private Optional<Integer> position(int field) {
      int offsets = start - bytes.getInt(start);
      int entry = 4 + 2 * field;
      int offset = entry < bytes.getChar(offsets) ? bytes.getChar(offsets + entry) : 0;
      return offset == 0 ? Optional.empty() : Optional.of(start + offset);
    }

    private int follow(int position) {
      return position + bytes.getInt(position);
    }

    int integer(int field) {
      return position(field).map(bytes::getInt).orElse(0);
    }

    String text(int field) {
      return position(field)
          .map(this::follow)
          .map(at -> UTF_8.decode(bytes.slice(at + 4, bytes.getInt(at))).toString())
          .orElse("");
    }

    Optional<Fields> table(int field) {
      return position(field).map(at -> new Fields(bytes, follow(at)));
    }

    List<Fields> tables(int field) {
      return position(field).map(this::follow).stream()
          .flatMap(
              at ->
                  IntStream.rangeClosed(1, bytes.getInt(at))
                      .mapToObj(i -> new Fields(bytes, follow(at + 4 * i))))
          .toList();
    }
  }
}
