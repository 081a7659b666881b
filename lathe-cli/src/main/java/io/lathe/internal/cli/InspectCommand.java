package io.lathe.internal.cli;

import io.lathe.error.BadInputException;
import io.lathe.inspect.Inspection;
import io.lathe.inspect.ModelSummary;
import io.lathe.model.Model;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "inspect",
    customSynopsis = "lathe inspect MODEL|BUNDLE [--html FILE] [OPTIONS]",
    description = "Show a model's signature, size and FLOPs, and draw its graph.",
    footer =
        """

        Parameters are the elements of the constants that nodes read, without scalars,
        int64, bool and strings. FLOPs count a multiply-add as two. They read 'at
        least' if a node has no rule, has shapes that depend on data, or is in a body.

        On the page, scroll or drag to move, and Ctrl+scroll to zoom. Click a box for
        its shapes and what was fused into it, and follow its edges with the arrow
        keys. Double-click opens a module, and / searches. A dashed box has no kernel.""")
final class InspectCommand extends Subcommand {
  @Parameters(paramLabel = "MODEL|BUNDLE", description = "An ONNX file, or a bundle's folder.")
  Path subject;

  @Option(
      names = "--shape",
      paramLabel = "NAME=SIZES",
      description = "An input's shape to count for, as in input=8x3x224x224. Repeatable.")
  List<Syntax.NamedShape> shapes = new ArrayList<>();

  @Option(
      names = "--html",
      paramLabel = "FILE",
      description = "Write the graph, before and after optimization, as one interactive page.")
  @Nullable Path html;

  @Option(
      names = "--original",
      paramLabel = "MODEL",
      description = "The file that a bundle was made from, to show what its rewrites did.")
  @Nullable Path original;

  @Option(
      names = "--profile",
      paramLabel = "FILE",
      description = "Colour by time, from what 'lathe profile --json' printed. Repeatable.")
  List<Path> profiles = new ArrayList<>();

  @Option(
      names = "--numerics",
      paramLabel = "FILE",
      description = "Colour by error, from what 'lathe numerics --json' printed. Repeatable.")
  List<Path> numerics = new ArrayList<>();

  @Mixin TimeoutOption timeout = new TimeoutOption();

  @Override
  public void run() {
    if (html == null && !(profiles.isEmpty() && numerics.isEmpty())) {
      throw new BadInputException("--profile and --numerics colour the graph: give --html FILE");
    }
    Inspection inspection = inspection();
    ModelSummary summary = html == null ? inspection.summary() : draw(inspection, html);
    summary.notes().forEach(main.terminal::notice);
    main.terminal.result(
        main.json ? summary.json() : summary + (html == null ? "" : "\n" + written("Graph", html)));
  }

  private Inspection inspection() {
    InputOptions inputs = new InputOptions();
    inputs.shapes = shapes;
    Inspection inspection = Inspection.read(subject).withShapes(inputs.shapesByName());
    if (original != null) {
      inspection = inspection.withOriginal(Model.read(original));
    }
    for (Path file : profiles) {
      inspection = inspection.withProfile(file);
    }
    for (Path file : numerics) {
      inspection = inspection.withNumerics(file);
    }
    return inspection;
  }

  private ModelSummary draw(Inspection inspection, Path file) {
    main.terminal.step("Drawing the graph", 0, 1);
    return inspection.writeHtml(file);
  }
}
