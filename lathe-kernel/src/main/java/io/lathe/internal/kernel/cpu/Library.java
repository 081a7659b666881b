package io.lathe.internal.kernel.cpu;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import io.lathe.internal.util.Failures;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.util.TempFolder;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * A unit's machine code in this process. It is unloaded once nothing refers to it.
 *
 * @param operator its {@code OrtCustomOp}
 */
record Library(MemorySegment operator, MemorySegment job) {
  private static final MethodHandle JOB =
      Linker.nativeLinker().downcallHandle(FunctionDescriptor.ofVoid(ADDRESS, JAVA_LONG));

  /** Loads a private copy, so that nothing done to a cache or a bundle can reach running code. */
  static Library load(byte[] code) {
    try (Scratch scratch = Scratch.create()) {
      Path file = Files.write(scratch.folder().resolve("kernel.so"), code);
      SymbolLookup symbols = SymbolLookup.libraryLookup(file, Arena.ofAuto());
      return new Library(symbols.findOrThrow("lathe_operator"), symbols.findOrThrow("lathe_job"));
    } catch (IOException e) {
      throw new UnavailableException(
          "a compiled kernel cannot be loaded: " + TempFolder.describe(e), e);
    } catch (IllegalArgumentException e) {
      throw new UnavailableException(
          "a compiled kernel cannot be loaded. It needs a temporary folder that allows execution"
              + " (TMPDIR), and C and C++ libraries as new as its compiler's",
          e);
    }
  }

  /** Runs one job on this thread, given an array with the address of each port. */
  void run(MemorySegment addresses, long index) {
    try {
      JOB.invokeExact(job, addresses, index);
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    }
  }
}
