package io.lathe.internal.cuda.driver;

import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.UnavailableException;
import io.lathe.internal.util.Failures;
import io.lathe.internal.util.LibraryFiles;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.ref.Reference;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.function.IntConsumer;

/**
 * Calls the C functions of a shared library by name.
 *
 * <p>Every CUDA function that Lathe uses takes and returns integers and pointers alone, and the
 * 64-bit calling conventions of Linux give each of those a register or an 8-byte slot. So one
 * signature of {@code long}s for each arity serves them all.
 */
public final class NativeLibrary {
  private final String location;
  private final SymbolLookup symbols;
  private final Map<String, MethodHandle> functions = new ConcurrentHashMap<>();

  NativeLibrary(String location, SymbolLookup symbols) {
    this.location = location;
    this.symbols = symbols;
  }

  public String location() {
    return location;
  }

  /** Returns the file, also of a library that the loader found by its bare name. */
  String file() {
    return LibraryFiles.loaded(location).orElse(location);
  }

  public boolean has(String function) {
    return symbols.find(function).isPresent();
  }

  /** Calls a function that returns a C {@code int}. Arguments are numbers and memory segments. */
  public int status(String function, Object... arguments) {
    return (int) call(function, arguments);
  }

  /** Calls a function whose first parameter receives its result, of up to 64 bits. */
  public long result(String function, IntConsumer checkStatus, Object... arguments) {
    return receiving(all -> checkStatus.accept(status(function, all)), arguments);
  }

  /** Makes a call with room for a result in front of its arguments, and returns that result. */
  static long receiving(Consumer<Object[]> call, Object[] arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      Object[] all = new Object[arguments.length + 1];
      all[0] = result;
      System.arraycopy(arguments, 0, all, 1, arguments.length);
      call.accept(all);
      return result.get(JAVA_LONG, 0);
    }
  }

  /** Calls a function that returns a C string. */
  public String text(String function, Object... arguments) {
    return string(call(function, arguments));
  }

  /** Calls a function that returns a 64-bit value. */
  public long call(String function, Object... arguments) {
    long[] words = new long[arguments.length];
    for (int i = 0; i < words.length; i++) {
      words[i] =
          arguments[i] instanceof MemorySegment memory
              ? memory.address()
              : ((Number) arguments[i]).longValue();
    }
    // A plain read takes no lock, at which a virtual thread could leave its CUDA context behind.
    MethodHandle handle = functions.get(function);
    if (handle == null) {
      handle = functions.computeIfAbsent(function, name -> link(name, words.length));
    }
    try {
      return (long) handle.invokeExact(words);
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    } finally {
      Reference.reachabilityFence(arguments);
    }
  }

  static String string(long address) {
    return address == 0 ? "" : view(address, Integer.MAX_VALUE).getString(0);
  }

  /** Returns memory that a library allocated. */
  static MemorySegment view(long address, long bytes) {
    return MemorySegment.ofAddress(address).reinterpret(bytes);
  }

  private MethodHandle link(String function, int arity) {
    MemorySegment symbol =
        symbols
            .find(function)
            .orElseThrow(
                () ->
                    new UnavailableException(
                        location + " is too old: it lacks " + function + ". Install a newer one."));
    MemoryLayout[] parameters = new MemoryLayout[arity];
    Arrays.fill(parameters, JAVA_LONG);
    return Linker.nativeLinker()
        .downcallHandle(symbol, FunctionDescriptor.of(JAVA_LONG, parameters))
        .asSpreader(long[].class, arity);
  }
}
