package io.lathe.internal.kernel.lower;

import io.lathe.internal.graph.Node;
import io.lathe.internal.kernel.lower.Geometry.Axis;
import io.lathe.internal.ops.Window;
import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Shape;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;

/**
 * Lowers ConvTranspose to ordinary convolutions. With a stride of s, every s-th output meets the
 * same taps of the filter, in reverse; so each such phase is a convolution of stride 1 that writes
 * to a strided view of the output, and no product with a zero is ever computed.
 */
final class TransposedConvolutions {
  private static final int MAX_PHASES = 64;
  private static final int MAX_CONVOLUTIONS = 256;

  /** One of {@code count} equal ranges of the input's and the output's channels. */
  private record Band(long index, long count, View filter) {
    View channels(View image) {
      long width = image.dims().dim(3).value() / count;
      return count == 1 ? image : image.slice(3, index * width, width, 1);
    }
  }

  /**
   * Along one axis: the outputs from {@code first} on, which meet the taps from {@code lastTap}
   * down.
   */
  private record Phase(long first, long stride, long lastTap, Axis axis) {}

  private TransposedConvolutions() {}

  static Optional<String> refusal(SizedGraph graph, Node node) {
    if (graph.dims(node.input(0)).rank() > 4 || graph.unlessFixed(node, 1).isPresent()) {
      return Optional.of("it has more than two spatial axes, or a filter of an open size");
    }
    List<Axis> axes = axes(graph, node);
    if (axes.stream().anyMatch(axis -> axis.dilation() != 1 || !phaseCount(axis).isFixed())) {
      return Optional.of("it is dilated, or its number of phases depends on an open size");
    }
    long phases =
        Size.product(axes.stream().map(TransposedConvolutions::phaseCount).toList()).value();
    if (phases > MAX_PHASES) {
      return Optional.of("its strides are too large");
    }
    View weights = View.temporary(ElementType.F32, graph.shape(node.input(1)));
    return Support.when(
        bands(node, weights).size() * phases > MAX_CONVOLUTIONS,
        "it has too many groups of several input and output channels");
  }

  static List<Operation> lower(Site site) {
    Node node = site.node;
    List<Axis> axes = axes(site.graph, node);
    List<Phase> rows = phases(axes.size() > 1 ? axes.getFirst() : Axis.UNIT);
    List<Phase> columns = phases(axes.getLast());
    UnaryOperator<View> planar =
        view ->
            view.dims().rank() == 4
                ? view
                : view.reshape(
                        view.dims().then(1, Size.ONE, view.dims().dim(1), view.dims().dim(2)))
                    .orElseThrow();
    List<Band> bands = bands(node, site.operand(1));
    Formula input = site.input().mapViews(Site::channelsLast).mapViews(planar);
    Formula epilogue = Convolution.biasedEpilogue(site).mapViews(planar);
    View output = planar.apply(site.imageOutput());
    Dims inShape = Convolution.channelsLast(GeneralWindows.planar(site.inShape));
    Dims bandShape = inShape.with(3, inShape.dim(3).floorDiv(bands.size()));
    List<Operation> operations = new ArrayList<>();
    for (Band band : bands) {
      for (Phase row : rows) {
        for (Phase column : columns) {
          UnaryOperator<View> part =
              view -> band.channels(outputs(outputs(view, 1, row), 2, column));
          Formula rest = epilogue.mapViews(part);
          operations.add(
              row.axis.kernel() == 0 || column.axis.kernel() == 0
                  ? new Elementwise(
                      rest.replace(new Formula.Result(), new Formula.Real(0)), part.apply(output))
                  : new Convolution(
                      input.mapViews(band::channels),
                      bandShape,
                      taps(taps(band.filter, 1, row), 2, column),
                      node.intAttribute("group", 1) / bands.size(),
                      new Geometry(site.inShape.dim(0), row.axis, column.axis),
                      site.storage,
                      rest,
                      part.apply(output)));
        }
      }
    }
    return operations;
  }

  /**
   * ONNX stores the filter as input channel, output channel of the group, row, column. Where no one
   * view of that has all the output channels along an axis, each group is a band of its own.
   */
  private static List<Band> bands(Node node, View given) {
    View weights = given.reshape(GeneralWindows.planar(given.dims())).orElseThrow();
    long groups = node.intAttribute("group", 1);
    Shape shape = weights.shape();
    long in = shape.dim(0) / groups;
    return weights
        .reshape(Dims.of(Shape.of(groups, in, shape.dim(1), shape.dim(2), shape.dim(3))))
        .flatMap(
            view ->
                view.permute(0, 2, 3, 4, 1)
                    .reshape(
                        Dims.of(Shape.of(groups * shape.dim(1), shape.dim(2), shape.dim(3), in))))
        .map(whole -> List.of(new Band(0, 1, whole)))
        .orElseGet(
            () ->
                LongStream.range(0, groups)
                    .mapToObj(
                        g ->
                            new Band(
                                g, groups, weights.slice(0, g * in, in, 1).permute(1, 2, 3, 0)))
                    .toList());
  }

  /** Returns the spatial axes, with the outputs that are cropped at the start as their padding. */
  static List<Axis> axes(SizedGraph graph, Node node) {
    long[] kernel = Geometry.spatial(graph.shape(node.input(1)));
    List<Axis> axes = new ArrayList<>();
    for (int i = 0; i < kernel.length; i++) {
      Size in = graph.dims(node.input(0)).dim(2 + i);
      Size out = graph.dims(node.output()).dim(2 + i);
      long stride = attribute(node, "strides", i, 1);
      long dilation = attribute(node, "dilations", i, 1);
      long pad = attribute(node, "pads", i, 0);
      if (Window.padsToSame(node) || node.attributes().containsKey("output_shape")) {
        long beyond = (kernel[i] - 1) * dilation + 1 + attribute(node, "output_padding", i, 0);
        long total = Math.max(in.minus(1).times(stride).plus(beyond).minus(out).value(), 0);
        pad =
            node.textAttribute("auto_pad", "").equals("SAME_UPPER") ? total / 2 : total - total / 2;
      }
      axes.add(new Axis(in, out, kernel[i], stride, dilation, pad, 0));
    }
    return axes;
  }

  private static long attribute(Node node, String name, int axis, long usual) {
    return node.intsAttribute(name)
        .filter(all -> all.length > 0)
        .map(all -> all[axis])
        .orElse(usual);
  }

  private static Size phaseCount(Axis axis) {
    return axis.output().min(Size.of(axis.stride()));
  }

  private static List<Phase> phases(Axis axis) {
    long stride = axis.stride();
    long pad = axis.padBegin();
    long kernel = axis.kernel();
    Size in = axis.input();
    Size out = axis.output();
    return LongStream.range(0, phaseCount(axis).value())
        .mapToObj(
            first -> {
              long firstTap = (first + pad) % stride;
              long taps = Math.max(Math.ceilDiv(kernel - firstTap, stride), 0);
              Size count = out.minus(first).ceilDiv(stride);
              long before = taps - 1 - (first + pad) / stride;
              Axis window =
                  new Axis(
                      in, count, taps, 1, 1, before, count.minus(in).value() - 1 + taps - before);
              return new Phase(first, stride, firstTap + (taps - 1) * stride, window);
            })
        .toList();
  }

  private static View outputs(View view, int axis, Phase phase) {
    return view.slice(axis, Size.of(phase.first), phase.axis.output(), phase.stride);
  }

  private static View taps(View filter, int axis, Phase phase) {
    return filter.slice(axis, phase.lastTap, phase.axis.kernel(), -phase.stride);
  }
}
