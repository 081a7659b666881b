package io.lathe.internal.ort;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtLoggingLevel;
import ai.onnxruntime.OrtSession;
import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnavailableException;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.util.NativePrelude;
import io.lathe.internal.util.Scratch;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.reflect.Field;
import java.lang.reflect.InaccessibleObjectException;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.Objects;
import java.util.Optional;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** ONNX Runtime's process-wide environment, loaded on first use, and its errors in plain words. */
final class Ort {
  private static final String TELEMETRY_SWITCH = "ORT_DISABLE_TELEMETRY";

  /** Status codes, source lines and C++ signatures, which mean nothing to the reader. */
  private static final Pattern NOISE =
      Pattern.compile(
          "Error code - \\w+ - message: "
              + "|\\[ONNXRuntimeError] : \\d+ : \\w+ : "
              + "|(?<=Failed to load library )\\S*[/\\\\]"
              + "|Load model from .*? failed:"
              + "|Non-zero status code returned while running "
              + "|[/\\\\]\\S+\\.(cc|h):\\d+ [^\\n]*?\\)( const)?( \\[with [^\\n]*?])? (?![^()]*\\) )"
              + "|\\S+\\.(cc|h):\\d+ \\S+ ");

  private static @Nullable OrtEnvironment environment;

  private Ort() {}

  static synchronized OrtEnvironment environment() {
    if (environment == null) {
      optOutOfTelemetry();
      NativePrelude.prepareAll();
      try (Unpacking unpacking = new Unpacking()) {
        environment = start(unpacking);
      }
      removeUnpackedLibraries();
    }
    return environment;
  }

  private static OrtEnvironment start(Unpacking unpacking) {
    try {
      // Errors reach the caller as exceptions; the log would repeat them on the terminal.
      OrtEnvironment loaded =
          OrtEnvironment.getEnvironment(OrtLoggingLevel.ORT_LOGGING_LEVEL_FATAL);
      if (!"0".equals(System.getenv(TELEMETRY_SWITCH))) {
        loaded.setTelemetry(false);
      }
      return loaded;
    } catch (LinkageError | IllegalStateException | OrtException e) {
      String otherwise =
          Objects.requireNonNullElse(e.getCause(), e)
              + "; it needs glibc Linux, macOS on ARM or Windows on x64, and a temporary folder"
              + " that allows execution (TMPDIR or -Djava.io.tmpdir)";
      throw new UnavailableException(
          "ONNX Runtime's native library cannot be loaded: " + unpacking.fault().orElse(otherwise),
          e);
    }
  }

  /**
   * ONNX Runtime removes what it has unpacked from its jar only at an orderly exit, so each killed
   * process would leave 30 MB. A build with further providers still needs the folder.
   */
  private static void removeUnpackedLibraries() {
    try {
      if (OrtEnvironment.getAvailableProviders().equals(EnumSet.of(ai.onnxruntime.OrtProvider.CPU))
          && field("OnnxRuntime", "tempDirectory").get(null) instanceof Path folder
          && folder.toFile().getName().startsWith("onnxruntime-java")) {
        new Scratch(folder).close();
      }
    } catch (ReflectiveOperationException | InaccessibleObjectException | LatheException _) {
      // The files then stay until the exit.
    }
  }

  /**
   * From 1.29 on, ONNX Runtime reports usage to Microsoft on Linux and macOS too, starting before
   * its API can say no. Only an environment variable prevents that; a value that is set stays.
   */
  private static void optOutOfTelemetry() {
    Linker linker = Linker.nativeLinker();
    Optional<MemorySegment> setenv = linker.defaultLookup().find("setenv");
    if (System.getenv(TELEMETRY_SWITCH) != null || setenv.isEmpty()) {
      return;
    }
    try (Arena arena = Arena.ofConfined()) {
      linker
          .downcallHandle(setenv.get(), FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, JAVA_INT))
          .invoke(arena.allocateFrom(TELEMETRY_SWITCH), arena.allocateFrom("1"), 0);
    } catch (Throwable e) {
      throw new UnavailableException(
          "cannot switch off ONNX Runtime's telemetry; set " + TELEMETRY_SWITCH + "=1", e);
    }
  }

  /** Loads all that a call needs. The table comes first, as it can fail with a plain message. */
  static void load() {
    var _ = apiTable();
    OrtApi.link();
  }

  /** Returns the {@code OrtApi*} of the loaded library. */
  static long apiTable() {
    environment();
    return pointer("OnnxRuntime", "ortApiHandle", null);
  }

  /** Returns the {@code OrtSession*} of an open session. */
  static long handle(OrtSession session) {
    return pointer("OrtSession", "nativeHandle", session);
  }

  static long handle(OrtSession.SessionOptions options) {
    return pointer("OrtSession$SessionOptions", "nativeHandle", options);
  }

  static long handle(OrtSession.RunOptions options) {
    return pointer("OrtSession$RunOptions", "nativeHandle", options);
  }

  /** The Java API has no accessor for the pointers that it holds. */
  private static long pointer(String type, String name, @Nullable Object owner) {
    try {
      return field(type, name).getLong(owner);
    } catch (ReflectiveOperationException | InaccessibleObjectException e) {
      throw new UnavailableException(
          "Lathe cannot reach the C API of ONNX Runtime %s (%s); use the release that Lathe depends on"
              .formatted(version(), e),
          e);
    }
  }

  static String version() {
    return environment().getVersion();
  }

  private static Field field(String type, String name) throws ReflectiveOperationException {
    Field field =
        Class.forName("ai.onnxruntime." + type, false, OrtSession.class.getClassLoader())
            .getDeclaredField(name);
    field.setAccessible(true);
    return field;
  }

  /** Returns an error for the user. Short of memory, the model or the inputs are at fault. */
  static LatheException failure(String what, OrtException cause) {
    Optional<BadInputException> division = DivisionGuard.explain(cause.getMessage());
    if (division.isPresent()) {
      return division.get();
    }
    String reason = reason(cause);
    return reason.contains("bad_alloc") || reason.contains("Failed to allocate memory")
        ? new LatheException("ONNX Runtime ran out of memory: " + reason, cause)
        : new BadInputException(what + ": " + reason, cause);
  }

  static String reason(OrtException failure) {
    return NOISE
        .matcher(String.valueOf(failure.getMessage()))
        .replaceAll("")
        .replace(" Status Message: ", ": ")
        .replaceAll("\\s+", " ")
        .strip();
  }
}
