package io.lathe.internal.conformance;

import io.lathe.internal.conformance.CaseResult.Kind;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** The cases that are known not to pass, as a file lists them. */
record Exclusions(List<Entry> entries) {
  /** A name, in which {@code *} stands for any text, under the heading that gives its reason. */
  record Entry(String glob, Kind kind, boolean mayPass) {
    boolean allows(CaseResult verdict) {
      return verdict.kind() == kind || (mayPass && verdict.passed());
    }

    boolean matches(NodeCase test) {
      return test.name().matches(glob.replace("*", ".*"));
    }
  }

  static Exclusions parse(String text) {
    List<Entry> entries = new ArrayList<>();
    String outcome = "";
    for (String line :
        text.lines().filter(each -> !each.isBlank() && !each.startsWith("#")).toList()) {
      if (line.startsWith(" ")) {
        for (String glob : line.strip().split("\\s+", -1)) {
          entries.add(
              new Entry(glob, Kind.valueOf(outcome.replace("?", "")), outcome.endsWith("?")));
        }
      } else {
        outcome = line.substring(0, line.indexOf(':'));
      }
    }
    return new Exclusions(entries);
  }

  /** The first entry that matches counts. */
  Optional<Entry> find(NodeCase test) {
    return entries.stream().filter(entry -> entry.matches(test)).findFirst();
  }

  /** Returns a line for each case that does not end as listed, and for each entry without one. */
  List<String> disagreements(List<CaseResult> verdicts) {
    List<String> lines = new ArrayList<>();
    Set<Entry> unused = new LinkedHashSet<>(entries);
    for (CaseResult verdict : verdicts) {
      Optional<Entry> entry = find(verdict.test());
      entry.ifPresent(unused::remove);
      if (!entry.map(listed -> listed.allows(verdict)).orElse(verdict.passed())) {
        String listing = entry.map(listed -> "stale as " + listed.kind()).orElse("not listed");
        lines.add(
            "%s is %s: %s %s"
                .formatted(verdict.test().name(), listing, verdict.kind(), verdict.detail())
                .strip());
      }
    }
    unused.forEach(entry -> lines.add(entry.glob() + " matches no case"));
    return lines;
  }
}
