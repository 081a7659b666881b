package io.lathe.internal.graph;

import io.lathe.error.BadInputException;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One application of an operator.
 *
 * @param name unique in its graph and never empty; profiles and reports refer to it
 * @param domain empty for standard operators
 * @param inputs value names; an omitted optional one is empty, as in ONNX
 */
public record Node(
    String name,
    String domain,
    String op,
    List<String> inputs,
    List<String> outputs,
    Map<String, Attribute> attributes) {

  public Node {
    inputs = List.copyOf(inputs);
    outputs = List.copyOf(outputs);
    attributes = Collections.unmodifiableMap(new LinkedHashMap<>(attributes));
  }

  /** Whether this is the standard operator {@code standardOp}. */
  public boolean is(String standardOp) {
    return domain.isEmpty() && op.equals(standardOp);
  }

  public boolean hasInput(int index) {
    return index < inputs.size() && !inputs.get(index).isEmpty();
  }

  public String input(int index) {
    if (!hasInput(index)) {
      throw new BadInputException(this + " lacks input " + index);
    }
    return inputs.get(index);
  }

  /** Returns the first output. */
  public String output() {
    return outputs.getFirst();
  }

  public long intAttribute(String key, long fallback) {
    return attribute(key, Attribute.Int.class).map(Attribute.Int::value).orElse(fallback);
  }

  public float floatAttribute(String key, float fallback) {
    return attribute(key, Attribute.Real.class).map(Attribute.Real::value).orElse(fallback);
  }

  public String textAttribute(String key, String fallback) {
    return attribute(key, Attribute.Text.class).map(Attribute.Text::value).orElse(fallback);
  }

  public Optional<long[]> intsAttribute(String key) {
    return attribute(key, Attribute.Ints.class)
        .map(ints -> ints.values().stream().mapToLong(Long::longValue).toArray());
  }

  /** Returns an attribute if it is set; one of another kind is the file's fault. */
  public <T extends Attribute> Optional<T> attribute(String key, Class<T> kind) {
    Attribute value = attributes.get(key);
    if (value != null && !kind.isInstance(value)) {
      throw new BadInputException("attribute '" + key + "' of " + this + " has the wrong type");
    }
    return Optional.ofNullable(kind.cast(value));
  }

  public Node withInputs(List<String> values) {
    return new Node(name, domain, op, values, outputs, attributes);
  }

  public Node withOutputs(List<String> values) {
    return new Node(name, domain, op, inputs, values, attributes);
  }

  public Node withAttribute(String key, Attribute value) {
    Map<String, Attribute> changed = new LinkedHashMap<>(attributes);
    changed.put(key, value);
    return new Node(name, domain, op, inputs, outputs, changed);
  }

  @Override
  public String toString() {
    return op + " '" + name + "'";
  }
}
