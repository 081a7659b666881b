package io.lathe.internal.cli;

import io.lathe.bundle.Bundle;
import io.lathe.error.BadInputException;
import io.lathe.internal.text.Table;
import io.lathe.internal.workload.TensorFiles;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "run",
    customSynopsis = "lathe run BUNDLE [--input FILE] --output FILE [OPTIONS]",
    description = "Run a bundle once.")
final class RunCommand extends Subcommand {
  @Parameters(paramLabel = "BUNDLE", description = "A folder that optimize has written.")
  Path bundle;

  @Option(
      names = "--input",
      paramLabel = "FILE",
      description =
          "The inputs: npz, or npy for a model with one input. Leave it out if it needs none.")
  @Nullable Path input;

  @Option(
      names = "--output",
      required = true,
      paramLabel = "FILE",
      description = "Where to write the outputs: npz, or npy for a model with one output.")
  Path output;

  @Mixin ThreadsOption threads = new ThreadsOption();

  @Mixin TrustOption trust = new TrustOption();

  record Output(String name, String type) {}

  record Result(String file, List<Output> outputs) {}

  private Tensors inputs(Signature signature) {
    if (input != null) {
      return TensorFiles.readInputs(input, signature, main.terminal::notice);
    }
    if (!signature.inputs().stream().allMatch(Port::optional)) {
      throw new BadInputException(
          "give --input, a file from numpy.savez: the model takes " + signature.inputs());
    }
    return Tensors.of(Map.of());
  }

  @Override
  public void run() {
    if (input != null) {
      requireDistinct(input, output);
    }
    OpenOptions options =
        OpenOptions.defaults().withTrustedKernels(trust.granted).withProgress(main.terminal);
    try (Plan plan =
            Bundle.open(
                bundle, threads.count == null ? options : options.withThreads(threads.count));
        Tensors inputs = inputs(plan.signature());
        Tensors outputs = plan.run(inputs.asMap())) {
      TensorFiles.writeOutputs(output, outputs.asMap(), main.terminal::notice);
      List<Output> rows =
          outputs.asMap().entrySet().stream()
              .map(entry -> new Output(entry.getKey(), entry.getValue().toString()))
              .toList();
      Table table = new Table("output", "type");
      rows.forEach(row -> table.add(row.name(), row.type()));
      main.print(new Result(output.toString(), rows), table.toText() + written("Written", output));
    }
  }
}
