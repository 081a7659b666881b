package io.lathe.internal.kernel.template;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.File;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.JarURLConnection;
import java.net.URISyntaxException;
import java.net.URL;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.jar.JarEntry;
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

  /** Returns the names of the files that lie beside a class, of which {@code known} is one. */
  public static List<String> list(Class<?> owner, String known) {
    URL url = Objects.requireNonNull(owner.getResource(known), known);
    try {
      if (url.openConnection() instanceof JarURLConnection jar) {
        String folder = owner.getPackageName().replace('.', '/') + "/";
        return jar.getJarFile().stream()
            .map(JarEntry::getName)
            .filter(name -> name.startsWith(folder) && name.indexOf('/', folder.length()) < 0)
            .map(name -> name.substring(folder.length()))
            .toList();
      }
      return List.of(Objects.requireNonNull(new File(url.toURI()).getParentFile().list()));
    } catch (IOException | URISyntaxException e) {
      throw new IllegalStateException("cannot list the files beside " + url, e);
    }
  }

  private static String read(Class<?> owner, String name) {
    try (InputStream in = Objects.requireNonNull(owner.getResourceAsStream(name), name)) {
      return new String(in.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
