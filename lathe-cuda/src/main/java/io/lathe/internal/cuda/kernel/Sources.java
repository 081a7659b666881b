package io.lathe.internal.cuda.kernel;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;

/** The CUDA files that ship beside this class. */
public final class Sources {
  private static final List<String> HEADERS =
      List.of("access.cuh", "accumulators.cuh", "ops.cuh", "pixels.cuh", "ptx.cuh", "softmax.cuh");
  private static final Map<String, String> FILES = new ConcurrentHashMap<>();

  private Sources() {}

  /** Returns the text of each file that a kernel may include, by name. */
  public static SortedMap<String, String> headers() {
    SortedMap<String, String> headers = new TreeMap<>();
    HEADERS.forEach(name -> headers.put(name, file(name)));
    return headers;
  }

  public static String file(String name) {
    return FILES.computeIfAbsent(name, Sources::read);
  }

  private static String read(String name) {
    try (InputStream in = Objects.requireNonNull(Sources.class.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
