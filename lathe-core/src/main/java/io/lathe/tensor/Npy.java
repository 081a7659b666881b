package io.lathe.tensor;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_32LE;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.util.Segments;
import io.lathe.internal.util.UserFiles;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** NumPy's file of one array, as {@code numpy.save} writes it. */
public final class Npy {
  private Npy() {}

  /**
   * Reads an array of numbers or strings, in any byte order and axis order.
   *
   * @throws BadInputException naming the file and its fault
   */
  public static Tensor read(Path file) {
    return UserFiles.read(
        file,
        () -> {
          try (InputStream in = Files.newInputStream(file)) {
            return decode(in, Files.size(file));
          }
        });
  }

  /**
   * Writes an array atomically.
   *
   * @throws BadInputException if NumPy lacks the element type, or the file cannot be written
   */
  public static void write(Path file, Tensor tensor) {
    NpyHeader header = NpyHeader.of(tensor);
    AtomicFiles.write(file, out -> encode(header, tensor, out));
  }

  /** Reads one array from a stream that holds at most {@code available} bytes. */
  static Tensor decode(InputStream in, long available) throws IOException {
    NpyHeader header = NpyHeader.read(in);
    DataType type = header.dataType();
    Shape shape = header.shape();
    if (shape.size() > available / header.elementBytes()) {
      throw new BadInputException("the data is truncated: too few bytes for " + type + shape);
    }
    MemorySegment data = allocate(shape.size() * header.elementBytes());
    Segments.read(in, data);
    if (header.bigEndian()) {
      reverseWords(data, header.wordBytes());
    }
    if (header.fortranOrder()) {
      data = toRowMajor(data, shape, header.elementBytes());
    }
    return type == DataType.STRING
        ? Tensor.ofStrings(shape, strings(header, data))
        : Tensor.wrap(type, shape, data);
  }

  static void encode(NpyHeader header, Tensor tensor, OutputStream out) throws IOException {
    out.write(header.toBytes());
    if (tensor.dataType() == DataType.STRING) {
      for (String text : tensor.strings()) {
        out.write(Arrays.copyOf(text.getBytes(UTF_32LE), header.elementBytes()));
      }
    } else {
      Segments.write(tensor.data(), out);
    }
  }

  private static MemorySegment allocate(long bytes) {
    return Tensor.zeros(DataType.UINT8, Shape.of(bytes)).data();
  }

  private static void reverseWords(MemorySegment data, int width) {
    for (long word = 0; word < data.byteSize(); word += width) {
      for (long low = word, high = word + width - 1; low < high; low++, high--) {
        byte first = data.get(JAVA_BYTE, low);
        data.set(JAVA_BYTE, low, data.get(JAVA_BYTE, high));
        data.set(JAVA_BYTE, high, first);
      }
    }
  }

  private static MemorySegment toRowMajor(MemorySegment columnMajor, Shape shape, int width) {
    long[] dims = shape.toArray();
    long[] strides = new long[dims.length];
    for (int axis = 0; axis < dims.length; axis++) {
      strides[axis] = axis == 0 ? width : strides[axis - 1] * dims[axis - 1];
    }
    MemorySegment rowMajor = allocate(columnMajor.byteSize());
    long[] index = new long[dims.length];
    long from = 0;
    for (long to = 0; to < rowMajor.byteSize(); to += width) {
      MemorySegment.copy(columnMajor, from, rowMajor, to, width);
      for (int axis = dims.length - 1; axis >= 0; axis--) {
        from += strides[axis];
        if (++index[axis] < dims[axis]) {
          break;
        }
        from -= strides[axis] * dims[axis];
        index[axis] = 0;
      }
    }
    return rowMajor;
  }

  private static List<String> strings(NpyHeader header, MemorySegment data) {
    Charset charset = header.kind() == 'U' ? UTF_32LE : UTF_8;
    List<String> strings = new ArrayList<>();
    for (long at = 0; at < data.byteSize(); at += header.elementBytes()) {
      // The UTF-32 decoder would drop a leading U+FEFF, so a NUL goes first and is cut off again.
      int lead = header.wordBytes();
      ByteBuffer bytes = ByteBuffer.allocate(lead + header.elementBytes());
      MemorySegment.copy(data, JAVA_BYTE, at, bytes.array(), lead, header.elementBytes());
      try {
        String padded = charset.newDecoder().decode(bytes).toString();
        int end = padded.length();
        while (end > 1 && padded.charAt(end - 1) == '\0') {
          end--;
        }
        strings.add(padded.substring(1, end));
      } catch (CharacterCodingException e) {
        throw new BadInputException("string " + strings.size() + " is not valid " + charset, e);
      }
    }
    return strings;
  }
}
