import io.lathe.Workload;
import io.lathe.agent.ToolResult;
import io.lathe.agent.Toolkit;
import io.lathe.model.Model;
import java.nio.file.Path;
import java.time.Duration;

/**
 * A host of the agent toolkit. Fixed calls stand in for those that a language model would make.
 *
 * <pre>
 * ./lathe demo --save-model build/demo.onnx
 * scripts/java examples/agent/InProcess.java build/demo.onnx build/agent
 * </pre>
 */
void main(String[] args) {
  if (args.length != 2) {
    System.err.println("usage: InProcess.java MODEL.onnx FOLDER");
    System.exit(2);
  }
  try (Toolkit toolkit =
      Toolkit.builder(Path.of(args[1]))
          .workload("photos", "Sorts uploads.", Model.read(Path.of(args[0])), Workload.seeded())
          .optimizer(each -> each.maxP99(Duration.ofSeconds(5)))
          .build()) {
    // Give these to the language model,
    toolkit.toolSchemas().forEach(tool -> IO.println(tool.name() + ": " + tool.inputSchema()));

    // and hand it the result of each call that it makes.
    show(toolkit.invoke("list_workloads", "{}"));
    show(toolkit.invoke("optimize_workload", "{\"workload\": \"photos\", \"budget_seconds\": 5}"));
  }
}

void show(ToolResult result) {
  IO.println("\n" + result.json());
  if (result.isError()) {
    System.exit(1);
  }
}
