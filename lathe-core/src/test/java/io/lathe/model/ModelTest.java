package io.lathe.model;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.GraphBuilder;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ModelTest {
  @TempDir Path folder;

  private static Model model(String op) {
    GraphBuilder graph = new GraphBuilder(17);
    return Model.of(graph.build(graph.op(op, graph.input("x", 2, 3))));
  }

  @Test
  void readingInfersTheSignature() {
    Path file = folder.resolve("model.onnx");
    model("Transpose").write(file);
    assertThat(Model.read(file).signature().outputs().getFirst().type())
        .hasToString("float32[3,2]");
  }

  @Test
  void hasASourceOnlyWhileTheFileIsAsItWasRead() throws IOException {
    Path file = folder.resolve("model.onnx");
    model("Relu").write(file);
    assertThat(model("Relu").source()).isEmpty();
    Model read = Model.read(file);
    assertThat(read.source()).contains(file);
    model("Sigmoid").write(file);
    assertThat(read.source()).isEmpty();
    Files.delete(file);
    assertThat(read.source()).isEmpty();
  }
}
