package io.lathe.internal.cuda.kernel;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.template.Resources;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** The CUDA files that ship beside this class. */
public final class Sources {
  private static final List<String> HEADERS =
      Resources.list(Sources.class, "lathe.h").stream()
          .filter(name -> name.endsWith(".h") || name.endsWith(".cuh"))
          .toList();

  private Sources() {}

  /** Returns the text of each file that a kernel may include, by name. */
  public static SortedMap<String, String> headers() {
    SortedMap<String, String> headers = new TreeMap<>(Resources.commonHeaders());
    HEADERS.forEach(name -> headers.put(name, file(name)));
    return headers;
  }

  /**
   * Returns the headers that are part of the template that includes them, and use its constants.
   * They are those without {@code #pragma once}.
   */
  public static List<String> templateParts() {
    return HEADERS.stream().filter(name -> !file(name).contains("#pragma once")).toList();
  }

  /** Returns a file that is written against the type {@code Storage}, for one type. */
  public static String file(String name, ElementType storage) {
    return "#include \"lathe.h\"\nusing Storage = %s;\n%s"
        .formatted(storage.cudaName(), file(name));
  }

  public static String file(String name) {
    return Resources.text(Sources.class, name);
  }
}
