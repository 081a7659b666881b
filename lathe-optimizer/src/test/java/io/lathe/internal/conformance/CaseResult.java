package io.lathe.internal.conformance;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/**
 * What became of one case.
 *
 * @param detail why it did not pass, on one line
 */
record CaseResult(NodeCase test, Kind kind, String detail) {
  enum Kind {
    NATIVE("passed natively"),
    FALLBACK("passed with fallback"),
    ORT_FAILS("excluded: ONNX Runtime fails the original"),
    REJECTED("rejected by parity"),
    FAILED("FAILED");

    final String words;

    Kind(String words) {
      this.words = words;
    }
  }

  boolean passed() {
    return kind == Kind.NATIVE || kind == Kind.FALLBACK;
  }

  /** Returns the counts, and a line for each cause of a failure or a rejection. */
  static String report(String title, List<CaseResult> verdicts) {
    StringBuilder text =
        new StringBuilder("%s: cases as given (+ with constant operands)\n".formatted(title));
    for (Kind kind : Kind.values()) {
      List<CaseResult> found = verdicts.stream().filter(verdict -> verdict.kind == kind).toList();
      long variants = found.stream().filter(verdict -> verdict.test.isVariant()).count();
      text.append("  %5d (+%3d) %s\n".formatted(found.size() - variants, variants, kind.words));
      if (kind == Kind.REJECTED || kind == Kind.FAILED) {
        causes(found).forEach(line -> text.append("        ").append(line).append('\n'));
      }
    }
    return text.toString();
  }

  /** Groups the messages that differ only in numbers and names, as one fault fails many cases. */
  private static List<String> causes(List<CaseResult> verdicts) {
    int namesShown = 8;
    int maxDetail = 260;
    Map<String, List<CaseResult>> groups = new LinkedHashMap<>();
    for (CaseResult verdict : verdicts) {
      String cause = verdict.detail.replaceAll("'[^']*'|\\[[^]]*]|-?\\d[\\d.e+-]*", "");
      groups.computeIfAbsent(cause, _ -> new ArrayList<>()).add(verdict);
    }
    List<String> lines = new ArrayList<>();
    for (List<CaseResult> group : groups.values()) {
      String detail = group.getFirst().detail;
      String names =
          group.stream()
              .limit(namesShown)
              .map(each -> each.test.name())
              .collect(Collectors.joining(" "));
      lines.add(
          "%s%s: %s"
              .formatted(
                  names,
                  group.size() > namesShown ? " and " + (group.size() - namesShown) + " more" : "",
                  detail.substring(0, Math.min(detail.length(), maxDetail))));
    }
    return lines;
  }
}
