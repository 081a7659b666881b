package io.lathe.internal.cli;

import io.lathe.Workload;
import io.lathe.agent.Toolkit;
import io.lathe.error.BadInputException;
import io.lathe.internal.mcp.Server;
import io.lathe.model.Model;
import java.io.OutputStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    name = "mcp",
    customSynopsis = "lathe mcp --model NAME=MODEL... --out DIR [OPTIONS]",
    description = "Let an agent optimize named models, as an MCP server on stdio.",
    footer =
        """

        A NAME has up to 64 ASCII letters, digits, - and _. Standard output carries
        only the protocol, and all else goes to standard error. A call with a progress
        token is told of each step, and notifications/cancelled stops it. Closing
        standard input, or SIGTERM, cancels the work and ends the server.

        A call that fails gives {"error": CODE, "message": TEXT}:
          unknown_tool        over MCP, this is a JSON-RPC error instead
          invalid_arguments   they break the schema, or lifecycle lacks expected_calls
          busy                another optimization is running
          cancelled           nothing was saved
          no_plan             an earlier bundle stays, and get_report has the evidence
          no_report           the workload has not been optimized
          failed              anything else""")
final class McpCommand extends Subcommand {
  @Option(
      names = "--model",
      required = true,
      paramLabel = "NAME=MODEL",
      description =
          "The name by which the agent knows a model, and its ONNX file or hf: name. Repeatable.")
  List<String> models = new ArrayList<>();

  @Option(
      names = "--workload",
      paramLabel = "NAME=FILE",
      description = "That model's workload file. Without one, its inputs are seeded. Repeatable.")
  List<String> workloads = new ArrayList<>();

  @Option(
      names = "--describe",
      paramLabel = "NAME=TEXT",
      description = "What the agent is told of that model. Repeatable.")
  List<String> descriptions = new ArrayList<>();

  @Option(
      names = "--out",
      required = true,
      paramLabel = "DIR",
      description = "The folder in which each bundle is saved under its name.")
  Path out;

  @Option(
      names = "--max-budget",
      paramLabel = "TIME",
      description = "The longest tuning that the agent may ask for (default: 1m).")
  @Nullable Duration maxBudget;

  @Mixin DeviceOption device = new DeviceOption();

  @Mixin CacheOption cache = new CacheOption();

  @Mixin ProviderOptions providers = new ProviderOptions();

  @Override
  public void run() {
    Map<String, String> files = byName("--model", models);
    Map<String, String> traffic = byName("--workload", workloads);
    Map<String, String> texts = byName("--describe", descriptions);
    for (Map<String, String> given : List.of(traffic, texts)) {
      for (String name : given.keySet()) {
        if (!files.containsKey(name)) {
          throw new BadInputException("no --model is named '" + name + "'");
        }
      }
    }
    // Before any library is loaded, since one may print as it starts.
    OutputStream protocol = ReservedOutput.take();
    Toolkit.Builder builder =
        Toolkit.builder(out).optimizer(each -> providers.applyTo(cache.applyTo(each)));
    device.only().ifPresent(builder::device);
    if (maxBudget != null) {
      builder.maxBudget(maxBudget);
    }
    files.forEach(
        (name, file) ->
            builder.workload(
                name,
                texts.getOrDefault(name, ""),
                Model.read(ModelNames.file(file, main)),
                traffic.containsKey(name)
                    ? Workload.read(Path.of(traffic.get(name)))
                    : Workload.seeded()));
    Toolkit toolkit = builder.build();
    // Clients often end a server by a signal, which must not cut a bundle's saving short.
    Runtime.getRuntime().addShutdownHook(new Thread(toolkit::close));
    main.terminal.notice(
        "serving " + String.join(", ", files.keySet()) + " over MCP on standard input and output");
    Server.serve(toolkit, System.in, protocol, main.terminal);
  }

  private static Map<String, String> byName(String option, List<String> pairs) {
    Map<String, String> values = new LinkedHashMap<>();
    for (String pair : pairs) {
      String[] parts = pair.split("=", 2);
      if (parts.length < 2 || parts[1].isEmpty()) {
        throw new BadInputException(option + " takes a name, = and a value, not '" + pair + "'");
      }
      if (values.put(parts[0], parts[1]) != null) {
        throw new BadInputException(option + " names '" + parts[0] + "' twice");
      }
    }
    return values;
  }
}
