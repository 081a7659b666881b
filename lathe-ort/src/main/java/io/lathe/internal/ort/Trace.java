package io.lathe.internal.ort;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.lathe.error.LatheException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** The file that ONNX Runtime's profiler writes: JSON in name, with one event a line. */
final class Trace {
  /** The profiler does not escape names, so nodes go by this prefix and their index. */
  static final String ALIAS = "lathe.node.";

  private static final Pattern EVENT =
      Pattern.compile(
          "\"dur\" *: *(\\d+).*?\"ts\" *: *(\\d+).*?\"name\" *: *\"(.*?)(_kernel_time)?\"");

  private Trace() {}

  /**
   * The microseconds of one run.
   *
   * @param byNode for the nodes that ran under their own names, by index
   * @param expanded for nodes that ONNX Runtime put in the place of operators that it has no kernel
   *     for, such as HardSwish. Nothing tells which node each came from.
   */
  record Run(Map<Integer, Long> byNode, long expanded) {}

  private record Event(String name, long start, long micros) {}

  static List<Run> read(Path file) {
    List<Run> runs = new ArrayList<>();
    List<Event> events = new ArrayList<>();
    try (Stream<String> lines = Files.lines(file, ISO_8859_1)) {
      for (Matcher line : lines.map(EVENT::matcher).filter(Matcher::find).toList()) {
        if (line.group(4) != null) {
          add(
              events,
              new Event(
                  line.group(3), Long.parseLong(line.group(2)), Long.parseLong(line.group(1))));
        } else if (line.group(3).equals("model_run")) {
          runs.add(run(events));
          events.clear();
        }
      }
    } catch (IOException e) {
      throw new LatheException("cannot read ONNX Runtime's profile: " + e.getMessage(), e);
    }
    if (runs.isEmpty()) {
      throw new LatheException("ONNX Runtime's profile holds no complete run");
    }
    return runs;
  }

  /**
   * Events are written as they end, so an If or a Loop follows the nodes that its time includes.
   */
  private static void add(List<Event> events, Event event) {
    while (!events.isEmpty()
        && !events.getLast().name().startsWith(ALIAS)
        && events.getLast().start() >= event.start()) {
      events.removeLast();
    }
    events.add(event);
  }

  private static Run run(List<Event> events) {
    Map<Integer, Long> byNode = new HashMap<>();
    long expanded = 0;
    for (Event event : events) {
      if (event.name().startsWith(ALIAS)) {
        // A DequantizeLinear is copied for each reader, under its name and a slash.
        String index = event.name().substring(ALIAS.length()).split("/", -1)[0];
        byNode.merge(Integer.parseInt(index), event.micros(), Long::sum);
      } else if (!event.name().startsWith("InsertedPrecisionFreeCast")) {
        expanded += event.micros();
      }
    }
    return new Run(byNode, expanded);
  }
}
