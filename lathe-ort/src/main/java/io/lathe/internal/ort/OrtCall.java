package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import ai.onnxruntime.OrtException;
import io.lathe.error.BadInputException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.memory.CallOutputs;
import io.lathe.internal.onnx.Container;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.LongStream;

/** One call of a session, whose sequences, maps and optionals come and go as named tensors. */
final class OrtCall {
  /** The C API cannot make an empty sequence, but a model can. */
  private static final Map<DataType, Session> EMPTY_SEQUENCES = new ConcurrentHashMap<>();

  private static final String EMPTY_SEQUENCE = "sequence";

  /** Such an output keeps all of its session's memory allocated, so a small one is copied. */
  private static final long MIN_ADOPTED_BYTES = 256 << 10;

  private final OrtValues values;

  /** Each lasts only as long as the values. */
  private final Map<String, Tensor> outputs = new LinkedHashMap<>();

  /** The values of the outputs that are no part of a container. */
  private final Map<String, Long> plainOutputs = new HashMap<>();

  /** What a call must know of its model. */
  record Ports(List<Container> inputs, List<String> outputs, Map<String, Container> containers) {
    static Ports of(Graph graph) {
      Map<String, Container> containers = new HashMap<>();
      Container.among(graph, graph.outputs()).forEach(each -> containers.put(each.name(), each));
      return new Ports(
          Container.among(graph, graph.inputs()),
          graph.outputs().stream().distinct().toList(),
          containers);
    }
  }

  OrtCall(OrtValues values) {
    this.values = values;
  }

  /** Returns outputs that the garbage collector frees. */
  Map<String, Tensor> copies(long session, Ports ports, Map<String, Tensor> inputs)
      throws OrtException {
    run(session, ports, inputs);
    outputs.replaceAll((_, view) -> clearPadding(view.copy()));
    return outputs;
  }

  /** Returns outputs that are freed on closing. Large ones stay where ONNX Runtime wrote them. */
  Tensors serve(long session, Ports ports, Map<String, Tensor> inputs) throws OrtException {
    run(session, ports, inputs);
    try (CallOutputs served = new CallOutputs()) {
      outputs.forEach(
          (name, view) ->
              clearPadding(
                  Optional.ofNullable(plainOutputs.get(name))
                      .filter(_ -> view.data().byteSize() >= MIN_ADOPTED_BYTES)
                      .flatMap(value -> values.disown(value, view))
                      .map(release -> served.adopt(name, view, release))
                      .orElseGet(() -> served.copy(name, view))));
      return served.finish();
    }
  }

  /** The rest of a narrow type's last byte is whatever its memory held before. */
  private static Tensor clearPadding(Tensor output) {
    int used = (int) (output.shape().size() % Byte.SIZE * output.dataType().bits() % Byte.SIZE);
    if (used > 0) {
      MemorySegment data = output.data();
      long last = data.byteSize() - 1;
      data.set(JAVA_BYTE, last, (byte) (data.get(JAVA_BYTE, last) & ~(-1 << used)));
    }
    return output;
  }

  private void run(long session, Ports ports, Map<String, Tensor> inputs) throws OrtException {
    long[] results = values.run(session, feeds(ports, inputs), ports.outputs());
    for (int i = 0; i < results.length; i++) {
      String name = ports.outputs().get(i);
      Container container = ports.containers().get(name);
      if (container == null) {
        tensor(name, results[i]);
        plainOutputs.put(name, results[i]);
      } else if (!container.optional() || values.isPresent(results[i])) {
        switch (container) {
          case Container.Maybe _ -> tensor(name, results[i]);
          case Container.Sequence sequence -> elements(sequence, results[i]);
          case Container.Table table when table.rows() -> rows(table, results[i]);
          case Container.Table _ -> entries(name, results[i]);
        }
      }
    }
  }

  Map<String, Long> feeds(Ports ports, Map<String, Tensor> inputs) throws OrtException {
    Map<String, Tensor> left = new HashMap<>(inputs);
    Map<String, Long> feeds = new HashMap<>();
    for (Container container : ports.inputs()) {
      List<String> names = container.parts(inputs.keySet());
      if (!names.isEmpty()) {
        List<Tensor> parts =
            names.stream().map(name -> Objects.requireNonNull(left.remove(name))).toList();
        feeds.put(
            container.name(),
            switch (container) {
              case Container.Maybe _ -> values.of(parts.getFirst());
              case Container.Sequence sequence ->
                  names.getFirst().endsWith(Container.EMPTY) ? empty(sequence) : sequence(parts);
              case Container.Table table -> table(table, parts);
            });
      }
    }
    for (Map.Entry<String, Tensor> input : left.entrySet()) {
      feeds.put(input.getKey(), values.of(input.getValue()));
    }
    return feeds;
  }

  private long sequence(List<Tensor> elements) throws OrtException {
    long[] parts = new long[elements.size()];
    for (int i = 0; i < parts.length; i++) {
      parts[i] = values.of(elements.get(i));
    }
    return values.compose(OrtValues.SEQUENCE, parts);
  }

  private long empty(Container.Sequence sequence) throws OrtException {
    Session maker = EMPTY_SEQUENCES.computeIfAbsent(sequence.element().dataType(), OrtCall::maker);
    return values.run(maker.handle(), Map.of(), List.of(EMPTY_SEQUENCE))[0];
  }

  private static Session maker(DataType type) {
    GraphBuilder graph = new GraphBuilder(11);
    Map<String, Attribute> dtype = Map.of("dtype", new Attribute.Int(type.onnxCode()));
    graph.add(new Node("empty", "", "SequenceEmpty", List.of(), List.of(EMPTY_SEQUENCE), dtype));
    return Session.open(
        Model.of(graph.build(EMPTY_SEQUENCE)), SessionSettings.UNOPTIMIZED.withThreads(1));
  }

  private long table(Container.Table table, List<Tensor> parts) throws OrtException {
    Tensor keys = parts.getFirst();
    Tensor all = parts.getLast();
    long size = keys.shape().size();
    // ONNX Runtime would drop the later values of a key without a word.
    if (parts.size() != 2
        || all.shape().dim(-1) != size
        || new HashSet<>(keys(keys)).size() != size) {
      throw new BadInputException(
          "the map '%1$s' needs distinct '%1$s.keys', and one of '%1$s.values' for each"
              .formatted(table.name()));
    }
    if (!table.rows()) {
      return values.compose(OrtValues.MAP, values.of(keys), values.of(all));
    }
    long[] maps = new long[Math.toIntExact(all.shape().dim(0))];
    long bytes = all.dataType().byteSize(size);
    for (int i = 0; i < maps.length; i++) {
      Tensor row = Tensor.wrap(all.dataType(), keys.shape(), all.data().asSlice(i * bytes, bytes));
      maps[i] = values.compose(OrtValues.MAP, values.of(keys), values.of(row));
    }
    return values.compose(OrtValues.SEQUENCE, maps);
  }

  private static List<?> keys(Tensor keys) {
    return keys.dataType() == DataType.STRING
        ? keys.strings()
        : LongStream.of(keys.toLongs()).boxed().toList();
  }

  private void tensor(String name, long value) throws OrtException {
    require(name, value, OrtValues.TENSOR);
    outputs.put(name, values.view(value));
  }

  private void elements(Container.Sequence sequence, long value) throws OrtException {
    require(sequence.name(), value, OrtValues.SEQUENCE);
    long length = values.length(value);
    if (length == 0) {
      outputs.put(sequence.name() + Container.EMPTY, none(sequence.element().dataType()));
    }
    for (long i = 0; i < length; i++) {
      tensor(sequence.part(i), values.part(value, i));
    }
  }

  private void entries(String name, long map) throws OrtException {
    require(name, map, OrtValues.MAP);
    tensor(name + Container.KEYS, values.part(map, 0));
    tensor(name + Container.VALUES, values.part(map, 1));
  }

  private void rows(Container.Table table, long maps) throws OrtException {
    require(table.name(), maps, OrtValues.SEQUENCE);
    long count = values.length(maps);
    Tensor keys =
        count == 0 ? none(table.key()) : values.view(values.part(values.part(maps, 0), 0));
    Tensor all = values.zeros(table.value(), Shape.of(count, keys.shape().size()));
    List<?> first = keys(keys);
    for (long i = 0; i < count; i++) {
      try (OrtValues row = values.another()) {
        long map = row.part(maps, i);
        Tensor cells = row.view(row.part(map, 1));
        if (cells.dataType() != table.value() || !keys(row.view(row.part(map, 0))).equals(first)) {
          throw new UnsupportedModelException(
              "the maps of output '" + table.name() + "' differ in their keys, or from their type");
        }
        all.data().asSlice(i * cells.data().byteSize()).copyFrom(cells.data());
      }
    }
    outputs.put(table.name() + Container.KEYS, keys);
    outputs.put(table.name() + Container.VALUES, all);
  }

  private static Tensor none(DataType type) {
    Shape shape = Shape.of(0);
    return type == DataType.STRING ? Tensor.ofStrings(shape, List.of()) : Tensor.zeros(type, shape);
  }

  private void require(String name, long value, int kind) throws OrtException {
    if (!values.is(value, kind)) {
      throw new UnsupportedModelException(
          "output '%s' is not a %s"
              .formatted(name, kind == OrtValues.TENSOR ? "tensor" : "container as declared"));
    }
  }
}
