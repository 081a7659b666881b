package io.lathe.internal.plan;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Json;
import java.nio.file.Path;

/** Reads the JSON file in which a provider describes a saved plan. */
public final class PlanIndex {
  private PlanIndex() {}

  record Header(int format) {}

  /**
   * Reads the format alone first, since an index of another format may not fit {@code type}.
   *
   * @param remedy what the user should do about another format
   */
  public static <T> T read(Path file, Class<T> type, int format, String remedy) {
    int found = Json.read(file, Header.class).format();
    if (found != format) {
      throw new BadInputException(
          "%s has format %s, and this Lathe reads format %s: %s"
              .formatted(file, found, format, remedy));
    }
    return Json.read(file, type);
  }
}
