package io.lathe.internal.report.export;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.report.Scenario;
import io.lathe.internal.report.page.Programs;
import java.nio.file.Files;
import java.nio.file.Path;
import java.text.Normalizer;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

@Tag("latex")
class LatexTest {
  @TempDir Path folder;

  @ParameterizedTest
  @EnumSource
  void theDocumentCompilesAndFitsThePage(Scenario scenario) throws Exception {
    Export.write(scenario.saved(folder), Set.of(ExportFormat.LATEX), folder, false);
    assertThat(compile("results.tex")).doesNotContain("Overfull");
    assertThat(text("results.pdf")).contains("We optimized", "Table 1");
  }

  @Test
  void theTableGoesIntoAPaperThatUsesBooktabsAndItsNamesStayText() throws Exception {
    Export.write(Scenario.HOSTILE.saved(folder), Set.of(ExportFormat.LATEX), folder, false);
    paper("\\usepackage{booktabs}", "\\input{table}");
    assertThat(Normalizer.normalize(text("paper.pdf"), Normalizer.Form.NFC))
        .contains("größe-ñ-α-[U+041F]", "<script>window.ran=1</script>", "\\input{none}}{$&#%");
  }

  @Test
  void everyLetterCompiles() throws Exception {
    String letters =
        IntStream.concat(
                IntStream.range(0, 0x500),
                IntStream.concat(IntStream.range(0x1e00, 0x1f00), IntStream.range(0x2000, 0x2300)))
            .mapToObj(Character::toString)
            .map(Latex::escape)
            .collect(Collectors.joining("\n"));
    assertThat(letters).matches("\\p{ASCII}*");
    assertThat(paper("", letters)).doesNotContain("Missing character");
  }

  private String paper(String preamble, String body) throws Exception {
    Files.writeString(
        folder.resolve("paper.tex"),
        "\\documentclass{article}%s\n\\begin{document}\n%s\n\\end{document}\n"
            .formatted(preamble, body));
    compile("paper.tex");
    return Files.readString(folder.resolve("paper.log"));
  }

  private String compile(String file) throws Exception {
    return run(
        Programs.find("pdflatex"),
        "-no-shell-escape",
        "-interaction=nonstopmode",
        "-halt-on-error",
        file);
  }

  private String text(String pdf) throws Exception {
    return run(Programs.find("pdftotext"), "-enc", "UTF-8", pdf, "-").replaceAll("\\s+", " ");
  }

  private String run(String... command) throws Exception {
    Process process =
        new ProcessBuilder(command).directory(folder.toFile()).redirectErrorStream(true).start();
    process.getOutputStream().close();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as(output).isZero();
    return output;
  }
}
