package io.lathe.internal.util;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** Maps files into memory, and streams memory of any size through a small buffer. */
public final class Segments {
  private static final int BUFFER_BYTES = 1 << 18;

  private Segments() {}

  /** Maps a whole file for reading, for as long as the arena lives. */
  public static MemorySegment map(Path file, Arena arena) throws IOException {
    try (FileChannel channel = FileChannel.open(file)) {
      return channel.map(FileChannel.MapMode.READ_ONLY, 0, channel.size(), arena);
    }
  }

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
