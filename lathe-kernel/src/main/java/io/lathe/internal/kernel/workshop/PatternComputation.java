package io.lathe.internal.kernel.workshop;

import io.lathe.internal.kernel.lower.OperatorPattern;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.function.BiFunction;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * What a pattern computes, read from its {@link OperatorPattern#loopNest}, for its loops and its
 * scaffolds. The body is C++ in which operands are arrays. It either returns one value of the
 * output, or works through a row and says {@code yield COLUMN VALUE;} for each value.
 *
 * @param lets derived constants, as in a header
 * @param loops over the output's axes; without its last one, if the body takes a row
 * @param operands the sizes of each one's axes
 */
record PatternComputation(
    String about,
    List<String> lets,
    List<Loop> loops,
    SequencedMap<String, List<String>> operands,
    List<String> body) {

  static final Pattern YIELD = Pattern.compile("yield (\\w+) (.*);");
  private static final Pattern ELEMENT = Pattern.compile("(\\w+)((?:\\[\\w+])+)");

  record Loop(String index, String size) {}

  static PatternComputation of(OperatorPattern pattern) {
    List<String> lines = pattern.loopNest().lines().toList();
    List<String> head = lines.subList(0, lines.indexOf(""));
    SequencedMap<String, List<String>> operands = new LinkedHashMap<>();
    ELEMENT
        .matcher(values(head, "reads").getFirst())
        .results()
        .forEach(operand -> operands.put(operand.group(1), subscripts(operand.group(2))));
    return new PatternComputation(
        values(head, "about").getFirst(),
        values(head, "let"),
        Stream.of(values(head, "loops").getFirst().split(" "))
            .map(loop -> loop.split("<"))
            .map(parts -> new Loop(parts[0], parts[1]))
            .toList(),
        operands,
        lines.subList(head.size() + 1, lines.size()));
  }

  private static List<String> values(List<String> head, String key) {
    return head.stream()
        .filter(line -> line.startsWith(key + " "))
        .map(line -> line.substring(key.length() + 1))
        .toList();
  }

  private static List<String> subscripts(String text) {
    return List.of(text.substring(1, text.length() - 1).split("]\\["));
  }

  boolean takesRows() {
    return body.stream().anyMatch(line -> YIELD.matcher(line).find());
  }

  /** Returns the loops that together count the output's rows. */
  List<Loop> rowLoops() {
    return takesRows() ? loops : loops.subList(0, loops.size() - 1);
  }

  List<String> axes(String operand) {
    return Objects.requireNonNull(operands.get(operand), operand);
  }

  /** Returns the body for one thread. As written, {@code LANES} threads share a row. */
  List<String> serialBody() {
    List<String> lines = new ArrayList<>(body);
    lines.removeIf(line -> line.contains("combine_lanes"));
    lines.replaceAll(line -> line.replace("= lane;", "= 0;").replace(" += LANES", "++"));
    return lines;
  }

  /** Rewrites each element of an operand in a line, given the operand and the subscripts. */
  String mapElements(String line, BiFunction<String, List<String>, String> form) {
    return ELEMENT
        .matcher(line)
        .replaceAll(
            found ->
                Matcher.quoteReplacement(
                    operands.containsKey(found.group(1))
                        ? form.apply(found.group(1), subscripts(found.group(2)))
                        : found.group()));
  }
}
