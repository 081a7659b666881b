import io.modelcontextprotocol.client.McpClient;
import io.modelcontextprotocol.client.McpSyncClient;
import io.modelcontextprotocol.client.transport.ServerParameters;
import io.modelcontextprotocol.client.transport.StdioClientTransport;
import io.modelcontextprotocol.json.McpJsonDefaults;
import io.modelcontextprotocol.spec.McpSchema.CallToolRequest;
import io.modelcontextprotocol.spec.McpSchema.CallToolResult;
import java.time.Duration;
import java.util.Map;

/**
 * Starts {@code ./lathe mcp} with the official client, optimizes a model, and prints its report.
 *
 * <pre>
 * ./lathe demo --save-model build/demo.onnx
 * scripts/java examples/agent/OverMcp.java build/demo.onnx build/agent
 * </pre>
 */
void main(String[] args) {
  if (args.length != 2) {
    System.err.println("usage: OverMcp.java MODEL.onnx FOLDER");
    System.exit(2);
  }
  ServerParameters server =
      ServerParameters.builder("./lathe")
          .args("mcp", "--model", "photos=" + args[0], "--out", args[1])
          .build();
  StdioClientTransport transport = new StdioClientTransport(server, McpJsonDefaults.getMapper());
  transport.setStdErrorHandler(System.err::println);
  try (McpSyncClient client =
      McpClient.sync(transport)
          .initializationTimeout(Duration.ofMinutes(2))
          .requestTimeout(Duration.ofMinutes(10))
          .build()) {
    client.initialize();
    call(client, "optimize_workload", Map.of("workload", "photos"));
    IO.print(
        call(client, "get_report", Map.of("workload", "photos", "detail", "text")).get("text"));
  }
}

Map<?, ?> call(McpSyncClient client, String tool, Map<String, Object> arguments) {
  CallToolResult result =
      client.callTool(CallToolRequest.builder(tool).arguments(arguments).build());
  if (result.isError()) {
    throw new IllegalStateException(result.content().toString());
  }
  return (Map<?, ?>) result.structuredContent();
}
