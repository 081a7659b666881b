package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.internal.util.Failures;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;

/** The host's side of a transfer. */
public final class HostMemory {
  private static final MethodHandle MEMCPY =
      Linker.nativeLinker()
          .downcallHandle(
              Linker.nativeLinker().defaultLookup().findOrThrow("memcpy"),
              FunctionDescriptor.ofVoid(ADDRESS, ADDRESS, JAVA_LONG));

  private HostMemory() {}

  /**
   * Copies a native segment to another with the C library. The JVM's own copy moves a word at a
   * time until its caller is fully compiled, which takes thousands of calls.
   */
  public static void copy(MemorySegment from, MemorySegment to) {
    try {
      MEMCPY.invokeExact(to.asSlice(0, from.byteSize()), from, from.byteSize());
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    }
  }
}
