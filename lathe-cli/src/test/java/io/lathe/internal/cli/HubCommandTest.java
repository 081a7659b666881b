package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.latheIn;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeFalse;

import io.lathe.bundle.Bundle;
import io.lathe.hub.Hub;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.onnx.OnnxWriter;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.testing.FakeHub;
import io.lathe.internal.testing.QuickDecisions;
import java.io.PrintWriter;
import java.io.Writer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

@QuickDecisions
class HubCommandTest {
  @TempDir Path folder;
  private FakeHub hub;
  private Map<String, String> environment;

  @BeforeEach
  void publish() {
    hub = new FakeHub();
    environment = hub.environment(folder);
    GraphBuilder graph = new GraphBuilder(17);
    byte[] model =
        OnnxWriter.toBytes(ShapeInference.infer(graph.build(graph.op("Neg", graph.input("x", 2)))));
    hub.push("o/neg", "main", Map.of("onnx/model.onnx", model, "config.json", new byte[] {'1'}));
    hub.push("o/torch", "main", Map.of("model.safetensors", new byte[9]));
  }

  @AfterEach
  void stop() {
    hub.close();
  }

  private CommandResult lathe(Object... args) {
    return latheIn(environment, args);
  }

  @Test
  void aBundleFromTheHubOutlivesTheCachedModel() {
    Path bundle = folder.resolve("b");
    assertThat(
            lathe(
                    "optimize",
                    "hf:o/neg",
                    "--device=cpu",
                    "--budget=0s",
                    "--min-speedup=100",
                    "--out",
                    bundle)
                .succeeds()
                .err())
        .contains("Downloading model.onnx", "using hf:o/neg@");
    assertThat(lathe("hub", "list").succeeds().out())
        .contains("hf:o/neg/onnx/model.onnx", "1 model");
    assertThat(lathe("hub", "remove", "hf:o/neg").succeeds().out())
        .contains("Removed: hf:o/neg/onnx/model.onnx");
    assertThat(lathe("hub", "list", "--json").succeeds().out()).contains("\"models\" : [ ]");
    lathe("hub", "remove", "hf:o/neg").fails(2, "is not among the models");
    Bundle.open(bundle).close();
  }

  @Test
  void everyArgumentThatNamesAModelIsLookedUpOnTheHub() {
    PrintWriter nowhere = new PrintWriter(Writer.nullWriter());
    CommandLine root =
        new CommandLine(new Main(new Terminal(nowhere, nowhere, false), environment));
    List<String> checked = new ArrayList<>();
    for (CommandLine command : root.getSubcommands().values()) {
      CommandSpec spec = command.getCommandSpec();
      for (ArgSpec model : spec.args().stream().filter(ModelNames::namesModel).toList()) {
        checked.add(spec.name());
        lathe(line(spec, model, "minilm")).fails(2, "cannot fetch hf:Xenova/all-MiniLM-L6-v2@");
      }
    }
    assertThat(checked)
        .contains("optimize", "rewrite", "ops", "tune", "bench", "numerics", "quantize", "profile");
  }

  /**
   * Returns a command line that gives a name for one argument, and a file for what else it needs.
   */
  private Object[] line(CommandSpec command, ArgSpec model, String name) {
    List<String> line = new ArrayList<>(List.of(command.name()));
    for (ArgSpec argument : command.args()) {
      if (argument.equals(model) || argument.required()) {
        line.add(
            (argument instanceof OptionSpec option ? option.longestName() + "=" : "")
                + (argument.equals(model) ? name : folder.resolve("other")));
      }
    }
    return line.toArray();
  }

  @Test
  void onlyAModelIsFetchedAndOnlyToBeUsed() {
    assertThat(lathe("optimize", "hf:o/neg", "--help").succeeds().out())
        .contains("MODEL may be hf:");
    lathe("optimize", "hf:o/neg").fails(2, "--out");
    lathe("ops", "hf:o/torch/model.safetensors").fails(2, "is not an ONNX file");
    lathe("ops", "hf:neg").fails(2, "hf:owner/repo", "minilm");
    lathe("ops", "o/neg").fails(2, "no such file", "write hf:o/neg");
    lathe("ops", hub.endpoint() + "/o/neg").fails(2, "cannot be a URL", "hf:OWNER/REPO");
    lathe("ops", "./minilm").fails(2, "no such file");
    assertThat(hub.requests("")).isEmpty();
    lathe("ops", "hf:o/torch").fails(2, "no ONNX file", "optimum-cli export onnx --model o/torch");
  }

  @Test
  void pullPrintsAPathThatNoCommandWritesThrough() {
    Path path = Path.of(lathe("hub", "pull", "hf:o/neg").succeeds().out().strip());
    assertThat(Hub.of(environment).pull("hf:o/neg")).isEqualTo(path).startsWith(folder);
    lathe("rewrite", "hf:o/neg", "--out", path).fails(2, "would replace the input");
    environment.put("HF_HUB_OFFLINE", "1");
    assertThat(lathe("hub", "pull", "hf:o/neg", "--json").succeeds().out())
        .contains(path.toString());
    lathe("hub", "search").fails(3, "HF_HUB_OFFLINE");
  }

  @Test
  void searchReadsPagesUpToItsLimit() {
    for (int i = 0; i < 9; i++) {
      hub.push("o/net" + i, "main", Map.of());
    }
    assertThat(lathe("hub", "search", "net", "--limit=5", "--task=a&b").succeeds().out().lines())
        .hasSize(6)
        .last()
        .asString()
        .matches("hf:o/net4 +image-classification +mit +1,234,567");
    assertThat(hub.requests("filter=onnx&sort=downloads"))
        .hasSize(3)
        .allMatch(request -> request.target().contains("&limit=5&search=net&pipeline_tag=a%26b"));
    assertThat(lathe("hub", "search", "--json").succeeds().out()).contains("o/net8", "o/torch");
    assertThat(lathe("hub", "search", "no", "such").succeeds().out()).startsWith("No repository");
    lathe("hub", "search", "--limit=0").fails(2, "--limit");
    lathe("hub").fails(2, "subcommand");
  }

  @Test
  void infoShowsTheServersTextAsText() {
    hub.alter("/revision/", 1, reply -> reply.replacing("license:mit", "license:\\\\u001b[2J"));
    assertThat(lathe("hub", "info", "hf:o/neg").succeeds().out())
        .contains("Model: onnx/model.onnx", "config.json", "Licence: \\u001b[2J");
    assertThat(lathe("hub", "info", "hf:o/torch").succeeds().err()).contains("optimum-cli");
    lathe("hub", "info", "hf:o/neg/x.onnx").fails(2, "has no file x.onnx");
    assertThat(lathe("hub", "catalogue").succeeds().out()).contains("minilm", "apache-2.0");
  }

  @Test
  @Tag("hub")
  void aShortNameIsDownloadedFromTheRealHubAndRead() {
    environment = new HashMap<>(System.getenv());
    environment.put("HF_HUB_CACHE", folder.toString());
    CommandResult pull = lathe("hub", "pull", "minilm-int8");
    assumeFalse(pull.status() == 3 && !pull.err().contains("checksum"), pull.err());
    assertThat(Path.of(pull.succeeds().out().strip())).hasSize(22_972_370);
    Path config = Hub.of(environment).pull("hf:Xenova/all-MiniLM-L6-v2/config.json");
    assertThat(config).content().contains("\"hidden_size\": 384");
    assertThat(lathe("hub", "list").succeeds().out()).contains("\nminilm-int8 ");
    environment.put("HF_HUB_OFFLINE", "1");
    assertThat(Hub.of(environment).read("minilm-int8").signature().toString())
        .contains("input_ids", "last_hidden_state");
  }
}
