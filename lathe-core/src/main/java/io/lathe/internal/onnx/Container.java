package io.lathe.internal.onnx;

import ai.onnx.proto.OnnxMl.TypeProto;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Opaque;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.TensorType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * An input or output that is not a plain tensor, and the named tensors, its parts, that stand for
 * it in a call. An optional one that is absent has no parts.
 */
public sealed interface Container {
  /** Ends the name under which a signature lists all the elements of a sequence. */
  String ELEMENTS = "[*]";

  /** Ends the name of the empty tensor that stands for a sequence without elements. */
  String EMPTY = "[]";

  String KEYS = ".keys";
  String VALUES = ".values";
  Pattern ELEMENT = Pattern.compile("(?s)(.*)\\[(0|[1-9]\\d{0,8})?]");

  String name();

  boolean optional();

  /** Returns the types of the parts, as a signature lists them. */
  SequencedMap<String, TensorType> ports();

  /** Returns those of a call's names that are this container's parts, in order. */
  default List<String> parts(Set<String> names) {
    return ports().keySet().stream().filter(names::contains).toList();
  }

  /** An optional tensor, which goes by its own name. */
  record Maybe(String name, TensorType type) implements Container {
    @Override
    public boolean optional() {
      return true;
    }

    @Override
    public SequencedMap<String, TensorType> ports() {
      return new LinkedHashMap<>(Map.of(name, type));
    }
  }

  /** A sequence of tensors: {@code name[0]}, {@code name[1]} and so on, or else {@code name[]}. */
  record Sequence(String name, boolean optional, TensorType element) implements Container {
    @Override
    public SequencedMap<String, TensorType> ports() {
      return new LinkedHashMap<>(Map.of(name + ELEMENTS, element));
    }

    @Override
    public List<String> parts(Set<String> names) {
      List<String> parts = new ArrayList<>();
      while (names.contains(part(parts.size()))) {
        parts.add(part(parts.size()));
      }
      return parts.isEmpty() && names.contains(name + EMPTY) ? List.of(name + EMPTY) : parts;
    }

    public String part(long index) {
      return name + "[" + index + "]";
    }
  }

  /**
   * A map of scalars: {@code name.keys} and {@code name.values}.
   *
   * @param rows whether it is a sequence of maps with the same keys, as ZipMap makes. The values
   *     then have a row for each map.
   */
  record Table(String name, boolean optional, DataType key, DataType value, boolean rows)
      implements Container {
    @Override
    public SequencedMap<String, TensorType> ports() {
      Dim size = new Dim.Symbol(name + ".size");
      SequencedMap<String, TensorType> ports = new LinkedHashMap<>();
      ports.put(name + KEYS, TensorType.of(key, List.of(size)));
      ports.put(
          name + VALUES,
          TensorType.of(value, rows ? List.of(new Dim.Unknown(), size) : List.of(size)));
      return ports;
    }
  }

  /** Returns nothing for a tensor, and for a type that ONNX Runtime cannot pass either. */
  static Optional<Container> of(Graph graph, String name) {
    Opaque declared = graph.otherTypes().get(name);
    if (declared == null) {
      return Optional.empty();
    }
    TypeProto type = declared.parse(TypeProto.parser());
    boolean optional = type.hasOptionalType();
    return of(name, optional, optional ? type.getOptionalType().getElemType() : type);
  }

  private static Optional<Container> of(String name, boolean optional, TypeProto type) {
    boolean many = type.hasSequenceType();
    TypeProto each = many ? type.getSequenceType().getElemType() : type;
    if (!each.hasMapType()) {
      return Types.read(each)
          .map(tensor -> many ? new Sequence(name, optional, tensor) : new Maybe(name, tensor));
    }
    return DataType.findOnnxCode(each.getMapType().getKeyType())
        .flatMap(
            key ->
                Types.read(each.getMapType().getValueType())
                    .map(value -> new Table(name, optional, key, value.dataType(), many)));
  }

  /** Returns the containers among some of a graph's values. */
  static List<Container> among(Graph graph, List<String> names) {
    return names.stream().flatMap(name -> of(graph, name).stream()).toList();
  }

  /** Returns those of a call's names that stand for a value: its own, or its parts'. */
  static List<String> partsOf(Graph graph, String value, Set<String> names) {
    return of(graph, value)
        .map(container -> container.parts(names))
        .orElse(names.contains(value) ? List.of(value) : List.of());
  }

  /** Returns the name of the sequence that a tensor of this name would be a part of. */
  static Optional<String> sequenceOf(String part) {
    Matcher element = ELEMENT.matcher(part);
    return element.matches() ? Optional.of(element.group(1)) : Optional.empty();
  }
}
