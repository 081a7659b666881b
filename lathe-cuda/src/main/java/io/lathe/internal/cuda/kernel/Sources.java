package io.lathe.internal.cuda.kernel;

import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.template.Resources;
import java.util.List;
import java.util.SortedMap;
import java.util.TreeMap;

/** The CUDA files that ship beside this class. */
public final class Sources {
  private static final List<String> HEADERS =
      List.of(
          "accumulators.cuh",
          "bulk.cuh",
          "elements.cuh",
          "feeder.cuh",
          "float8.cuh",
          "lathe.h",
          "pixels.cuh",
          "product_rows.cuh",
          "ptx.cuh",
          "run_time.cuh",
          "softmax.cuh",
          "warpgroup.cuh");

  private Sources() {}

  /** Returns the text of each file that a kernel may include, by name. */
  public static SortedMap<String, String> headers() {
    SortedMap<String, String> headers = new TreeMap<>(Resources.commonHeaders());
    HEADERS.forEach(name -> headers.put(name, file(name)));
    return headers;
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
