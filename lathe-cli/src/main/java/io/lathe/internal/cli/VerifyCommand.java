package io.lathe.internal.cli;

import io.lathe.error.UnavailableException;
import io.lathe.internal.check.BundleOpener;
import io.lathe.internal.check.CheckVerdict;
import io.lathe.internal.text.Numbers;
import io.lathe.internal.text.Table;
import io.lathe.internal.util.Json;
import io.lathe.plan.OpenOptions;
import java.nio.file.Path;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "verify",
    customSynopsis = "lathe verify BUNDLE [OPTIONS]",
    description = "Check that a bundle gives the right answers on this machine.",
    footer =
        """

        The status is 3 if the plan fails, or if nothing of it can be checked. The
        error is the relative L2 error of a float output, and the share of differing
        elements for any other. --json prints these fields, also on failure:
          passed, provider   the outcome, and the plan's provider
          against            'seeded check', or 'stored model' for an older bundle
          changes            how this machine differs from the one that made it
          outputs            inputs, name, error, limit and failure of each output
          errors             why whole calls failed
          unchecked          what could not be checked, and why""")
final class VerifyCommand extends Subcommand {
  @Parameters(paramLabel = "BUNDLE", description = "A folder that optimize has written.")
  Path bundle;

  @Mixin TrustOption trust = new TrustOption();

  record Result(
      boolean passed,
      String provider,
      CheckVerdict.Basis against,
      List<String> changes,
      List<CheckVerdict.Output> outputs,
      List<String> errors,
      List<String> unchecked) {}

  @Override
  public void run() {
    OpenOptions options =
        OpenOptions.defaults().withProgress(main.terminal).withTrustedKernels(trust.granted);
    BundleOpener.Findings findings = BundleOpener.verify(bundle, options);
    CheckVerdict verdict = findings.verdict();
    String summary = findings.describe(bundle);
    if (main.json) {
      main.terminal.result(
          Json.write(
              new Result(
                  verdict.passed(),
                  findings.provider(),
                  verdict.basis(),
                  findings.changes(),
                  verdict.outputs(),
                  verdict.errors(),
                  verdict.gaps())));
    } else if (!verdict.outputs().isEmpty()) {
      String last = verdict.passed() ? "\nT" + Table.printable(summary.substring(1)) + ".\n" : "";
      main.terminal.result(table(findings) + last);
    }
    if (!verdict.passed()) {
      throw new UnavailableException(summary);
    }
  }

  private static String table(BundleOpener.Findings findings) {
    Table table = new Table("inputs", "output", "error", "limit", "result");
    for (CheckVerdict.Output each : findings.verdict().outputs()) {
      table.add(
          each.inputs(),
          each.name(),
          Numbers.error(each.error()),
          Numbers.error(each.limit()),
          each.failure() == null ? "passed" : "FAILED");
    }
    return "%s, against its %s:\n\n%s"
        .formatted(findings.provider(), findings.verdict().basis(), table.toText());
  }
}
