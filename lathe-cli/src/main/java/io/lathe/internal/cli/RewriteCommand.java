package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.internal.portable.PortableRewrite;
import io.lathe.internal.portable.RewriteReport;
import io.lathe.internal.report.Report;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.plan.Precision;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "rewrite",
    customSynopsis = "lathe rewrite MODEL --out FILE [--precision fp16] [OPTIONS]",
    description = "Simplify a model or make it FP16, and write it as checked ONNX.",
    footer =
        """

        The result is compared with the original in ONNX Runtime on the CPU. If they
        disagree, the status is 3 and nothing is written. Outputs that depend on a
        random operator are left out, with a warning.

        If no input can be seeded, the original does not run on one, or all outputs are
        random, an FP32 result is written and marked 'Not checked'. An FP16 result then
        needs --no-check. With --json, check.inputs counts the inputs that agreed,
        check.reason says why there were none, and check.unlike lists the varied ones.""")
final class RewriteCommand extends Subcommand {
  enum Width {
    FP32,
    FP16;

    @Override
    public String toString() {
      return Report.label(this);
    }
  }

  @Parameters(paramLabel = "MODEL", description = "An ONNX file.")
  Path file;

  @Option(names = "--out", required = true, paramLabel = "FILE", description = "The new ONNX file.")
  Path out;

  @Option(
      names = "--precision",
      paramLabel = "fp32|fp16",
      description = "With fp16, use FP16 where that is safe. Inputs and outputs keep their types.")
  Width width = Width.FP32;

  @Mixin InputOptions inputs = new InputOptions();

  @Option(names = "--no-check", description = "Do not compare the result with the original.")
  boolean noCheck;

  @Mixin ToleranceOptions parity = new ToleranceOptions();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    Map<String, Shape> shapes = inputs.shapesByName();
    if (noCheck && (inputs.file != null || !shapes.isEmpty())) {
      throw new BadInputException("--input and --shape are for the check, which --no-check skips");
    }
    requireDistinct(file, out);
    if (inputs.file != null) {
      requireDistinct(inputs.file, out);
    }
    Precision precision = width == Width.FP16 ? Precision.FP16 : Precision.FP32;
    PortableRewrite rewrite = new PortableRewrite(precision, parity.tolerance(), main.terminal);
    Model original = Model.read(file);
    Model model = inputs.served(original);
    try (Tensors sample = inputs.sample(model, main.terminal)) {
      CaseSpec spec = new CaseSpec("default", 1, sample.asMap(), shapes);
      PortableRewrite.Outcome outcome =
          noCheck ? rewrite.unchecked(model) : rewrite.checked(original, model, spec);
      outcome.model().write(out);
      RewriteReport report = RewriteReport.of(original, outcome);
      main.print(report, report.toText() + written("Written", out));
    }
  }
}
