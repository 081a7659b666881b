package io.lathe.internal.onnx;

import static io.lathe.internal.onnx.Protos.PORTS;
import static io.lathe.internal.onnx.Protos.model;
import static io.lathe.internal.onnx.Protos.node;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;

import ai.onnx.proto.OnnxMl.ModelProto;
import ai.onnx.proto.OnnxMl.NodeProto;
import ai.onnx.proto.OnnxMl.ValueInfoProto;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.model.Model;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HexFormat;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RoundTripTest {
  @TempDir Path folder;

  private OnnxModel read(ModelProto.Builder model) {
    return OnnxReader.read(Protos.save(folder, model));
  }

  private ModelProto copy(ModelProto.Builder model) throws IOException {
    return ModelProto.parseFrom(OnnxWriter.toBytes(read(model)));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '`',
      textBlock =
          """
          dims: 2 data_type: 1 float_data: [1, -2]        | float32[2]    | 0000803f000000c0
          data_type: 14 float_data: [1, -2]               | complex64[]   | 0000803f000000c0
          data_type: 11 double_data: 1                    | float64[]     | 000000000000f03f
          data_type: 7 int64_data: -2                     | int64[]       | feffffffffffffff
          data_type: 12 uint64_data: 4294967295           | uint32[]      | ffffffff
          dims: 2 data_type: 3 int32_data: [-1, 2]        | int8[2]       | ff02
          dims: 2 data_type: 9 int32_data: [1, 0]         | bool[2]       | 0100
          data_type: 10 int32_data: 15360                 | float16[]     | 003c
          dims: 3 data_type: 22 int32_data: [33, 3]       | int4[3]       | 2103
          dims: 5 data_type: 25 int32_data: [228, 1]      | uint2[5]      | e401
          dims: 4 data_type: 27 int32_data: [1, 63, 0, 1] | float6e2m3[4] | c10f04
          dims: 2 data_type: 5 raw_data: 'abcd'           | int16[2]      | 61626364
          dims: [0, 3] data_type: 1                       | float32[0,3]  | ``
          """)
  void decodesEveryEncoding(String fields, String type, String hex) throws IOException {
    ModelProto.Builder model = model("initializer { name: 'w' " + fields + " }");
    for (OnnxModel read : new OnnxModel[] {read(model), read(copy(model).toBuilder())}) {
      Tensor tensor = read.graph().initializers().get("w");
      assertThat(tensor).hasToString(type);
      assertThat(HexFormat.of().formatHex(tensor.data().toArray(JAVA_BYTE))).isEqualTo(hex);
    }
  }

  @Test
  void keepsStrings() throws IOException {
    ModelProto.Builder model =
        model("initializer { name: 'w' dims: 2 data_type: 8 string_data: ['', 'é'] }");
    assertThat(read(copy(model).toBuilder()).graph().initializers().get("w").strings())
        .containsExactly("", "é");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"2 | [1, 5]", "[2, 2] | [0, 1, 1, 2]"})
  void expandsSparseInitializers(String dims, String indices) {
    String sparse =
        """
        sparse_initializer { dims: [2, 3]
          values { name: 'w' dims: 2 data_type: 1 float_data: [7, 8] }
          indices { dims: %s data_type: 7 int64_data: %s } }
        """
            .formatted(dims, indices);
    assertThat(read(model(sparse)).graph().initializers().get("w"))
        .satisfies(w -> assertThat(w.toFloats()).containsExactly(0, 7, 0, 0, 0, 8));
  }

  @Test
  void namesNodesAndOrdersThemAfterWhatTheirSubgraphsRead() {
    String nodes =
        """
        node { op_type: 'If' name: 'n' input: 'x' output: 'y'
          attribute { name: 'then_branch' type: GRAPH g { output { name: 'b' } } } }
        node { op_type: 'Neg' name: 'n' input: 'a' output: 'b' domain: 'ai.onnx' }
        node { op_type: 'Abs' input: 'x' output: 'a' }
        node { op_type: 'Exp' name: 'Abs_2' input: 'x' output: 'c' }
        """;
    Graph graph = read(model(PORTS + nodes)).graph();
    assertThat(graph.nodes()).map(Node::name).containsExactly("Abs_2_", "n_1", "n", "Abs_2");
    assertThat(graph.nodes().get(1).is("Neg")).isTrue();
  }

  @Test
  void handlesALongChainInReverse() {
    int length = 50_000;
    ModelProto.Builder model = model(PORTS + node("Relu", "v" + length, "y"));
    for (int i = length; i > 0; i--) {
      NodeProto.Builder node = model.getGraphBuilder().addNodeBuilder().setOpType("Relu");
      node.addInput(i == 1 ? "x" : "v" + (i - 1)).addOutput("v" + i);
    }
    Model read = Model.read(Protos.save(folder, model));
    assertThat(read.onnx().graph().nodes().getFirst().inputs()).containsExactly("x");
    assertThat(read.signature().outputs()).hasToString("[y: float32[...]]");
  }

  @Test
  void initializersAreOverridableFromIr4() throws IOException {
    ModelProto.Builder model =
        model(
            PORTS
                + node("Relu", "w", "y")
                + "input { name: 'w' } initializer { name: 'w' data_type: 1 float_data: 1 }");
    assertThat(read(model.setIrVersion(4)).graph().constant("w")).isEmpty();
    assertThat(read(model.setIrVersion(3)).graph().inputs()).containsExactly("x");
    assertThat(copy(model).getGraph().getInputList())
        .map(ValueInfoProto::getName)
        .containsExactly("x", "w");
  }

  @Test
  void placeholderSizesAreUnknown() {
    String input =
        """
        input { name: 'x' type { tensor_type { elem_type: 1 shape {
          dim { dim_value: -1 } dim { dim_param: '?' } dim {} dim { dim_value: 0 } } } } }
        """;
    assertThat(read(model(input)).graph().type("x").orElseThrow().dims().orElseThrow())
        .containsExactly(new Dim.Unknown(), new Dim.Unknown(), new Dim.Unknown(), new Dim.Fixed(0));
  }

  @Test
  void keepsWhatItDoesNotInterpret() throws IOException {
    String graph =
        """
        name: 'g' doc_string: 'about'
        input { name: 's' type { sequence_type { elem_type { tensor_type { elem_type: 1 } } } } }
        node { name: 'n' op_type: 'F' domain: 'mine' overload: 'v2' input: ['', 's'] output: 't'
          attribute { name: 'blob' type: STRING s: '\\377\\000' }
          attribute { name: 'type' type: TYPE_PROTO tp { tensor_type { elem_type: 7 } } }
          attribute { name: 'none' type: INTS }
          attribute { name: 'many' type: TENSORS tensors { data_type: 1 float_data: 1 } } }
        output { name: 't' type { map_type { key_type: 7 } } }
        """;
    ModelProto.Builder model =
        Protos.merge(
            model(graph).clearOpsetImport(),
            """
            opset_import { domain: 'mine' version: 1 } producer_name: 'p'
            metadata_props { key: 'labels' value: 'cat' }
            functions { name: 'F' domain: 'mine' overload: 'v2' node { op_type: 'Relu' } }
            """);
    assertThat(copy(model)).isEqualTo(model.build());
  }

  @Test
  void nestsToTheLimit() throws IOException {
    assertThat(read(copy(Protos.nested(OnnxFormat.MAX_NESTING)).toBuilder()).graph().nodes())
        .hasSize(1);
  }
}
