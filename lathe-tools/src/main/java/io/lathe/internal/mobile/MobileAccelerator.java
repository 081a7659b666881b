package io.lathe.internal.mobile;

import static io.lathe.internal.mobile.SupportRule.BOUNDS;
import static io.lathe.internal.mobile.SupportRule.CONSTANT_PADDING;
import static io.lathe.internal.mobile.SupportRule.DCR;
import static io.lathe.internal.mobile.SupportRule.FIXED_IMAGE;
import static io.lathe.internal.mobile.SupportRule.ONE_OR_TWO_D;
import static io.lathe.internal.mobile.SupportRule.PADS;
import static io.lathe.internal.mobile.SupportRule.SECOND;
import static io.lathe.internal.mobile.SupportRule.TWO_D;
import static io.lathe.internal.mobile.SupportRule.WEIGHTS;
import static io.lathe.internal.mobile.SupportRule.absent;
import static io.lathe.internal.mobile.SupportRule.attribute;
import static io.lathe.internal.mobile.SupportRule.constant;
import static io.lathe.internal.mobile.SupportRule.type;
import static io.lathe.internal.mobile.SupportRule.zero;
import static io.lathe.tensor.DataType.BOOL;
import static io.lathe.tensor.DataType.FLOAT16;
import static io.lathe.tensor.DataType.FLOAT32;
import static io.lathe.tensor.DataType.INT32;
import static io.lathe.tensor.DataType.INT8;
import static io.lathe.tensor.DataType.UINT8;

import io.lathe.tensor.Dim;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;

/**
 * What one of ONNX Runtime's execution providers for devices takes. The operators and their limits
 * are those in its manual. Element types, on which that is silent, follow its source.
 */
final class MobileAccelerator {
  static final String MIXED_SIGNS = "needs int8 activations, or uint8 weights with one scale";

  private static final String POOLS = "AveragePool MaxPool GlobalAveragePool GlobalMaxPool";
  private static final SupportRule NO_HALF = new SupportRule("FP16", s -> !s.has(0, FLOAT16));

  static final List<MobileAccelerator> ALL =
      List.of(xnnpack(), nnapi(), mlProgram(), neuralNetwork());

  final String name;

  /** Whether it takes QuantizeLinear and DequantizeLinear as part of the operator between them. */
  final boolean groupsQuantized;

  private final List<SupportRule> always;
  private final Map<String, List<SupportRule>> operators = new HashMap<>();

  private MobileAccelerator(String name, boolean groupsQuantized, SupportRule... always) {
    this.name = name;
    this.groupsQuantized = groupsQuantized;
    this.always = List.of(always);
  }

  /** Says why a node is left to the CPU. */
  Optional<String> refusal(NodeContext site) {
    List<SupportRule> limits = operators.get(site.operator());
    if (limits == null) {
      return Optional.of("operator not supported");
    }
    return Stream.concat(always.stream(), limits.stream())
        .filter(limit -> !limit.met().test(site))
        .map(SupportRule::fault)
        .findFirst();
  }

  Set<String> operators() {
    return operators.keySet();
  }

  private MobileAccelerator takes(String spaced, SupportRule... limits) {
    for (String operator : spaced.split(" ", -1)) {
      operators.computeIfAbsent(operator, _ -> new ArrayList<>()).addAll(List.of(limits));
    }
    return this;
  }

  private static MobileAccelerator xnnpack() {
    SupportRule oneSign =
        new SupportRule(
            MIXED_SIGNS,
            s ->
                !s.isQuantized()
                    || (s.stores(0, INT8) && s.stores(1, INT8))
                    || (s.stores(0, UINT8) && s.stores(1, UINT8) && !s.isPerChannel(1)));
    SupportRule floats = new SupportRule("quantized", s -> !s.isQuantized());
    SupportRule fused =
        new SupportRule(
            "not after a convolution or pool that it takes",
            s ->
                s.source(0)
                    .filter(before -> before.node.is("Conv") || before.node.op().endsWith("Pool"))
                    .filter(before -> before.readers().size() == 1)
                    .filter(before -> ALL.getFirst().refusal(before).isEmpty())
                    .isPresent());
    return new MobileAccelerator("XNNPACK", true, type(0, FLOAT32, FLOAT16, INT8, UINT8))
        .takes("Conv ConvTranspose", TWO_D, FIXED_IMAGE, oneSign, WEIGHTS)
        .takes("QLinearConv", TWO_D, FIXED_IMAGE, constant("weights", 1, 2, 3, 4, 5, 6, 7, 8))
        .takes("AveragePool MaxPool com.microsoft:QLinearAveragePool", TWO_D, FIXED_IMAGE)
        .takes("Gemm MatMul", SupportRule.rank("more than 2 axes", 1, 2), floats, WEIGHTS)
        .takes("Softmax", SupportRule.LAST_AXIS)
        .takes(
            "Resize",
            new SupportRule("neither 2 nor 4 axes", s -> s.rank(0) == 2 || s.rank(0) == 4),
            attribute("mode", "nearest", "linear"))
        .takes("com.microsoft:QLinearSoftmax com.microsoft:QLinearConvTranspose")
        .takes("Relu Clip", fused, BOUNDS);
  }

  private static MobileAccelerator nnapi() {
    SupportRule unsigned =
        new SupportRule("needs uint8 activations", s -> !s.isQuantized() || s.stores(0, UINT8));
    SupportRule oneScale =
        new SupportRule("a scale for each channel", s -> !s.isQuantized() || !s.isPerChannel(1));
    SupportRule scales = constant("scales", 1, 2);
    return new MobileAccelerator(
            "NNAPI", true, SupportRule.FIXED_SHAPES, SupportRule.axesAtMost(4), NO_HALF, unsigned)
        .takes(
            "Abs Add BatchNormalization Cast Clip Concat Div Elu Exp Flatten Floor Identity"
                + " LeakyRelu Log LRN Max Min Mul Neg Pow PRelu ReduceMean Relu Reshape Sigmoid Sin"
                + " Slice Softmax Sqrt Sub Tanh Transpose")
        .takes(POOLS + " Resize com.microsoft:QLinearAveragePool", TWO_D)
        .takes("Conv", TWO_D, WEIGHTS)
        .takes("QLinearConv", TWO_D, constant("weights", 1, 2, 3, 4, 5, 6, 7, 8))
        .takes("QLinearMatMul com.microsoft:QLinearAdd", constant("scales", 1, 2, 4, 5, 6, 7))
        .takes("com.microsoft:QLinearAveragePool com.microsoft:QLinearSigmoid", scales)
        .takes("QuantizeLinear DequantizeLinear", scales)
        .takes("QuantizeLinear", new SupportRule("not uint8", s -> !s.has(2, INT8)))
        .takes("DequantizeLinear", type(0, UINT8))
        .takes("DepthToSpace", DCR)
        .takes(
            "Gather",
            new SupportRule(
                "indices neither int32 nor constant", s -> s.has(1, INT32) || s.isConstant(1)))
        .takes("Gemm MatMul", oneScale)
        .takes(
            "Gemm",
            new SupportRule(
                "second operand neither constant nor transposed",
                s -> s.isConstant(1) || s.node.intAttribute("transB", 0) == 1))
        .takes("Pad", CONSTANT_PADDING, PADS, SupportRule.NO_CROPPING)
        .takes("Split", constant("parts", 1), SupportRule.EVEN_SPLIT)
        .takes("Squeeze Unsqueeze", constant("axes", 1));
  }

  /** What Core ML takes in both of its formats. */
  private static MobileAccelerator coreMl(String format, SupportRule... always) {
    return new MobileAccelerator("Core ML (" + format + ")", false, always)
        .takes(
            "Add ArgMax Cast Clip Concat Div LeakyRelu Mul PRelu Reciprocal ReduceSum Relu Reshape"
                + " Shape Sigmoid Softmax Sqrt Squeeze Sub Tanh Transpose")
        .takes(POOLS, TWO_D)
        .takes("Conv", ONE_OR_TWO_D)
        .takes("Gemm", stored("second operand", 1))
        .takes("Pow", type(0, FLOAT32), type(1, FLOAT32))
        .takes("Slice", BOUNDS)
        .takes("Split", constant("parts", 1));
  }

  private static MobileAccelerator mlProgram() {
    return coreMl("ML Program", SupportRule.axesAtMost(5))
        .takes(
            "Ceil Cos Elu Erf Exp Gelu GroupNormalization HardSigmoid Identity"
                + " InstanceNormalization LayerNormalization MatMul Max ReduceMax ReduceMean Resize"
                + " Round Sin Softplus Tile Unsqueeze com.microsoft:QuickGelu"
                + " com.microsoft:FusedConv")
        .takes("And", type(0, BOOL))
        .takes("Conv", stored("bias", 2))
        .takes(
            "ConvTranspose",
            stored("weights", 1, 2),
            attribute("auto_pad", "NOTSET", "NOTSET", "VALID"),
            absent("output_shape"),
            new SupportRule(
                "output_padding is not 0",
                s ->
                    s.node.intsAttribute("output_padding").stream()
                        .flatMapToLong(Arrays::stream)
                        .allMatch(pad -> pad == 0)))
        .takes(
            "DepthToSpace",
            new SupportRule(
                "CRD on a shape that is not fixed", s -> DCR.met().test(s) || s.isFixed(0, 0)))
        .takes("GatherND", zero("batch_dims"))
        .takes(
            "GridSample",
            TWO_D,
            attribute("mode", "linear", "linear", "bilinear"),
            new SupportRule(
                "reflects without aligned corners",
                s ->
                    !s.node.textAttribute("padding_mode", "zeros").equals("reflection")
                        || s.node.intAttribute("align_corners", 0) != 0))
        .takes("Where", type(1, FLOAT32, FLOAT16));
  }

  private static MobileAccelerator neuralNetwork() {
    return coreMl("NeuralNetwork", SupportRule.axesAtMost(5), NO_HALF)
        .takes("BatchNormalization Flatten LRN")
        .takes("Conv", stored("weights", 1, 2))
        .takes("DepthToSpace", DCR)
        .takes("Gather", new SupportRule("a scalar index", s -> s.rank(1) != 0))
        .takes("MatMul", stored("second operand", 1))
        .takes("Pad", CONSTANT_PADDING, PADS, SupportRule.PADS_LAST_TWO_AXES)
        .takes(
            "PRelu",
            SECOND,
            new SupportRule("slope is not per channel", MobileAccelerator::hasPlainSlope))
        .takes(
            "Resize",
            TWO_D,
            attribute("coordinate_transformation_mode", "half_pixel", "asymmetric"),
            attribute("mode", "nearest", "linear", "nearest"),
            new SupportRule(
                "nearest_mode is not floor",
                s ->
                    s.node.textAttribute("mode", "nearest").equals("linear")
                        || s.node.textAttribute("nearest_mode", "").equals("floor")),
            zero("exclude_outside"),
            constant("scales or sizes", 2, 3))
        .takes("Shape", zero("start"), absent("end"));
  }

  /** To Core ML, which knows no quantized groups, dequantized weights are not constant. */
  private static SupportRule stored(String what, int... operands) {
    return new SupportRule(
        what + " not constant",
        s ->
            Arrays.stream(operands)
                .allMatch(i -> !s.node.hasInput(i) || s.constant(i).isPresent()));
  }

  private static boolean hasPlainSlope(NodeContext prelu) {
    List<Dim> dims = prelu.dims(1).orElse(List.of());
    return dims.stream().skip(dims.size() == 3 ? 1 : 0).allMatch(new Dim.Fixed(1)::equals);
  }
}
