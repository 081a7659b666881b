package io.lathe.internal.memory;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.LatheException;
import io.lathe.internal.util.Failures;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.FutureTask;

/** What arenas do not offer: memory that is not zeroed, and keeping an arena from closing. */
final class NativeMemory {
  /** How many segments one call can hold. */
  static final int MAX_HELD = 16;

  private static final Linker LINKER = Linker.nativeLinker();

  private NativeMemory() {}

  private static final class Heap {
    static final MethodHandle MALLOC = link("malloc", FunctionDescriptor.of(JAVA_LONG, JAVA_LONG));
    static final MethodHandle FREE = link("free", FunctionDescriptor.ofVoid(JAVA_LONG));

    private static MethodHandle link(String name, FunctionDescriptor type) {
      return LINKER.downcallHandle(LINKER.defaultLookup().findOrThrow(name), type);
    }
  }

  /**
   * The JVM keeps an arena open only while one of its segments is an argument of a native call. So
   * this is a native call with many such arguments, whose target is Java again.
   */
  private static final class Holding {
    static final ThreadLocal<FutureTask<?>> WORK = new ThreadLocal<>();
    static final MethodHandle CALL = link();

    private static MethodHandle link() {
      MemoryLayout[] pointers = Collections.nCopies(MAX_HELD, ADDRESS).toArray(MemoryLayout[]::new);
      Runnable target = () -> Objects.requireNonNull(WORK.get()).run();
      try {
        MethodHandle run =
            MethodHandles.lookup()
                .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
                .bindTo(target);
        // In C the caller removes the arguments, so a function may ignore them.
        MemorySegment stub = LINKER.upcallStub(run, FunctionDescriptor.ofVoid(), Arena.global());
        return LINKER
            .downcallHandle(stub, FunctionDescriptor.ofVoid(pointers))
            .asSpreader(MemorySegment[].class, MAX_HELD);
      } catch (ReflectiveOperationException e) {
        throw new IllegalStateException(e);
      }
    }
  }

  /** Returns the address of memory with any content. */
  static long allocate(long bytes) {
    long address;
    try {
      address = (long) Heap.MALLOC.invokeExact(bytes);
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    }
    if (address == 0) {
      throw new LatheException("out of memory: there is no room for " + bytes + " bytes");
    }
    return address;
  }

  static void free(long address) {
    try {
      Heap.FREE.invokeExact(address);
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    }
  }

  /**
   * Runs a task on this thread, while closing the arena of any of the segments throws. It is a task
   * because that catches everything, and nothing may be thrown through native code.
   *
   * @throws IllegalStateException if one of the arenas is closed already
   */
  static void hold(List<MemorySegment> segments, FutureTask<?> task) {
    MemorySegment[] arguments = segments.toArray(new MemorySegment[MAX_HELD]);
    Arrays.fill(arguments, segments.size(), MAX_HELD, MemorySegment.NULL);
    Holding.WORK.set(task);
    try {
      Holding.CALL.invokeExact(arguments);
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    } finally {
      Holding.WORK.remove();
    }
  }
}
