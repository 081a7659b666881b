package io.lathe.internal.ops;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.graph.Node;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** An operand is a type as in {@code n,3}, integers after {@code =}, floats after {@code ~}. */
class OperatorsTest {
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          Add           | 13 | n,1,5 4,1             | -                             | [n,4,5]
          Add           | 13 | n,m,? m,3,1           | -                             | [?,3,?]
          MatMul        | 13 | n,1,s,8 4,8,t         | -                             | [n,4,s,t]
          MatMul        | 13 | 8 n,8,3               | -                             | [n,3]
          Gemm          | 9  | 8,n 3,8               | transA=1 transB=1             | [n,3]
          Einsum        | 12 | n,2,s,8 2,t,8         | equation=...id,...jd          | [n,2,s,t]
          Conv          | 11 | n,3,h,w 8,3,3,3       | pads=[1,1,1,1] strides=[1,2]  | [n,8,h,?]
          ConvTranspose | 11 | n,4,5 4,3,3           | strides=[2] group=2 pads=[1,0] | [n,6,10]
          MaxPool       | 12 | n,3,8    | kernel_shape=[3] dilations=[2] auto_pad=SAME_UPPER | [?,?,?]
          Reshape       | 13 | n,4,6 =0,-1           | -                             | [n,24]
          Reshape       | 13 | n,4,6 =-1,24          | -                             | [n,24]
          Reshape       | 13 | n,4,6 =-1,6           | -                             | [?,6]
          Reshape       | 14 | 3,0 =0,7              | allowzero=1                   | [0,7]
          Flatten       | 13 | n,2,3                 | axis=-2                       | [n,6]
          Squeeze       | 11 | n,1,3                 | axes=[-2]                     | [n,3]
          Squeeze       | 13 | n,1,3                 | -                             | [...]
          Unsqueeze     | 9  | n,3                   | axes=[3,0]                    | [1,n,3,1]
          Concat        | 13 | n,3 4,5               | axis=-1                       | [4,8]
          Concat        | 13 | 1,0 n,5               | axis=1                        | [?,5]
          Split         | 11 | n,5                   | axis=1 split=[2,3]            | [n,3]
          Split         | 18 | n,5                   | axis=1 num_outputs=2          | [n,2]
          Slice         | 9  | n,9                   | starts=[-3] ends=[99] axes=[1] | [n,3]
          Slice         | 13 | n,9 =0 =2147483647    | -                             | [n,9]
          Slice         | 13 | n,9 =0 =1             | -                             | [?,9]
          Slice         | 13 | n,9 =-1 =-99 =1 =-2   | -                             | [n,5]
          Slice         | 13 | n,9 =5 =2147483647 =1 =-1 | -                         | [n,?]
          Pad           | 9  | n,5                   | pads=[0,1,0,-2]               | [n,4]
          Pad           | 18 | n,5 =1,2 _ =-1        | -                             | [n,8]
          Upsample      | 9  | n,5 ~1,2              | -                             | [n,10]
          Resize        | 10 | n,5 ~1,0.7            | -                             | [n,3]
          Resize        | 11 | n,5 ~ ~ =2,7          | -                             | [2,7]
          ReduceMean    | 13 | n,4,5                 | axes=[1,-1] keepdims=0        | [n]
          ReduceSum     | 13 | n,4 =                 | noop_with_empty_axes=1        | [n,4]
          ReduceSum     | 13 | n,4                   | -                             | [1,1]
          Transpose     | 13 | n,4                   | perm=[0,0]                    | [...]
          """)
  void infers(String op, int opset, String operands, String attributes, String dims) {
    List<String> inputs = Notation.split(operands, " ").map(x -> x.replace("_", "")).toList();
    List<String> outputs = op.equals("Split") ? List.of("first", "y") : List.of("y");
    Node node = new Node("n", "", op, inputs, outputs, Notation.attributes(attributes));
    Map<String, TensorType> types =
        NodeInference.forAnyCall(opset)
            .infer(node, name -> Optional.of(Notation.type(name)), OperatorsTest::constant);
    assertThat(types.get("y")).hasToString("float32" + dims);
  }

  private static Optional<Tensor> constant(String operand) {
    List<String> values = Notation.split(operand.substring(1), ",").toList();
    if (operand.startsWith("~")) {
      float[] floats = new float[values.size()];
      for (int i = 0; i < floats.length; i++) {
        floats[i] = Float.parseFloat(values.get(i));
      }
      return Optional.of(Tensor.of(Shape.of(floats.length), floats));
    }
    return operand.startsWith("=")
        ? Optional.of(Tensor.ofLongs(Shape.of(values.size()), Notation.longs(operand.substring(1))))
        : Optional.empty();
  }
}
