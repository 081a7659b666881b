package io.lathe.internal.routing;

import io.lathe.error.BadInputException;
import io.lathe.internal.util.Json;
import io.lathe.tensor.Shape;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The contents of {@code routes.json}. Each member's files are beside it, in a folder named by its
 * number.
 *
 * @param members each member's provider
 * @param ranges null in the files of releases that had none
 */
record RoutingFile(
    int version,
    List<String> members,
    List<Entry> routes,
    @Nullable List<Range> ranges,
    int fallback) {
  private static final String NAME = "routes.json";
  private static final int VERSION = 1;

  record Entry(Map<String, List<Long>> shapes, int member) {}

  record Range(Map<String, String> shapes, int member) {}

  private record Header(int version) {}

  RoutingFile {
    int count = Objects.requireNonNull(members, "'members' is missing").size();
    if (fallback < 0
        || fallback >= count
        || Objects.requireNonNull(routes, "'routes' is missing").stream()
            .anyMatch(route -> route.member() < 0 || route.member() >= count)
        || (ranges != null
            && ranges.stream().anyMatch(route -> route.member() < 0 || route.member() >= count))) {
      throw new IllegalArgumentException("a route leads to no member");
    }
  }

  static void write(Path folder, List<String> members, Routes routes) throws IOException {
    List<Entry> entries =
        routes.table().entrySet().stream()
            .map(route -> new Entry(sizes(route.getKey()), route.getValue()))
            .toList();
    List<Range> ranges =
        routes.ranges().entrySet().stream()
            .map(route -> new Range(route.getKey().texts(), route.getValue()))
            .toList();
    Files.writeString(
        folder.resolve(NAME),
        Json.write(new RoutingFile(VERSION, members, entries, ranges, routes.fallback())));
  }

  private static Map<String, List<Long>> sizes(Map<String, Shape> signature) {
    Map<String, List<Long>> sizes = new TreeMap<>();
    signature.forEach(
        (name, shape) -> sizes.put(name, Arrays.stream(shape.toArray()).boxed().toList()));
    return sizes;
  }

  static RoutingFile read(Path folder) {
    Path file = folder.resolve(NAME);
    int version = Json.read(file, Header.class).version();
    if (version > VERSION) {
      throw new BadInputException(
          "%s has format %s, and this Lathe reads up to format %s: upgrade Lathe"
              .formatted(file, version, VERSION));
    }
    return Json.read(file, RoutingFile.class);
  }

  static Path folderOf(Path folder, int member) {
    return folder.resolve(Integer.toString(member));
  }

  Routes table() {
    Map<Map<String, Shape>, Integer> table = new LinkedHashMap<>();
    for (Entry route : routes) {
      table.put(
          Routes.signature(
              route.shapes(), sizes -> Shape.of(sizes.stream().mapToLong(size -> size).toArray())),
          route.member());
    }
    Map<CallRange, Integer> byRange = new LinkedHashMap<>();
    if (ranges != null) {
      ranges.forEach(route -> byRange.put(CallRange.parse(route.shapes()), route.member()));
    }
    return new Routes(table, byRange, fallback);
  }
}
