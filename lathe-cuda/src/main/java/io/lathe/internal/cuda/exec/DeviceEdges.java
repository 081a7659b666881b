package io.lathe.internal.cuda.exec;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.model.Signature;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.Function;

/** Holds a caller's device tensors to the inputs and outputs of a schedule. */
public final class DeviceEdges {
  private DeviceEdges() {}

  /** Returns the shapes of inputs whose types are exact, and fit the signature. */
  public static Map<String, Shape> shapes(Signature signature, Map<String, TensorType> inputs) {
    signature.checkTypes(inputs);
    return mapValues(
        inputs,
        type ->
            type.shape().orElseThrow(() -> new BadInputException(type + " is not an exact type")));
  }

  /** Returns the address of each input and output. */
  static Map<Buffer, Long> addresses(
      Map<String, View> inputViews,
      Map<String, DeviceTensor> inputs,
      Map<String, View> outputViews,
      Map<String, DeviceTensor> outputs) {
    Map<Buffer, Long> addresses = new HashMap<>();
    bind(inputViews, inputs, "input", addresses);
    bind(outputViews, outputs, "output", addresses);
    return addresses;
  }

  private static void bind(
      Map<String, View> edges,
      Map<String, DeviceTensor> given,
      String kind,
      Map<Buffer, Long> into) {
    check(types(edges), given, kind);
    edges.forEach(
        (name, view) -> into.put(view.buffer(), Objects.requireNonNull(given.get(name)).address()));
  }

  /** Requires exactly these tensors, which are a call's of one {@code kind}: input or output. */
  public static void check(
      Map<String, TensorType> wanted, Map<String, DeviceTensor> given, String kind) {
    for (String name : given.keySet()) {
      if (!wanted.containsKey(name)) {
        throw new BadInputException("the model has no " + kind + " '" + name + "'");
      }
    }
    wanted.forEach(
        (name, type) -> {
          DeviceTensor tensor = given.get(name);
          String subject = kind + " '" + name + "' ";
          if (tensor == null || !tensor.type().equals(type)) {
            String have = tensor == null ? "is missing" : "is " + tensor.type();
            throw new BadInputException(subject + have + ", but this call needs " + type);
          }
          if (tensor.address() % View.VECTOR_BYTES != 0
              || (tensor.address() == 0 && tensor.shape().size() > 0)) {
            throw new BadInputException(
                subject + "needs a device address that is a multiple of 16");
          }
        });
  }

  static SequencedMap<String, TensorType> types(Map<String, View> views) {
    return mapValues(views, DeviceEdges::typeOf);
  }

  private static TensorType typeOf(View view) {
    return TensorType.of(view.type().dataType(), view.shape());
  }

  public static <A, B> SequencedMap<String, B> mapValues(
      Map<String, A> map, Function<A, B> change) {
    SequencedMap<String, B> changed = new LinkedHashMap<>();
    map.forEach((name, value) -> changed.put(name, change.apply(value)));
    return changed;
  }
}
