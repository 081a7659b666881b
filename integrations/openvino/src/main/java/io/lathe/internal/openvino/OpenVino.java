package io.lathe.internal.openvino;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.util.Failures;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.StructLayout;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodType;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * OpenVINO's C API, by function name, and the process's one core. An argument's C type follows from
 * its Java type: a segment is a pointer, a long is a size, and an int is an enum.
 */
final class OpenVino {
  static final String DEVICE = "CPU";

  /** An {@code ov_shape_t}: the rank, and a pointer to the sizes. */
  static final StructLayout SHAPE = MemoryLayout.structLayout(JAVA_LONG, ADDRESS);

  private static final int RTLD_LAZY = 1;
  private static final Pattern SOURCE_LINES =
      Pattern.compile("Exception from \\S+:\\d+:|(Check '.*?' failed)? at \\S+\\.[ch]pp:\\d+:");

  private static @Nullable OpenVino instance;

  private final Path file;
  private final SymbolLookup symbols;
  private final Map<String, MethodHandle> functions = new ConcurrentHashMap<>();
  private final MemorySegment core;

  /** A shape that is passed by value. */
  record ByValue(MemorySegment shape) {}

  private OpenVino(Path file) {
    this.file = file;
    this.symbols = load(file);
    try (Arena arena = Arena.ofConfined()) {
      this.core = create("ov_core_create");
      var _ =
          text(
              "ov_core_get_property",
              core,
              arena.allocateFrom(DEVICE),
              arena.allocateFrom("FULL_DEVICE_NAME"));
    } catch (LatheException e) {
      throw new UnavailableException(
          "OpenVINO at %s has no working CPU plugin (%s). %s"
              .formatted(file, e.getMessage(), Installation.REMEDY),
          e);
    }
  }

  /**
   * Loads the library on first use.
   *
   * @throws UnavailableException naming what is missing and the remedy
   */
  static synchronized OpenVino get() {
    if (instance == null) {
      instance = new OpenVino(Installation.require(System.getenv()));
    }
    return instance;
  }

  private static SymbolLookup load(Path file) {
    try {
      return SymbolLookup.libraryLookup(file, Arena.global());
    } catch (IllegalArgumentException e) {
      String error = loaderError(file);
      String remedy =
          NewerCxxRuntime.beside(file)
              .filter(_ -> error.contains("libstdc++"))
              .map(
                  newer ->
                      ("This process has loaded an older C++ runtime: start it with LD_PRELOAD=%s,"
                              + " or use the build from pip install openvino, which needs none.")
                          .formatted(newer))
              .orElse(Installation.REMEDY);
      throw new UnavailableException(
          "OpenVINO at %s does not load (%s). %s".formatted(file, error, remedy), e);
    }
  }

  /** Java keeps the loader's reason to itself, so this tries once more to hear it. */
  private static String loaderError(Path file) {
    Linker linker = Linker.nativeLinker();
    try (Arena arena = Arena.ofConfined()) {
      SymbolLookup libc = linker.defaultLookup();
      MethodHandle open =
          linker.downcallHandle(
              libc.findOrThrow("dlopen"), FunctionDescriptor.of(ADDRESS, ADDRESS, JAVA_INT));
      MethodHandle error =
          linker.downcallHandle(libc.findOrThrow("dlerror"), FunctionDescriptor.of(ADDRESS));
      open.invoke(arena.allocateFrom(file.toString()), RTLD_LAZY);
      return string((MemorySegment) error.invoke());
    } catch (Throwable e) {
      return "the system gives no reason";
    }
  }

  MemorySegment core() {
    return core;
  }

  String version() {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment version = arena.allocate(ADDRESS, 2);
      call("ov_get_openvino_version", version);
      String build = string(version.get(ADDRESS, 0));
      free("ov_version_free", version);
      return build.split("-", 2)[0];
    }
  }

  /** Calls a function that returns a status, and throws OpenVINO's message if it is a failure. */
  void call(String function, Object... arguments) {
    check(function, status(function, arguments));
  }

  /** Calls a function with {@code fixed} parameters and a variable list after them. */
  void callVariadic(String function, int fixed, Object... arguments) {
    Linker.Option rest = Linker.Option.firstVariadicArg(fixed);
    check(function, (int) invoke(link(function, JAVA_INT, arguments, rest), arguments));
  }

  int status(String function, Object... arguments) {
    return (int) invoke(linked(function, JAVA_INT, arguments), arguments);
  }

  /** Calls a function whose last parameter receives a result of up to 64 bits. */
  long query(String function, Object... arguments) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(JAVA_LONG);
      Object[] all = Arrays.copyOf(arguments, arguments.length + 1);
      all[arguments.length] = result;
      call(function, all);
      return result.get(JAVA_LONG, 0);
    }
  }

  /** Does what {@link #query} does, for a pointer. */
  MemorySegment create(String function, Object... arguments) {
    return MemorySegment.ofAddress(query(function, arguments));
  }

  /** Does what {@link #query} does, for a string. */
  String text(String function, Object... arguments) {
    return consume(create(function, arguments));
  }

  /** Calls a function that frees its one argument, and returns nothing. */
  void free(String function, MemorySegment pointer) {
    Object[] arguments = {pointer};
    invoke(linked(function, null, arguments), arguments);
  }

  private void check(String function, int status) {
    if (status != 0) {
      Object[] none = {};
      String message =
          consume((MemorySegment) invoke(linked("ov_get_last_err_msg", ADDRESS, none), none));
      String plain = SOURCE_LINES.matcher(message).replaceAll("").replaceAll("\\s+", " ").strip();
      throw new LatheException(
          plain.isEmpty() ? function + " failed with status " + status : plain);
    }
  }

  private String consume(MemorySegment text) {
    String copy = string(text);
    free("ov_free", text);
    return copy;
  }

  private static String string(MemorySegment text) {
    return text.address() == 0 ? "" : text.reinterpret(Integer.MAX_VALUE).getString(0);
  }

  private MethodHandle linked(String function, @Nullable MemoryLayout result, Object[] arguments) {
    MethodHandle known = functions.get(function);
    return known != null
        ? known
        : functions.computeIfAbsent(function, _ -> link(function, result, arguments));
  }

  private MethodHandle link(
      String function,
      @Nullable MemoryLayout result,
      Object[] arguments,
      Linker.Option... options) {
    MemoryLayout[] parameters =
        Arrays.stream(arguments).map(OpenVino::layout).toArray(MemoryLayout[]::new);
    MemorySegment symbol =
        symbols
            .find(function)
            .orElseThrow(
                () ->
                    new UnavailableException(
                        file + " lacks " + function + ": install a newer OpenVINO."));
    FunctionDescriptor type =
        result == null
            ? FunctionDescriptor.ofVoid(parameters)
            : FunctionDescriptor.of(result, parameters);
    return Linker.nativeLinker()
        .downcallHandle(symbol, type, options)
        .asType(MethodType.genericMethodType(arguments.length))
        .asSpreader(Object[].class, arguments.length);
  }

  private static MemoryLayout layout(Object argument) {
    return switch (argument) {
      case MemorySegment _ -> ADDRESS;
      case Long _ -> JAVA_LONG;
      case Integer _ -> JAVA_INT;
      case ByValue _ -> SHAPE;
      default -> throw new IllegalArgumentException("C has no " + argument.getClass());
    };
  }

  private static Object invoke(MethodHandle function, Object[] arguments) {
    Object[] plain = arguments.clone();
    for (int i = 0; i < plain.length; i++) {
      if (plain[i] instanceof ByValue(MemorySegment shape)) {
        plain[i] = shape;
      }
    }
    try {
      return (Object) function.invokeExact(plain);
    } catch (Throwable e) {
      throw Failures.unchecked(e);
    }
  }
}
