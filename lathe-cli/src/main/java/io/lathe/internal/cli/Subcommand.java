package io.lathe.internal.cli;

import io.lathe.Decision;
import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.error.NoPlanException;
import io.lathe.internal.bundle.NoPlanReport;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.page.HtmlReport;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import picocli.CommandLine.ParentCommand;

/** What the commands share. Picocli sets the fields that are annotated. */
abstract class Subcommand implements Runnable {
  @ParentCommand Main main;

  /** Optimizes a model, saves the bundle and prints the outcome. */
  final void optimize(Optimizer optimizer, Model model, Workload workload, Path out) {
    optimize(optimizer, model, workload, out, _ -> {});
  }

  /** Does the same, and last gives {@code reports} the report's JSON, even if no plan qualifies. */
  final void optimize(
      Optimizer optimizer, Model model, Workload workload, Path out, Consumer<String> reports) {
    try (Decision decision = optimizer.optimize(model, workload)) {
      main.terminal.step("Saving", 0, 1);
      decision.saveBundle(out);
      main.terminal.result(main.json ? decision.reportJson() : decision + written("Bundle", out));
      reports.accept(decision.reportJson());
    } catch (NoPlanException e) {
      e.reportJson().ifPresent(json -> keep(json, out, reports));
      throw e;
    }
  }

  /** Saves the evidence that no plan qualifies. A failure here must not hide the reasons. */
  private void keep(String json, Path out, Consumer<String> reports) {
    try {
      Path page =
          NoPlanReport.write(out, json, file -> HtmlReport.of(Json.read(file, Report.class)));
      main.terminal.notice("the report is in " + page);
      reports.accept(json);
    } catch (BadInputException e) {
      main.terminal.notice("the report was not saved: " + e.getMessage());
    }
    if (main.json) {
      main.terminal.result(json);
    }
  }

  static String written(String what, Path path) {
    return what + ": " + Table.printable(path.toString()) + "\n";
  }

  /** Refuses an output that would replace the file from which it is made. */
  static void requireDistinct(Path input, Path output) {
    try {
      if (Files.exists(input) && Files.exists(output) && Files.isSameFile(input, output)) {
        throw new BadInputException(
            "writing " + output + " would replace the input; name another file");
      }
    } catch (IOException e) {
      throw new BadInputException("cannot write " + output + ": " + e, e);
    }
  }
}
