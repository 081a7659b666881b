package io.lathe.internal.cli;

import static io.lathe.internal.cli.CommandResult.lathe;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.bundle.Bundle;
import io.lathe.internal.testing.QuickDecisions;
import io.modelcontextprotocol.client.McpAsyncClient;
import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpError;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCMessage;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCNotification;
import io.modelcontextprotocol.spec.McpSchema.JSONRPCRequest;
import io.modelcontextprotocol.spec.McpSchema.ProgressNotification;
import io.modelcontextprotocol.spec.McpSchema.TextContent;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import java.io.BufferedReader;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.Writer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import reactor.core.publisher.Mono;

/** {@code lathe mcp} in a process of its own. */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
@QuickDecisions
class McpCommandTest {
  private static final ObjectMapper JSON = new ObjectMapper();
  private static final Map<String, Object> TINY = Map.of("workload", "tiny");

  @TempDir Path dir;

  @Test
  void theOfficialClientOptimizesCancelsAndReads() throws Exception {
    List<String> command = server(Main.class);
    AtomicReference<Object> lastId = new AtomicReference<>();
    var transport =
        new StdioClientTransport(
            ServerParameters.builder(command.getFirst())
                .args(command.subList(1, command.size()))
                .build(),
            McpJsonDefaults.getMapper()) {
          @Override
          public Mono<Void> sendMessage(JSONRPCMessage message) {
            if (message instanceof JSONRPCRequest request) {
              lastId.set(request.id());
            }
            return super.sendMessage(message);
          }
        };
    BlockingQueue<ProgressNotification> heard = new LinkedBlockingQueue<>();
    McpAsyncClient client =
        McpClient.async(transport)
            .initializationTimeout(Duration.ofMinutes(2))
            .requestTimeout(Duration.ofMinutes(4))
            // The client then holds each result to its tool's output schema.
            .enableCallToolSchemaCaching(true)
            .progressConsumer(each -> Mono.fromRunnable(() -> heard.add(each)))
            .build();
    try {
      assertThat(client.initialize().block().serverInfo().name()).isEqualTo("lathe");
      assertThat(client.listTools().block().tools())
          .extracting(Tool::name)
          .containsExactly("inspect_runtime", "list_workloads", "optimize_workload", "get_report");
      assertThat(content(call(client, "list_workloads", Map.of())).at("/workloads/0/description"))
          .hasToString("\"size = 4\"");
      assertThat(error(call(client, "get_report", Map.of("workload", "tiny", "path", "x"))))
          .contains("invalid_arguments", "no argument 'path'");
      assertThatThrownBy(() -> call(client, "run", Map.of())).isInstanceOf(McpError.class);

      CompletableFuture<CallToolResult> cancelled = optimize(client, "first").toFuture();
      // A worker is at it now.
      while (!heard.take().message().startsWith("Building")) {}
      Object id = lastId.get();
      assertThat(error(call(client, "optimize_workload", TINY))).contains("busy");
      transport
          .sendMessage(new JSONRPCNotification("notifications/cancelled", Map.of("requestId", id)))
          .block();

      JsonNode summary = content(optimize(client, 2).block()).path("summary");
      assertThat(cancelled).isNotDone();
      assertThat(heard.stream().filter(each -> each.progressToken().equals(2)))
          .extracting(ProgressNotification::progress)
          .hasSizeGreaterThan(2)
          .isSorted()
          .doesNotHaveDuplicates();
      assertThat(content(call(client, "get_report", TINY)).path("summary")).isEqualTo(summary);
      Bundle.open(Path.of(summary.path("bundle").asText())).close();
      assertThat(content(call(client, "inspect_runtime", Map.of())).path("providers"))
          .anyMatch(
              each ->
                  each.path("name").equals(summary.path("selected"))
                      && each.path("available").asBoolean());
    } finally {
      client.closeGracefully().block();
    }
  }

  @Test
  void onlyTheProtocolIsPrintedAndClosingTheInputEndsTheWork() throws Exception {
    Path log = dir.resolve("log");
    Process process = new ProcessBuilder(server(Noisy.class)).redirectError(log.toFile()).start();
    List<JsonNode> answers = new ArrayList<>();
    try (BufferedReader out = process.inputReader(UTF_8)) {
      try (Writer in = process.outputWriter(UTF_8)) {
        in.write(
            """
            {"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18",\
            "capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
            {"jsonrpc":"2.0","method":"notifications/initialized"}\r

            {"jsonrpc":"2.0","id":
            {"hello":1}
            %s
            {"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":99}}
            {"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"optimize_workload",\
            "arguments":{"workload":"tiny"},"_meta":{"progressToken":"p"}}}
            """
                .formatted("x".repeat(2 << 20)));
        in.flush();
        do {
          answers.add(JSON.readTree(out.readLine()));
        } while (!answers.getLast().has("method"));
      }
      for (String line : out.lines().toList()) {
        answers.add(JSON.readTree(line));
      }
      assertThat(process.waitFor()).isZero();
    } finally {
      process.destroyForcibly();
    }
    assertThat(answers).allMatch(each -> each.path("jsonrpc").asText().equals("2.0"));
    assertThat(answers.stream().filter(each -> each.has("error")))
        .extracting(each -> each.at("/error/code").asInt())
        .containsExactly(-32700, -32600, -32600);
    assertThat(answers.getLast().at("/result/content/0/text").asText()).contains("cancelled");
    assertThat(dir.resolve("out")).doesNotExist();
    assertThat(Files.readString(log)).contains("from Java", "from native code");
  }

  @Test
  void faultsInTheOptionsAreNamed() {
    lathe("mcp", "--out", dir, "--model", "m.onnx").fails(2, "a name, = and a value");
    lathe("mcp", "--out", dir, "--model", "a=x", "--model", "a=y").fails(2, "'a' twice");
    lathe("mcp", "--out", dir, "--model", "a=x", "--workload", "b=y").fails(2, "named 'b'");
  }

  /** The command, with a library that prints while it serves. */
  static final class Noisy {
    private Noisy() {}

    public static void main(String[] args) {
      InputStream in = System.in;
      System.setIn(
          new FilterInputStream(in) {
            @Override
            public int read(byte[] bytes, int offset, int length) throws IOException {
              System.out.println("from Java");
              new FileOutputStream(FileDescriptor.out).write("from native code\n".getBytes(UTF_8));
              return super.read(bytes, offset, length);
            }
          });
      Main.main(args);
    }
  }

  private List<String> server(Class<?> main) throws IOException {
    Path model = dir.resolve("model.onnx");
    try (InputStream in = getClass().getResourceAsStream("first-bundle/plan/fa3d7cc6/model.onnx")) {
      Files.copy(in, model);
    }
    return List.of(
        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
        "--enable-native-access=ALL-UNNAMED",
        "-XX:+UseSerialGC",
        "-XX:TieredStopAtLevel=1",
        "-D" + QuickDecisions.PROPERTY + "=true",
        "-cp",
        System.getProperty("java.class.path"),
        main.getName(),
        "mcp",
        "--model=tiny=" + model,
        "--describe=tiny=size = 4",
        "--device=cpu",
        "--out=" + dir.resolve("out"));
  }

  private static Mono<CallToolResult> optimize(McpAsyncClient client, Object token) {
    return client.callTool(
        CallToolRequest.builder("optimize_workload").arguments(TINY).progressToken(token).build());
  }

  private static CallToolResult call(McpAsyncClient client, String tool, Map<String, Object> with) {
    return client.callTool(CallToolRequest.builder(tool).arguments(with).build()).block();
  }

  private static JsonNode content(CallToolResult result) {
    assertThat(result.isError()).as(result.toString()).isFalse();
    return JSON.valueToTree(result.structuredContent());
  }

  private static String error(CallToolResult result) {
    assertThat(result.isError()).as(result.toString()).isTrue();
    return ((TextContent) result.content().getFirst()).text();
  }
}
