package io.lathe.internal.report.export;

import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.ReportTables;
import io.lathe.internal.report.page.Sentences;
import io.lathe.internal.text.Table;
import java.text.Normalizer;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Tables and text in plain ASCII that every LaTeX engine compiles, with no package. */
final class Latex {
  /** Names are cut to this length, so that a table stays on the page. */
  private static final int LONGEST = 26;

  private static final Pattern LETTER = Pattern.compile("\\X");

  /** Braces keep a bracket or star from being read as an option of the line break before it. */
  private static final Map<String, String> SYMBOLS =
      pairs(
          """
          \\ \\textbackslash{}  { \\{  } \\}  $ \\$  & \\&  # \\#  % \\%  _ \\_
          ^ \\textasciicircum{}  ~ \\textasciitilde{}  < \\textless{}  > \\textgreater{}
          | \\textbar{}  " \\texttt{"}  ` {\\`{}}  [ {[}  ] {]}  * {*}
          ß \\ss{}  æ \\ae{}  Æ \\AE{}  œ \\oe{}  Œ \\OE{}  ø \\o{}  Ø \\O{}  ł \\l{}  Ł \\L{}  ı \\i{}
          × $\\times$  ± $\\pm$  ≤ $\\leq$  ≥ $\\geq$  → $\\to$  ° $^\\circ$  … \\dots{}
          – \\textendash{}  — \\textemdash{}  ‘ {`}  ’ {'}  “ {``}  ” {''}  µ $\\mu$  μ $\\mu$
          α $\\alpha$  β $\\beta$  γ $\\gamma$  δ $\\delta$  ε $\\varepsilon$  θ $\\theta$
          λ $\\lambda$  π $\\pi$  σ $\\sigma$  τ $\\tau$  ω $\\omega$  Δ $\\Delta$  Σ $\\Sigma$
          """);

  /** Combining marks, by the accents that even the oldest font encoding has. */
  private static final Map<String, String> ACCENTS =
      pairs(
          """
          \u0300 `  \u0301 '  \u0302 ^  \u0303 ~  \u0304 =  \u0306 u  \u0307 .  \u0308 "
          \u030a r  \u030b H  \u030c v  \u0323 d  \u0327 c
          """);

  private Latex() {}

  /** Returns the table of candidates, and that of cases if there are several, to be input. */
  static String tables(Report report) {
    ReportTables tables = new ReportTables(report);
    List<Report.Row> tried =
        report.candidates().stream()
            .filter(row -> row.status() != Report.Status.UNAVAILABLE)
            .toList();
    String caption =
        "The available plans for %s on %s. Times are of one call, host to host%s.%s"
            .formatted(
                report.model(),
                Sentences.machine(report),
                report.workload().size() > 1 ? ", over the weighted cases" : "",
                report.baseline() == null
                    ? ""
                    : " Speed-ups compare "
                        + Sentences.objective(report)
                        + " with the baseline's.");
    return "% Uses the rules of the booktabs package where that is loaded.\n"
        + table(tables.candidates(tried), caption, "candidates")
        + (tables.cases().isEmpty()
            ? ""
            : "\n" + table(tables.cases(), tables.aboutCases() + ".", "cases"));
  }

  /** Returns a whole document, with the paragraph and the tables. */
  static String document(Report report) {
    return """
        \\documentclass{article}
        \\usepackage[margin=2cm]{geometry}
        \\begin{document}
        \\sloppy

        """
        + prose(Paragraph.of(report))
        + "\n\n"
        + tables(report)
        + "\n\\end{document}\n";
  }

  private static String table(Table table, String caption, String label) {
    String columns =
        table.headings().stream()
            .map(cell -> cell.numeric() ? "r" : "l")
            .collect(Collectors.joining());
    return """
        \\begin{table}[htbp]
          \\providecommand{\\toprule}{\\hline}\\providecommand{\\midrule}{\\hline}
          \\providecommand{\\bottomrule}{\\hline}
          \\centering\\footnotesize\\setlength{\\tabcolsep}{3pt}
          \\caption{%s}
          \\label{tab:lathe-%s}\\smallskip\\renewcommand{\\arraystretch}{1.15}
          \\begin{tabular}{%s}
            \\toprule
        %s    \\midrule
        %s    \\bottomrule
          \\end{tabular}
        \\end{table}
        """
        .formatted(
            prose(Table.oneLine(caption)),
            label,
            columns,
            line(table.headings()),
            table.rows().stream().map(Latex::line).collect(Collectors.joining()));
  }

  private static String line(List<Table.Cell> cells) {
    return cells.stream().map(Latex::cell).collect(Collectors.joining(" & ", "    ", " \\\\\n"));
  }

  private static String cell(Table.Cell cell) {
    if (cell.numeric() && cell.text().matches("[\\d.-]+x?")) {
      return cell.text().replace("-", "--").replace("x", "$\\times$");
    }
    List<String> letters = letters(cell.text());
    int size = letters.size();
    if (printedLength(letters) <= LONGEST) {
      return escape(cell.text());
    }
    int kept = size / 2;
    while (kept > 1
        && printedLength(letters.subList(0, kept))
                + printedLength(letters.subList(size - kept, size))
            > LONGEST - 2) {
      kept = Math.min(kept - 1, LONGEST);
    }
    return escape(
        String.join("", letters.subList(0, kept))
            + "…"
            + String.join("", letters.subList(size - kept, size)));
  }

  /** Returns about how many ordinary letters would take the same room. */
  private static int printedLength(List<String> letters) {
    return letters.stream()
        .mapToInt(letter -> letter(letter).contains("[U+") ? 8 : letter.matches("[MW@%]") ? 2 : 1)
        .sum();
  }

  /** Returns running text, in which a long name may break across lines. */
  private static String prose(String text) {
    return Stream.of(text.split(" ", -1))
        .map(
            word ->
                printedLength(letters(word)) <= LONGEST
                    ? escape(word)
                    : letters(word).stream()
                        .map(Latex::letter)
                        .collect(Collectors.joining("\\hskip0pt{}")))
        .collect(Collectors.joining(" "));
  }

  /** Returns text as LaTeX prints it. A letter that it has no means to print shows its number. */
  static String escape(String text) {
    return letters(text).stream()
        .map(Latex::letter)
        .collect(Collectors.joining())
        // Two hyphens or apostrophes would print as one dash or quotation mark.
        .replaceAll("([-'])(?=\\1)(?<!\\{')", "$1{}");
  }

  private static String letter(String letter) {
    String symbol = SYMBOLS.get(letter);
    if (symbol != null) {
      return symbol;
    }
    if (letter.matches("[ -~]")) {
      return letter;
    }
    String parts = Normalizer.normalize(letter, Normalizer.Form.NFD);
    String accent = ACCENTS.get(parts.substring(1));
    if (accent != null && parts.substring(0, 1).matches("[A-Za-z]")) {
      return "\\" + accent + "{" + (parts.charAt(0) == 'i' ? "\\i" : parts.substring(0, 1)) + "}";
    }
    return letter.codePoints().mapToObj("{[U+%04X]}"::formatted).collect(Collectors.joining());
  }

  private static List<String> letters(String text) {
    return LETTER.matcher(text).results().map(MatchResult::group).toList();
  }

  private static Map<String, String> pairs(String table) {
    return Pattern.compile("(\\S) (\\S+)")
        .matcher(table)
        .results()
        .collect(Collectors.toUnmodifiableMap(match -> match.group(1), match -> match.group(2)));
  }
}
