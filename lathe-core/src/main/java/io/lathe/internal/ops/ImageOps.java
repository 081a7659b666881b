package io.lathe.internal.ops;

import static io.lathe.internal.ops.Operator.family;

import io.lathe.internal.graph.Node;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Operators on tensors laid out as batch, channels and spatial axes. */
final class ImageOps {
  private ImageOps() {}

  static List<Operator> all() {
    return Stream.of(
            List.of(
                Operator.of("Conv", call -> conv(call, 1)).keepingRank(),
                Operator.of("ConvInteger", call -> conv(call, 1)).typed(DataType.INT32),
                Operator.of("QLinearConv", call -> conv(call, 3)).typed(call -> call.type(7)),
                Operator.of("ConvTranspose", ImageOps::convTranspose).keepingRank(),
                Operator.of("DepthToSpace", call -> moveBlocks(call, true)),
                Operator.of("SpaceToDepth", call -> moveBlocks(call, false)),
                Operator.of("GridSample", ImageOps::gridSample),
                Operator.of("RoiAlign", ImageOps::roiAlign),
                Operator.of("NonMaxSuppression", _ -> List.of(Unknowns.any(), Size.of(3)))
                    .typed(DataType.INT64)),
            family(
                "AveragePool LpPool MaxPool",
                name -> Operator.of(name, ImageOps::pool).keepingRank().withIndices()),
            family(
                "GlobalAveragePool GlobalLpPool GlobalMaxPool",
                name -> Operator.of(name, ImageOps::globalPool)),
            family("Resize Upsample", name -> Operator.of(name, ImageOps::resize).keepingRank()))
        .flatMap(List::stream)
        .toList();
  }

  private static List<Size> conv(Call call, int weights) {
    List<Size> dims = slide(call, kernel(call, weights));
    Size each = Undecided.attempt(() -> call.dim(weights, 1)).orElseGet(Unknowns::any);
    call.requireEqual(dims.get(1), each.times(call.attribute("group", 1)));
    dims.set(1, call.dim(weights, 0));
    return dims;
  }

  private static long[] kernel(Call call, int weights) {
    return call.node()
        .intsAttribute("kernel_shape")
        .orElseGet(() -> call.dims(weights).stream().skip(2).mapToLong(Size::value).toArray());
  }

  private static List<Size> pool(Call call) {
    Node node = call.node();
    long[] kernel = node.intsAttribute("kernel_shape").orElseThrow(Undecided::new);
    // ONNX Runtime and the specification give different sizes for this combination.
    Undecided.unless(
        !Window.padsToSame(node)
            || Arrays.stream(Window.perAxis(node, "dilations", kernel.length, 1))
                .allMatch(dilation -> dilation == 1));
    return slide(call, kernel);
  }

  private static List<Size> slide(Call call, long[] kernel) {
    List<Size> dims = call.dims(0);
    Undecided.unless(dims.size() == kernel.length + 2);
    for (int axis = 0; axis < kernel.length; axis++) {
      Size input = dims.get(axis + 2);
      Size output = Window.outputSize(call.node(), kernel, axis, input);
      boolean fits =
          (!input.isFixed() && output.equals(input)) || call.assumesAtLeast(output, Size.ONE);
      Undecided.unless(fits || !input.isFixed());
      dims.set(axis + 2, fits ? output : Unknowns.any());
    }
    return dims;
  }

  private static List<Size> globalPool(Call call) {
    List<Size> dims = call.dims(0, 2);
    dims.subList(2, dims.size()).replaceAll(_ -> Size.ONE);
    return dims;
  }

  private static List<Size> convTranspose(Call call) {
    Node node = call.node();
    long[] kernel = kernel(call, 1);
    int rank = kernel.length;
    List<Size> dims = call.dims(0);
    Undecided.unless(dims.size() == rank + 2);
    call.requireDim(1, 0, dims.get(1));
    dims.set(1, call.dim(1, 1).times(Size.of(call.attribute("group", 1))));
    long[] stated = node.intsAttribute("output_shape").orElse(new long[0]);
    Undecided.unless(stated.length == 0 || stated.length >= rank);
    for (int axis = 0; axis < rank; axis++) {
      if (stated.length > 0) {
        // The padding then follows from the input's size, which only a fixed one settles.
        Size input = dims.get(axis + 2);
        call.requireEqual(input, input.isFixed() ? input : Unknowns.any());
      }
      dims.set(
          axis + 2,
          stated.length > 0
              ? Size.of(stated[stated.length - rank + axis])
              : spread(node, kernel, axis, dims.get(axis + 2)));
    }
    return dims;
  }

  private static Size spread(Node node, long[] kernel, int axis, Size input) {
    int rank = kernel.length;
    long stride = Window.perAxis(node, "strides", rank, 1)[axis];
    long extent = (kernel[axis] - 1) * Window.perAxis(node, "dilations", rank, 1)[axis] + 1;
    long overhang = extent - stride + Window.perAxis(node, "output_padding", rank, 0)[axis];
    Size scaled = input.times(Size.of(stride));
    if (Window.padsToSame(node)) {
      // With nothing to crop, ONNX Runtime stops short of the size in the specification.
      return overhang >= 0 ? scaled : Unknowns.any();
    }
    long[] pads = Window.perAxis(node, "pads", 2 * rank, 0);
    return scaled.plus(Size.of(overhang - pads[axis] - pads[rank + axis]));
  }

  private static List<Size> moveBlocks(Call call, boolean toSpace) {
    List<Size> dims = call.dims(0, 4);
    Size block = Size.of(call.positive("blocksize"));
    Size area = block.times(block);
    dims.set(1, toSpace ? call.quotient(dims.get(1), area) : dims.get(1).times(area));
    dims.subList(2, 4).replaceAll(size -> toSpace ? size.times(block) : call.quotient(size, block));
    return dims;
  }

  private static List<Size> gridSample(Call call) {
    List<Size> dims = call.dims(1, 3);
    call.requireEqual(dims.getFirst(), call.dim(0, 0));
    dims.removeLast();
    dims.add(1, call.dim(0, 1));
    return dims;
  }

  private static List<Size> roiAlign(Call call) {
    return List.of(
        call.dim(1, 0),
        call.dim(0, 1),
        Size.of(call.attribute("output_height", 1)),
        Size.of(call.attribute("output_width", 1)));
  }

  private static List<Size> resize(Call call) {
    List<Size> dims = call.dims(0);
    Optional<List<Size>> given = call.node().intsAttribute("axes").map(Size::listOf);
    List<Integer> axes = Call.axes(given, dims.size(), dims.size());
    List<Size> before = axes.stream().map(dims::get).toList();
    boolean bySizes = call.has(3) && !call.values(3).isEmpty();
    List<Size> after = bySizes ? toSizes(call, before) : byScales(call, before);
    for (int i = 0; i < axes.size(); i++) {
      dims.set(axes.get(i), after.get(i));
    }
    return dims;
  }

  /** Multiplies in float32, as ONNX Runtime does. */
  private static List<Size> byScales(Call call, List<Size> before) {
    // The specification also scales by the region of interest here, and ONNX Runtime does not.
    Undecided.unless(
        !call.node().textAttribute("coordinate_transformation_mode", "").startsWith("tf_crop"));
    int input = call.opset() < 11 || call.node().is("Upsample") ? 1 : 2;
    Undecided.unless(call.constant(input).shape().size() == before.size());
    float[] scales = call.constant(input).toFloats();
    List<Size> after = new ArrayList<>();
    for (int i = 0; i < scales.length; i++) {
      Size size = before.get(i);
      float scale = scales[i];
      if (scale == Math.rint(scale)) {
        after.add(size.times(Size.of((long) scale)));
      } else {
        after.add(
            size.isFixed()
                ? Size.of((long) (scale * (float) size.value()))
                : scaled(call, size, scale));
      }
    }
    return after;
  }

  private static Size scaled(Call call, Size size, float scale) {
    return ExactFloats.fraction(scale)
        .filter(fraction -> call.choose(fraction.roundsRight(size)) == 0)
        .map(fraction -> fraction.floorOf(size))
        .orElseGet(Unknowns::any);
  }

  private static List<Size> toSizes(Call call, List<Size> before) {
    List<Size> sizes = call.values(3);
    Undecided.unless(sizes.size() == before.size());
    String policy = call.node().textAttribute("keep_aspect_ratio_policy", "stretch");
    if (policy.equals("stretch")) {
      return sizes;
    }
    float scale =
        IntStream.range(0, sizes.size())
            .mapToObj(i -> (float) sizes.get(i).value() / (float) before.get(i).value())
            .reduce(policy.equals("not_larger") ? Math::min : Math::max)
            .orElseThrow(Undecided::new);
    return before.stream().map(size -> Size.of(Math.round(scale * (float) size.value()))).toList();
  }
}
