package io.lathe.internal.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.internal.util.Segments;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.lang.reflect.Constructor;
import java.lang.reflect.RecordComponent;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads what an {@link MessageEncoder} wrote. */
final class MessageDecoder {
  private final DataInputStream in;
  private final MappedWeights weights = new MappedWeights();
  private final List<Class<?>> classes = new ArrayList<>();
  private final Map<Class<?>, Constructor<?>> constructors = new HashMap<>();

  MessageDecoder(InputStream in) {
    this.in = new DataInputStream(new BufferedInputStream(in, 1 << 16));
  }

  <T> T receive(Class<T> type) throws IOException {
    try {
      Object value = read();
      if (!type.isInstance(value)) {
        throw new IOException("expected a " + type.getName() + ", and got " + value);
      }
      return type.cast(value);
    } catch (ReflectiveOperationException e) {
      throw new IOException("the two processes have different classes", e);
    }
  }

  private @Nullable Object read() throws IOException, ReflectiveOperationException {
    return switch (Tag.of(in.readByte())) {
      case NULL -> null;
      case BOOLEAN -> in.readBoolean();
      case INT -> in.readInt();
      case LONG -> in.readLong();
      case FLOAT -> in.readFloat();
      case DOUBLE -> in.readDouble();
      case STRING -> new String(bytes(), UTF_8);
      case OPAQUE -> new Opaque(bytes());
      case DURATION -> Duration.parse(new String(bytes(), UTF_8));
      case OPTIONAL -> Optional.ofNullable(read());
      case PATH -> Path.of(new String(bytes(), UTF_8));
      case OPTIONAL_INT -> elements().stream().mapToInt(Integer.class::cast).findFirst();
      case LIST -> elements();
      case SET -> new LinkedHashSet<>(elements());
      case MAP -> entries();
      case ENUM -> type().getField(in.readUTF()).get(null);
      case RECORD -> fields();
      case MODEL -> model();
      case TENSOR -> tensor();
    };
  }

  private byte[] bytes() throws IOException {
    byte[] bytes = new byte[in.readInt()];
    in.readFully(bytes);
    return bytes;
  }

  private List<@Nullable Object> elements() throws IOException, ReflectiveOperationException {
    List<@Nullable Object> elements = new ArrayList<>();
    for (int left = in.readInt(); left > 0; left--) {
      elements.add(read());
    }
    return elements;
  }

  private Map<?, ?> entries() throws IOException, ReflectiveOperationException {
    Map<@Nullable Object, @Nullable Object> entries = new LinkedHashMap<>();
    for (int left = in.readInt(); left > 0; left--) {
      entries.put(read(), read());
    }
    return entries;
  }

  private Class<?> type() throws IOException, ClassNotFoundException {
    int known = in.readInt();
    if (known >= 0) {
      return classes.get(known);
    }
    String name = in.readUTF();
    if (!name.startsWith("io.lathe.")) {
      throw new ClassNotFoundException(name + " is not Lathe's");
    }
    classes.add(Class.forName(name));
    return classes.getLast();
  }

  private Object fields() throws IOException, ReflectiveOperationException {
    Class<?> type = type();
    Constructor<?> constructor = constructors.get(type);
    if (constructor == null) {
      constructor =
          type.getDeclaredConstructor(
              Arrays.stream(type.getRecordComponents())
                  .map(RecordComponent::getType)
                  .toArray(Class<?>[]::new));
      constructors.put(type, constructor);
    }
    @Nullable Object[] fields = new Object[constructor.getParameterCount()];
    for (int i = 0; i < fields.length; i++) {
      fields[i] = read();
    }
    return constructor.newInstance(fields);
  }

  private Model model() throws IOException, ReflectiveOperationException {
    Object source = read();
    OnnxModel onnx = receive(OnnxModel.class);
    return source instanceof String file ? Model.of(onnx, Path.of(file)) : Model.of(onnx);
  }

  private Tensor tensor() throws IOException, ReflectiveOperationException {
    DataType type = receive(DataType.class);
    List<?> dims = receive(List.class);
    Shape shape = Shape.of(dims.stream().mapToLong(Long.class::cast).toArray());
    return switch (read()) {
      case List<?> strings ->
          Tensor.ofStrings(shape, strings.stream().map(String.class::cast).toList());
      case Address address -> Tensor.wrap(type, shape, weights.at(address));
      case null, default -> {
        Tensor tensor = Tensor.zeros(type, shape);
        Segments.read(in, tensor.data());
        yield tensor;
      }
    };
  }
}
