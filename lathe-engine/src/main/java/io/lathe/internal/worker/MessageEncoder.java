package io.lathe.internal.worker;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.internal.graph.Opaque;
import io.lathe.internal.util.Segments;
import io.lathe.model.Model;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.reflect.RecordComponent;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Writes Lathe's records for a {@link MessageDecoder} that has the same classes. Unlike JSON or
 * Java's serialization, this streams tensors of any size past the heap and takes no time to start.
 */
final class MessageEncoder {
  /** Says where a model's weight can be mapped from, if it should not travel. */
  interface Sharing {
    Sharing NONE = (_, _) -> Optional.empty();

    Optional<Address> share(Model model, Tensor weight);
  }

  private final DataOutputStream out;
  private final Sharing sharing;
  private final Map<Class<?>, Integer> classes = new HashMap<>();
  private final Map<Class<?>, RecordComponent[]> components = new HashMap<>();
  private @Nullable Model within;

  MessageEncoder(OutputStream out, Sharing sharing) {
    this.out = new DataOutputStream(new BufferedOutputStream(out, 1 << 16));
    this.sharing = sharing;
  }

  synchronized void send(Object message) throws IOException {
    write(message);
    out.flush();
  }

  private void write(@Nullable Object value) throws IOException {
    switch (value) {
      case null -> tag(Tag.NULL);
      case Boolean flag -> tag(Tag.BOOLEAN).writeBoolean(flag);
      case Integer number -> tag(Tag.INT).writeInt(number);
      case Long number -> tag(Tag.LONG).writeLong(number);
      case Float number -> tag(Tag.FLOAT).writeInt(Float.floatToRawIntBits(number));
      case Double number -> tag(Tag.DOUBLE).writeDouble(number);
      case String text -> bytes(Tag.STRING, text.getBytes(UTF_8));
      case Opaque opaque -> bytes(Tag.OPAQUE, opaque.bytes());
      case Duration time -> bytes(Tag.DURATION, time.toString().getBytes(UTF_8));
      case Path path -> bytes(Tag.PATH, path.toString().getBytes(UTF_8));
      case OptionalInt number -> elements(Tag.OPTIONAL_INT, number.stream().boxed().toList());
      case Optional<?> optional -> {
        tag(Tag.OPTIONAL);
        write(optional.orElse(null));
      }
      case List<?> list -> elements(Tag.LIST, list);
      case Set<?> set -> elements(Tag.SET, set);
      case Map<?, ?> map -> {
        tag(Tag.MAP).writeInt(map.size());
        for (Map.Entry<?, ?> entry : map.entrySet()) {
          write(entry.getKey());
          write(entry.getValue());
        }
      }
      case Enum<?> constant -> {
        type(Tag.ENUM, constant.getDeclaringClass());
        out.writeUTF(constant.name());
      }
      case Record record -> fields(record);
      case Model model -> model(model);
      case Tensor tensor -> tensor(tensor);
      default -> throw new IllegalArgumentException("cannot send a " + value.getClass());
    }
  }

  private DataOutputStream tag(Tag tag) throws IOException {
    out.writeByte(tag.code());
    return out;
  }

  private void bytes(Tag tag, byte[] bytes) throws IOException {
    tag(tag).writeInt(bytes.length);
    out.write(bytes);
  }

  private void elements(Tag tag, Collection<?> elements) throws IOException {
    tag(tag).writeInt(elements.size());
    for (Object element : elements) {
      write(element);
    }
  }

  /** Writes a class's number, and its name too the first time. */
  private void type(Tag tag, Class<?> type) throws IOException {
    Integer known = classes.putIfAbsent(type, classes.size());
    tag(tag).writeInt(known == null ? -1 : known);
    if (known == null) {
      out.writeUTF(type.getName());
    }
  }

  private void fields(Record record) throws IOException {
    type(Tag.RECORD, record.getClass());
    try {
      for (RecordComponent component :
          components.computeIfAbsent(record.getClass(), Class::getRecordComponents)) {
        write(component.getAccessor().invoke(record));
      }
    } catch (ReflectiveOperationException e) {
      throw new IllegalArgumentException("cannot send a " + record.getClass(), e);
    }
  }

  private void model(Model model) throws IOException {
    tag(Tag.MODEL);
    write(model.source().map(Path::toString).orElse(null));
    within = model;
    try {
      write(model.onnx());
    } finally {
      within = null;
    }
  }

  private void tensor(Tensor tensor) throws IOException {
    tag(Tag.TENSOR);
    write(tensor.dataType());
    write(Arrays.stream(tensor.shape().toArray()).boxed().toList());
    if (tensor.dataType() == DataType.STRING) {
      write(tensor.strings());
      return;
    }
    Optional<Address> address = within == null ? Optional.empty() : sharing.share(within, tensor);
    write(address.orElse(null));
    if (address.isEmpty()) {
      Segments.write(tensor.data(), out);
    }
  }
}
