package io.lathe.internal.mcp;

import com.fasterxml.jackson.databind.ObjectMapper;
import io.lathe.agent.ToolResult;
import io.lathe.agent.ToolSchema;
import io.lathe.agent.Toolkit;
import io.lathe.error.LatheException;
import io.lathe.plan.Progress;
import io.modelcontextprotocol.json.McpJsonMapper;
import io.modelcontextprotocol.json.jackson2.JacksonMcpJsonMapper;
import io.modelcontextprotocol.server.McpAsyncServerExchange;
import io.modelcontextprotocol.server.McpServer;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import io.modelcontextprotocol.spec.McpSchema.ServerCapabilities;
import io.modelcontextprotocol.spec.McpSchema.Tool;
import io.modelcontextprotocol.spec.McpSchema.ToolAnnotations;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import reactor.core.publisher.Mono;

/** Serves a toolkit to one MCP client. */
public final class Server {
  /** Classes that run from a build folder have no version. */
  private static final String VERSION =
      Objects.requireNonNullElse(
          Server.class.getPackage().getImplementationVersion(), "development");

  private static final McpJsonMapper JSON = new JacksonMcpJsonMapper(new ObjectMapper());

  private final Toolkit toolkit;
  private final Progress log;
  private final ExecutorService calls;

  private Server(Toolkit toolkit, Progress log, ExecutorService calls) {
    this.toolkit = toolkit;
    this.log = log;
    this.calls = calls;
  }

  /**
   * Serves until the input ends. Then it closes the toolkit, which cancels an optimization, and
   * answers the calls that are left.
   */
  public static void serve(Toolkit toolkit, InputStream in, OutputStream out, Progress log) {
    try (ExecutorService calls = Executors.newCachedThreadPool();
        toolkit) {
      Server server = new Server(toolkit, log, calls);
      LineTransport transport = new LineTransport(JSON, in, out);
      var specification =
          McpServer.async(transport)
              .jsonMapper(JSON)
              .serverInfo("lathe", VERSION)
              .instructions(
                  "Lathe finds the fastest plan that computes what an ONNX model does. Begin with list_workloads.")
              .capabilities(ServerCapabilities.builder().tools(false).build())
              // The toolkit does, so that errors read the same as in process.
              .validateToolInputs(false);
      toolkit.toolSchemas().forEach(schema -> specification.toolCall(tool(schema), server::call));
      specification.build();
      transport.read();
    } catch (IOException e) {
      throw new LatheException("cannot read from the MCP client: " + e.getMessage(), e);
    }
  }

  private static Tool tool(ToolSchema schema) {
    return Tool.builder(schema.name(), JSON, schema.inputSchema())
        .description(schema.description())
        .outputSchema(JSON, schema.outputSchema())
        .annotations(
            ToolAnnotations.builder()
                .readOnlyHint(schema.readOnly())
                .destructiveHint(!schema.readOnly())
                .openWorldHint(false)
                .build())
        .build();
  }

  /** Runs a call on a thread of its own, which a cancellation interrupts. */
  private Mono<CallToolResult> call(McpAsyncServerExchange client, CallToolRequest request) {
    Notifier progress = new Notifier(client, request.progressToken(), log);
    return Mono.create(
        sink -> {
          Future<?> call =
              calls.submit(
                  () -> {
                    try {
                      sink.success(answer(request, progress));
                    } catch (IOException | RuntimeException | Error e) {
                      sink.error(new LatheException("internal error: " + e, e));
                    }
                  });
          sink.onCancel(
              () -> {
                progress.silence();
                call.cancel(true);
              });
        });
  }

  private CallToolResult answer(CallToolRequest request, Progress progress) throws IOException {
    String arguments =
        JSON.writeValueAsString(Objects.requireNonNullElse(request.arguments(), Map.of()));
    ToolResult result = toolkit.invoke(request.name(), arguments, progress);
    var answer = CallToolResult.builder().isError(result.isError()).addTextContent(result.json());
    // Clients hold structured content to the output schema, which an error does not follow.
    return (result.isError() ? answer : answer.structuredContent(JSON, result.json())).build();
  }
}
