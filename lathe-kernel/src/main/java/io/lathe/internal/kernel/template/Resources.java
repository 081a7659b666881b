package io.lathe.internal.kernel.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** The source files that ship in Lathe's jars. */
public final class Resources {
  private static final Map<String, String> FILES = new ConcurrentHashMap<>();

  private Resources() {}

  /** Returns the headers, by name, on which each device's {@code lathe.h} builds. */
  public static Map<String, String> commonHeaders() {
    return Stream.of("access.h", "ops.h")
        .collect(Collectors.toMap(name -> name, name -> text(Resources.class, name)));
  }

  /** Returns a file that lies beside a class. */
  public static String text(Class<?> owner, String name) {
    return FILES.computeIfAbsent(owner.getPackageName() + "/" + name, _ -> read(owner, name));
  }

  private static String read(Class<?> owner, String name) {
    try (InputStream in = Objects.requireNonNull(owner.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
