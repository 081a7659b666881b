package io.lathe.model;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import ai.onnx.proto.OnnxMl.ModelProto;
import com.google.protobuf.TextFormat;
import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.GraphBuilder;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.tensor.TensorType;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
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

  /** Opset 6 aligns the second operand by an attribute, which today's rule would get wrong. */
  @Test
  void anOldOpsetKeepsItsDeclaredTypes() {
    GraphBuilder graph = new GraphBuilder(6);
    Map<String, Attribute> legacy =
        Map.of("broadcast", new Attribute.Int(1), "axis", new Attribute.Int(0));
    String y = graph.op("Add", legacy, graph.input("x", 2, 1), graph.input("b", 2));
    OnnxModel model = graph.build(y);
    Map<String, TensorType> types = new HashMap<>(model.graph().types());
    types.put(y, types.get("x"));
    Path file = folder.resolve("model.onnx");
    Model.of(model.withGraph(model.graph().withTypes(types))).write(file);
    assertThat(Model.read(file).signature().outputs().getFirst().type())
        .hasToString("float32[2,1]");
  }

  @Test
  void aZipMapIsKeptAndListedAsKeysAndValues() throws IOException {
    String text =
        """
     ir_version: 8 opset_import { domain: 'ai.onnx.ml' version: 1 }
     graph {
       input { name: 'x' type { tensor_type { elem_type: 1 } } }
       node { op_type: 'ZipMap' domain: 'ai.onnx.ml' input: 'x' output: 'p' }
       output { name: 'p' type { sequence_type { elem_type { map_type {
         key_type: 7 value_type { tensor_type { elem_type: 1 } } } } } } }
     }
     """;
    ModelProto original = TextFormat.parse(text, ModelProto.class);
    Path file = Files.write(folder.resolve("model.onnx"), original.toByteArray());
    Model model = Model.read(file);
    model.write(file);
    assertThat(ModelProto.parseFrom(Files.readAllBytes(file)).getGraph().getOutputList())
        .isEqualTo(original.getGraph().getOutputList());
    assertThat(model.signature().outputs())
        .hasToString("[p.keys: int64[p.size], p.values: float32[?,p.size]]");
  }

  @Test
  void anOutputThatTheOperatorLacksIsRefused() {
    GraphBuilder graph = new GraphBuilder(17);
    graph.add(
        new Node(
            "copy", "", "Identity", List.of(graph.input("x", 2)), List.of("y", "z"), Map.of()));
    Path file = folder.resolve("model.onnx");
    Model.of(graph.build("z")).write(file);
    assertThatThrownBy(() -> Model.read(file))
        .isInstanceOf(BadInputException.class)
        .hasMessageContaining("Identity 'copy' has the outputs [y, z]");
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
