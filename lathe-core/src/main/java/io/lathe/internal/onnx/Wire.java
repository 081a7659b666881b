package io.lathe.internal.onnx;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import com.google.protobuf.CodedOutputStream;
import com.google.protobuf.InvalidProtocolBufferException;
import com.google.protobuf.Message;
import com.google.protobuf.WireFormat;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/**
 * Takes one field out of a serialized protobuf message, or puts one in, without touching its bytes.
 * Weights bypass the protobuf library this way, as it would copy them to the heap.
 */
final class Wire {
  private static final int MAX_VARINT_BYTES = 10;

  private final MemorySegment message;
  private long position;

  private Wire(MemorySegment message) {
    this.message = message;
  }

  /** Parses all of {@code message} into {@code rest} but one field, whose values are returned. */
  static List<MemorySegment> extract(MemorySegment message, int field, Message.Builder rest)
      throws InvalidProtocolBufferException {
    List<MemorySegment> values = new ArrayList<>();
    Wire wire = new Wire(message);
    long unparsed = 0;
    while (wire.position < message.byteSize()) {
      long start = wire.position;
      int tag = (int) wire.varint();
      MemorySegment value = wire.value(tag);
      if (tag == delimitedTag(field)) {
        merge(message.asSlice(unparsed, start - unparsed), rest);
        values.add(value);
        unparsed = wire.position;
      }
    }
    merge(message.asSlice(unparsed), rest);
    return values;
  }

  /** Returns the pieces of a field whose value is the concatenation of {@code value}. */
  static List<MemorySegment> field(int field, List<MemorySegment> value) {
    byte[] prefix = new byte[2 * MAX_VARINT_BYTES];
    CodedOutputStream out = CodedOutputStream.newInstance(prefix);
    try {
      out.writeUInt32NoTag(delimitedTag(field));
      out.writeUInt64NoTag(size(value));
    } catch (IOException e) {
      throw new AssertionError("two varints fit the buffer", e);
    }
    List<MemorySegment> pieces = new ArrayList<>();
    pieces.add(MemorySegment.ofArray(Arrays.copyOf(prefix, out.getTotalBytesWritten())));
    pieces.addAll(value);
    return pieces;
  }

  /** Returns the pieces of {@code message} with {@code moreFields} appended. */
  static List<MemorySegment> message(Message message, List<MemorySegment> moreFields) {
    List<MemorySegment> pieces = new ArrayList<>();
    pieces.add(MemorySegment.ofArray(message.toByteArray()));
    pieces.addAll(moreFields);
    return pieces;
  }

  static long size(List<MemorySegment> pieces) {
    return pieces.stream().mapToLong(MemorySegment::byteSize).sum();
  }

  private static int delimitedTag(int field) {
    return field << 3 | WireFormat.WIRETYPE_LENGTH_DELIMITED;
  }

  private static void merge(MemorySegment fields, Message.Builder into)
      throws InvalidProtocolBufferException {
    into.mergeFrom(fields.toArray(JAVA_BYTE));
  }

  private MemorySegment value(int tag) throws InvalidProtocolBufferException {
    if (WireFormat.getTagFieldNumber(tag) == 0) {
      throw new InvalidProtocolBufferException("a field has the number 0");
    }
    return switch (WireFormat.getTagWireType(tag)) {
      case WireFormat.WIRETYPE_VARINT -> {
        varint();
        yield MemorySegment.NULL;
      }
      case WireFormat.WIRETYPE_FIXED32 -> take(Integer.BYTES);
      case WireFormat.WIRETYPE_FIXED64 -> take(Long.BYTES);
      case WireFormat.WIRETYPE_LENGTH_DELIMITED -> take(varint());
      default -> throw new InvalidProtocolBufferException("a field has an unknown encoding");
    };
  }

  private long varint() throws InvalidProtocolBufferException {
    long value = 0;
    for (int i = 0; i < MAX_VARINT_BYTES; i++) {
      byte next = take(1).get(JAVA_BYTE, 0);
      value |= (long) (next & 0x7f) << (7 * i);
      if (next >= 0) {
        return value;
      }
    }
    throw new InvalidProtocolBufferException("a number is too long");
  }

  private MemorySegment take(long bytes) throws InvalidProtocolBufferException {
    if (bytes < 0 || bytes > message.byteSize() - position) {
      throw new InvalidProtocolBufferException("it ends in the middle of a field");
    }
    position += bytes;
    return message.asSlice(position - bytes, bytes);
  }
}
