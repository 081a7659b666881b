package io.lathe.internal.kernel.lower;

import io.lathe.internal.size.Dims;
import io.lathe.internal.size.Size;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.stream.Stream;

/**
 * Turns a convolution whose windows lie side by side into a copy and a matrix product. With few
 * channels, as in a vision transformer's first layer, no kernel for convolutions reads such windows
 * well, while each is just one row of a matrix.
 */
final class Patches {
  /** Tensor cores take rows in multiples of this. */
  private static final int ALIGNMENT = 8;

  /** The kernel for a network's first convolution does well up to windows of 11 × 11. */
  private static final int MIN_TAPS = 122;

  private Patches() {}

  /**
   * Returns the steps that do the same, which is the step itself unless it is such a convolution.
   */
  static Stream<Step> unfold(Step step) {
    return step.operation() instanceof Convolution conv && hasPatches(conv)
        ? unfold(conv).map(operation -> new Step(operation, step.nodes()))
        : Stream.of(step);
  }

  private static boolean hasPatches(Convolution conv) {
    return conv.storage().isHalf()
        && conv.groups() == 1
        && conv.inputShape().rank() == 4
        && conv.inputShape().dim(3).isFixed()
        && conv.inChannels() % ALIGNMENT != 0
        && conv.filter().isConstant()
        && conv.geometry().taps() >= MIN_TAPS
        && Stream.of(conv.geometry().height(), conv.geometry().width())
            .allMatch(
                axis ->
                    axis.stride() == axis.kernel()
                        && axis.dilation() == 1
                        && axis.padBegin() == 0
                        && axis.padEnd() == 0);
  }

  private static Stream<Operation> unfold(Convolution conv) {
    Geometry.Axis height = conv.geometry().height();
    Geometry.Axis width = conv.geometry().width();
    long depth = conv.depth();
    long padded = Math.ceilDiv(depth, ALIGNMENT) * ALIGNMENT;
    Dims shape =
        Dims.of(conv.geometry().images(), height.output(), width.output(), Size.of(padded));
    View rows = View.temporary(conv.storage(), shape);

    // Axes: image, row, column, channel, row of the window, column of the window.
    Dims windows =
        shape.then(3, conv.inputShape().dim(3), Size.of(height.kernel()), Size.of(width.kernel()));
    Formula patches =
        conv.input()
            .mapViews(
                view -> {
                  Size down = view.layout().step(1);
                  Size across = view.layout().step(2);
                  return new View(
                      view.buffer(),
                      view.start(),
                      new Layout(
                          windows,
                          List.of(
                              view.layout().step(0),
                              down.times(height.kernel()),
                              across.times(width.kernel()),
                              view.layout().step(3),
                              down,
                              across)));
                });
    return Stream.<Operation>of(
            new Elementwise(
                new Formula(List.of(new Formula.Real(0))), rows.slice(3, depth, padded - depth, 1)),
            new Elementwise(patches, rows.slice(3, 0, depth, 1).reshape(windows).orElseThrow()),
            new MatMul(
                Formula.of(rows),
                shape,
                filter(conv, padded),
                conv.storage(),
                conv.epilogue(),
                conv.output()))
        .filter(operation -> !operation.output().dims().isEmpty());
  }

  /**
   * Returns a row for each output channel, in the order of the patches and filled up with zeros.
   */
  private static View filter(Convolution conv, long padded) {
    View given = conv.filter().permute(0, 3, 1, 2);
    Dims matrix = Dims.of(Shape.of(conv.outChannels(), 1, 1, padded));
    return given
        .reshape(matrix)
        .filter(_ -> padded == conv.depth())
        .orElseGet(
            () -> {
              Buffer.Weight weight = (Buffer.Weight) given.repacked(ElementType.F32).buffer();
              Tensor rows = Tensor.zeros(DataType.FLOAT32, matrix.fixed());
              for (long row = 0; row < conv.outChannels(); row++) {
                WeightPacker.pack(
                    weight,
                    row * conv.depth(),
                    rows.data().asSlice(row * padded * Float.BYTES, conv.depth() * Float.BYTES));
              }
              return View.constant(rows, ElementType.F32);
            });
  }
}
