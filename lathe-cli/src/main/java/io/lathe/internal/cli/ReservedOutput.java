package io.lathe.internal.cli;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.LatheException;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;

/**
 * Standard output, kept for a protocol. Whatever else the process prints goes to standard error,
 * even from native libraries and the JVM itself, which do not know {@code System.out}.
 */
final class ReservedOutput extends OutputStream {
  private static final Linker LINKER = Linker.nativeLinker();
  private static final int EINTR = 4;

  private final int descriptor;

  // Java cannot wrap a descriptor, and /dev/fd cannot open the sockets that Node.js gives children.
  private final MethodHandle write =
      function(
          "write",
          FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_LONG),
          Linker.Option.captureCallState("errno"));

  private ReservedOutput(int descriptor) {
    this.descriptor = descriptor;
  }

  /** Takes standard output for the rest of the process's life. */
  static OutputStream take() {
    System.out.flush();
    System.setOut(System.err);
    if (LINKER.defaultLookup().find("dup2").isEmpty()) {
      return new FileOutputStream(FileDescriptor.out);
    }
    int copy;
    int moved;
    try {
      copy = (int) function("dup", FunctionDescriptor.of(JAVA_INT, JAVA_INT)).invokeExact(1);
      var dup2 = function("dup2", FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT));
      moved = (int) dup2.invokeExact(2, 1);
    } catch (Throwable e) {
      throw new LatheException("cannot reserve standard output: " + e, e);
    }
    if (copy < 0 || moved < 0) {
      throw new LatheException("standard output or standard error is closed");
    }
    return new ReservedOutput(copy);
  }

  @Override
  public void write(int value) throws IOException {
    write(new byte[] {(byte) value});
  }

  @Override
  public void write(byte[] bytes, int offset, int length) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment errno = arena.allocate(Linker.Option.captureStateLayout());
      MemorySegment rest =
          arena.allocateFrom(JAVA_BYTE, Arrays.copyOfRange(bytes, offset, offset + length));
      while (rest.byteSize() > 0) {
        long written = (long) write.invokeExact(errno, descriptor, rest, rest.byteSize());
        if (written >= 0) {
          rest = rest.asSlice(written);
        } else if (errno.get(JAVA_INT, 0) != EINTR) {
          throw new IOException("errno " + errno.get(JAVA_INT, 0));
        }
      }
    } catch (Throwable e) {
      throw new IOException("cannot write to standard output", e);
    }
  }

  private static MethodHandle function(
      String name, FunctionDescriptor type, Linker.Option... options) {
    return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type, options);
  }
}
