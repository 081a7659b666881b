package io.lathe.internal.fuzz;

import io.lathe.internal.graph.Attribute;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.graph.Node;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.graph.Opaque;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Dim;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Reads bytes as choices of operators, operands and attributes, with no regard for validity. */
final class OddGraph {
  private static final List<String> OPS =
      words(
          """
      Conv ConvTranspose BatchNormalization Gemm MatMul Add Sub Mul Div Pow Pad MaxPool AveragePool
      Relu Identity Dropout Cast CastLike Constant ConstantOfShape Shape Size Range Reshape Flatten
      Squeeze Unsqueeze Transpose Concat Split Slice Gather GatherElements GatherND Expand Tile
      Where Equal Less Not Neg Mod Min Max Sqrt Erf Tanh Softmax ReduceMean ReduceSum ReduceProd
      ArgMax TopK OneHot Resize Upsample DepthToSpace SpaceToDepth GlobalAveragePool GridSample
      RoiAlign Einsum LSTM GRU Attention LayerNormalization Compress NonZero Trilu If Loop
      QuantizeLinear DequantizeLinear QLinearConv QLinearMatMul RandomNormal EyeLike
      """);
  private static final List<String> INTEGERS =
      words(
          """
      axis group to keepdims transA transB blocksize ceil_mode count_include_pad allowzero start end
      batch_dims num_outputs hidden_size layout k dtype spatial training_mode q_num_heads
      kv_num_heads noop_with_empty_axes value_int fmod
      """);
  private static final List<String> LISTS =
      words(
          """
      axes perm pads strides dilations kernel_shape output_padding output_shape split starts ends
      shape value_ints
      """);
  private static final List<String> REALS = words("alpha beta epsilon value value_float");
  private static final List<String> TEXTS =
      words(
          """
      auto_pad=SAME_UPPER auto_pad=VALID auto_pad=x mode=constant mode=reflect equation=ij,jk->ik
      equation=...i,i->... equation=ii equation=,-> direction=bidirectional
      keep_aspect_ratio_policy=not_larger
      """);
  private static final long[] NUMBERS = {
    1, 2, 0, 3, -1, 4, -2, 7, 100, Integer.MAX_VALUE, 1L << 32, Long.MAX_VALUE, Long.MIN_VALUE
  };
  private static final long[] SIZES = {2, 1, 3, 0, 4};
  private static final List<DataType> TYPES =
      List.of(
          DataType.FLOAT32,
          DataType.INT64,
          DataType.BOOL,
          DataType.FLOAT16,
          DataType.INT32,
          DataType.INT4,
          DataType.COMPLEX64);

  private final ByteBuffer choices;
  private int names;

  private OddGraph(byte[] input) {
    choices = ByteBuffer.wrap(input);
  }

  static OnnxModel of(byte[] input) {
    OddGraph odd = new OddGraph(input);
    return new OnnxModel(10, Map.of("", 7 + odd.below(18)), odd.graph(List.of(), 0), Opaque.EMPTY);
  }

  private Graph graph(List<String> outer, int depth) {
    List<String> values = new ArrayList<>(outer);
    List<String> inputs = depth == 0 ? List.of("x", "y") : List.of();
    Map<String, TensorType> types = new LinkedHashMap<>();
    inputs.forEach(name -> types.put(name, TensorType.of(pick(TYPES), several(5, this::dim))));
    values.addAll(inputs);
    Map<String, Tensor> constants = new LinkedHashMap<>();
    List<Node> nodes = new ArrayList<>();
    for (int left = below(depth == 0 ? 12 : 3); left >= 0; left--) {
      String op = pick(OPS);
      List<String> operands = several(6, () -> operand(values, constants));
      Map<String, Attribute> attributes = new LinkedHashMap<>();
      several(4, this::attribute)
          .forEach(entry -> attributes.put(entry.getKey(), entry.getValue()));
      if (op.equals("If") && depth < 2) {
        attributes.put("then_branch", new Attribute.Subgraph(graph(values, depth + 1)));
        attributes.put("else_branch", new Attribute.Subgraph(graph(values, depth + 1)));
      }
      List<String> outputs = new ArrayList<>(List.of(fresh()));
      if (below(8) == 1) {
        outputs.add(below(2), below(2) == 0 ? fresh() : "");
      }
      nodes.add(new Node(fresh(), "", op, operands, outputs, attributes));
      outputs.stream().filter(name -> !name.isEmpty()).forEach(values::add);
    }
    List<String> outputs = Stream.of(values.getLast(), pick(values.reversed())).distinct().toList();
    return new Graph("odd", inputs, outputs, nodes, constants, types, Map.of());
  }

  private String operand(List<String> values, Map<String, Tensor> constants) {
    int kind = below(8);
    if (kind < 4) {
      return kind < 2 ? values.getLast() : pick(values);
    }
    if (kind == 7) {
      return "";
    }
    String name = fresh();
    constants.put(name, tensor());
    return name;
  }

  private Tensor tensor() {
    if (below(2) == 0) {
      long[] values = several(9, this::number).stream().mapToLong(Long::longValue).toArray();
      return Tensor.ofLongs(
          values.length == 1 && below(2) == 0 ? Shape.of() : Shape.of(values.length), values);
    }
    Shape shape = Shape.of(several(5, this::size).stream().mapToLong(Long::longValue).toArray());
    Tensor tensor = Tensor.zeros(pick(TYPES), shape);
    tensor.data().fill((byte) below(256));
    return tensor;
  }

  private Map.Entry<String, Attribute> attribute() {
    return switch (below(6)) {
      case 0, 1 -> Map.entry(pick(INTEGERS), new Attribute.Int(number()));
      case 2 -> Map.entry(pick(LISTS), new Attribute.Ints(several(9, this::number)));
      case 3 -> Map.entry(pick(REALS), new Attribute.Real(number()));
      case 4 -> Map.entry("value", new Attribute.Dense(tensor()));
      default -> {
        String[] text = pick(TEXTS).split("=", 2);
        yield Map.entry(text[0], new Attribute.Text(text[1]));
      }
    };
  }

  private Dim dim() {
    return switch (below(8)) {
      case 6 -> new Dim.Symbol("n");
      case 7 -> new Dim.Fixed(Math.max(0, number()));
      default -> new Dim.Fixed(size());
    };
  }

  private long size() {
    return SIZES[below(SIZES.length)];
  }

  private long number() {
    return NUMBERS[below(NUMBERS.length)];
  }

  private String fresh() {
    return "v" + names++;
  }

  private <T> List<T> several(int bound, Supplier<T> each) {
    return Stream.generate(each).limit(below(bound)).toList();
  }

  private <T> T pick(List<T> options) {
    return options.get(below(options.size()));
  }

  private int below(int bound) {
    return choices.hasRemaining() ? Byte.toUnsignedInt(choices.get()) % bound : 0;
  }

  private static List<String> words(String text) {
    return List.of(text.strip().split("\\s+", -1));
  }
}
