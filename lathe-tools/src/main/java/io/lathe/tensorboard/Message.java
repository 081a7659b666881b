package io.lathe.tensorboard;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.protobuf.CodedOutputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;

/**
 * A protobuf message, written field by field. The few that TensorBoard reads do not justify a
 * dependency on TensorFlow's generated classes.
 */
final class Message {
  private static final int BUFFER_BYTES = 64;

  private final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
  private final CodedOutputStream out = CodedOutputStream.newInstance(bytes, BUFFER_BYTES);

  private interface Write {
    void run() throws IOException;
  }

  Message integer(int field, long value) {
    return write(() -> out.writeInt64(field, value));
  }

  Message float32(int field, float value) {
    return write(() -> out.writeFloat(field, value));
  }

  Message float64(int field, double... values) {
    for (double value : values) {
      write(() -> out.writeDouble(field, value));
    }
    return this;
  }

  Message bytes(int field, byte[] value) {
    return write(() -> out.writeByteArray(field, value));
  }

  Message text(int field, String value) {
    return bytes(field, value.getBytes(UTF_8));
  }

  Message message(int field, Message value) {
    return bytes(field, value.toBytes());
  }

  byte[] toBytes() {
    write(out::flush);
    return bytes.toByteArray();
  }

  private Message write(Write write) {
    try {
      write.run();
      return this;
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
