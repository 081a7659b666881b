package io.lathe.internal.ort;

import ai.onnxruntime.OrtEnvironment;
import io.lathe.error.UnavailableException;
import io.lathe.internal.util.Scratch;
import io.lathe.internal.util.TempFolder;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Has ONNX Runtime's native libraries unpacked in the {@link TempFolder} while it loads them. By
 * itself it knows only {@code java.io.tmpdir}, and takes a failure to write there for a missing
 * library.
 */
final class Unpacking implements AutoCloseable {
  private static final String NATIVE_PATH = "onnxruntime.native.path";
  private static final List<String> LIBRARIES = List.of("onnxruntime", "onnxruntime4j_jni");

  /** Somewhat more than the libraries of the CPU build take on any platform. */
  private static final long NEEDED_BYTES = 48 << 20;

  private final @Nullable Scratch unpacked;

  Unpacking() {
    // A build with further providers unpacks those later, beside what it has unpacked itself.
    boolean ours =
        !isConfigured() && isPacked("onnxruntime") && !isPacked("onnxruntime_providers_cuda");
    unpacked = ours ? unpack() : null;
    if (unpacked != null) {
      System.setProperty(NATIVE_PATH, unpacked.folder().toString());
    }
  }

  /** Returns what is wrong with the folder, if that is why the libraries have not loaded. */
  Optional<String> fault() {
    // Wherever the libraries are, ONNX Runtime makes a folder of its own.
    return TempFolder.fault(TempFolder.ofJvm(), isConfigured() ? 0 : NEEDED_BYTES);
  }

  /** Whether ONNX Runtime has been told where a library is. */
  private static boolean isConfigured() {
    return System.getProperties().stringPropertyNames().stream()
        .anyMatch(name -> name.startsWith("onnxruntime.native."));
  }

  private static Scratch unpack() {
    Scratch scratch = Scratch.create();
    try {
      for (String library : LIBRARIES) {
        try (InputStream code = OrtEnvironment.class.getResourceAsStream(resource(library))) {
          Files.copy(code, scratch.folder().resolve(System.mapLibraryName(library)));
        }
      }
      return scratch;
    } catch (IOException e) {
      scratch.close();
      throw new UnavailableException(
          "ONNX Runtime's native library cannot be unpacked: " + TempFolder.describe(e), e);
    }
  }

  private static boolean isPacked(String library) {
    return OrtEnvironment.class.getResource(resource(library)) != null;
  }

  /** Only on Linux does the JVM's temporary folder differ from the system's. */
  private static String resource(String library) {
    String architecture = System.getProperty("os.arch").replace("amd64", "x64");
    return "native/linux-" + architecture + "/" + System.mapLibraryName(library);
  }

  @Override
  public void close() {
    if (unpacked != null) {
      System.clearProperty(NATIVE_PATH);
      unpacked.close();
    }
  }
}
