package io.lathe.internal.ort;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lathe.error.LatheException;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** All that ONNX Runtime's profiler says of the nodes that go by {@link Trace#ALIAS}. */
final class TraceEvents {
  private static final Pattern HEAD =
      Pattern.compile(
          "\"dur\" *: *(\\d+).*?\"ts\" *: *(\\d+).*?\"name\" *: *\"(?:model_run|"
              + Pattern.quote(Trace.ALIAS)
              + "(\\d+)_kernel_time)\"");
  private static final Pattern OUTPUTS =
      Pattern.compile("\"output_type_shape\" *: *\\[(.*?\\})\\]");
  private static final Pattern TENSOR = Pattern.compile("\\{\"(\\w+)\":\\[([\\d,]*)\\]\\}");
  private static final Pattern HELD = Pattern.compile("\"mem_arena_held\" *: *\"(\\d+)\"");

  private TraceEvents() {}

  /** One run of a node, with the line that tells of it. */
  record Event(int node, long start, long micros, String line) {
    /** Returns the types of the outputs, without those that are omitted or are no tensors. */
    List<Optional<TensorType>> outputs() {
      Matcher list = OUTPUTS.matcher(line);
      return list.find()
          ? TENSOR
              .matcher(list.group(1))
              .results()
              .map(each -> type(each.group(1), each.group(2)))
              .toList()
          : List.of();
    }

    OptionalLong heldBytes() {
      Matcher held = HELD.matcher(line);
      return held.find() ? OptionalLong.of(Long.parseLong(held.group(1))) : OptionalLong.empty();
    }
  }

  record Run(long start, long micros, List<Event> events) {}

  static List<Run> read(Path file) {
    List<Run> runs = new ArrayList<>();
    List<Event> events = new ArrayList<>();
    try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
      lines.forEachOrdered(
          line -> {
            Matcher head = HEAD.matcher(line);
            if (head.find()) {
              long micros = Long.parseLong(head.group(1));
              long start = Long.parseLong(head.group(2));
              if (head.group(3) == null) {
                runs.add(new Run(start, micros, List.copyOf(events)));
                events.clear();
              } else {
                events.add(new Event(Integer.parseInt(head.group(3)), start, micros, line));
              }
            }
          });
    } catch (IOException e) {
      throw new LatheException("cannot read ONNX Runtime's profile: " + e.getMessage(), e);
    }
    if (runs.isEmpty()) {
      throw new LatheException("ONNX Runtime's profile holds no complete run");
    }
    return runs;
  }

  private static Optional<TensorType> type(String element, String sizes) {
    String name =
        switch (element.toLowerCase(Locale.ROOT)) {
          case "float" -> "float32";
          case "double" -> "float64";
          case String other -> other;
        };
    Shape shape =
        Shape.of(
            Stream.of(sizes.split(","))
                .filter(size -> !size.isEmpty())
                .mapToLong(Long::parseLong)
                .toArray());
    return Stream.of(DataType.values())
        .filter(type -> type.toString().equals(name))
        .findFirst()
        .map(type -> TensorType.of(type, shape));
  }
}
