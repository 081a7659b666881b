package io.lathe.internal.util;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.MemorySegment;

/** Streams memory of any size through a small buffer. */
public final class Segments {
  private static final int BUFFER_BYTES = 1 << 18;

  private Segments() {}

  public static void write(MemorySegment data, OutputStream out) throws IOException {
    byte[] buffer = bufferFor(data);
    for (long at = 0; at < data.byteSize(); at += buffer.length) {
      int count = (int) Math.min(buffer.length, data.byteSize() - at);
      MemorySegment.copy(data, JAVA_BYTE, at, buffer, 0, count);
      out.write(buffer, 0, count);
    }
  }

  /** Fills {@code data}, or throws {@link EOFException}. */
  public static void read(InputStream in, MemorySegment data) throws IOException {
    byte[] buffer = bufferFor(data);
    for (long at = 0; at < data.byteSize(); at += buffer.length) {
      int count = (int) Math.min(buffer.length, data.byteSize() - at);
      if (in.readNBytes(buffer, 0, count) != count) {
        throw new EOFException("the data is truncated");
      }
      MemorySegment.copy(buffer, 0, data, JAVA_BYTE, at, count);
    }
  }

  private static byte[] bufferFor(MemorySegment data) {
    return new byte[(int) Math.min(BUFFER_BYTES, data.byteSize())];
  }
}
