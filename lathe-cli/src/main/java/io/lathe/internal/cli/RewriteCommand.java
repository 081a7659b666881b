package io.lathe.internal.cli;

import io.lathe.internal.ort.OrtEvaluator;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.TextReport;
import io.lathe.internal.rewrite.Rewriter;
import io.lathe.internal.util.Json;
import io.lathe.model.Model;
import java.nio.file.Path;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "rewrite",
    customSynopsis = "lathe rewrite MODEL --out FILE [OPTIONS]",
    description = "Apply the portable rewrites, and write standard ONNX.")
final class RewriteCommand extends Subcommand {
  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(names = "--out", required = true, paramLabel = "FILE", description = "The new ONNX file.")
  Path out;

  @Override
  public void run() {
    requireDistinct(file, out);
    Model model = Model.read(file);
    main.terminal.step("Rewriting", 0, 1);
    Rewriter.Result result = new Rewriter(new OrtEvaluator()).rewrite(model.onnx());
    Model.of(result.model()).write(out);
    Report.Rewrites rewrites = Report.Rewrites.of(model.onnx(), result);
    main.terminal.result(
        main.json ? Json.write(rewrites) : TextReport.of(rewrites) + written("Written", out));
  }
}
