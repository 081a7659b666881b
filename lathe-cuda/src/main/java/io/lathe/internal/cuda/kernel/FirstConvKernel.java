package io.lathe.internal.cuda.kernel;

import static io.lathe.internal.cuda.lower.ElementType.F16;

import io.lathe.internal.cuda.lower.Buffer;
import io.lathe.internal.cuda.lower.Geometry;
import io.lathe.internal.cuda.lower.Layout;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Convolution;
import io.lathe.internal.cuda.lower.View;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.stream.Stream;

/** Specializes {@code first_conv.cu}. */
public final class FirstConvKernel implements Family {
  private static final int MAX_TAPS = 121;
  private static final int MAX_ACCUMULATORS = 128;
  private static final int MAX_PATCH_PIXELS = 4096;

  private record Tile(int warps, int fragments) {}

  @Override
  public String name() {
    return "first_conv";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Convolution conv)
        || conv.storage() != F16
        || conv.groups() != 1
        || conv.inChannels() > 4
        || conv.outChannels() % 8 != 0
        || conv.geometry().taps() > MAX_TAPS
        || conv.geometry().height().out() == 1
        || !conv.filter().isConstant()) {
      return List.of();
    }
    Geometry geometry = conv.geometry();
    return Stream.of(new Tile(4, 2), new Tile(8, 2), new Tile(4, 4), new Tile(4, 1), new Tile(2, 2))
        .filter(tile -> tile.fragments * 4L * tiles(conv) <= MAX_ACCUMULATORS)
        .filter(
            tile ->
                geometry.height().span((long) tile.warps * tile.fragments)
                        * geometry.width().span(16)
                    <= MAX_PATCH_PIXELS)
        .map(
            tile ->
                variant(
                    "warps=" + tile.warps + " rows=" + tile.fragments,
                    () -> List.of(kernel(conv, tile))))
        .toList();
  }

  /** Returns the number of 8-channel tiles, in whole groups of four. */
  private static int tiles(Convolution conv) {
    return (int) Math.ceilDiv(conv.outChannels(), 32) * 4;
  }

  private Kernel kernel(Convolution conv, Tile tile) {
    Geometry geometry = conv.geometry();
    long blocks =
        geometry.batch()
            * Math.ceilDiv(geometry.height().out(), tile.warps * tile.fragments)
            * Math.ceilDiv(geometry.width().out(), 16);
    return new KernelBuilder(name())
        .constant("WARPS", tile.warps)
        .constant("FRAGMENTS", tile.fragments)
        .geometry(geometry)
        .constant("C", conv.inChannels())
        .constant("K", conv.outChannels())
        .pointer("weights", fragments(conv))
        .hook("input", conv.input(), (int) conv.inChannels())
        .hook("epilogue", conv.epilogue(), 8)
        .store(conv.output(), 8)
        .build(Kernel.Grid.blocks(blocks, 32 * tile.warps));
  }

  /** Lays the filter out as the lanes of a warp read it, with zeros for what does not exist. */
  private static View fragments(Convolution conv) {
    Tensor source = ((Buffer.Weight) conv.filter().buffer()).source();
    Layout filter = conv.filter().layout();
    long width = conv.geometry().width().kernel();
    int tiles = tiles(conv);
    float[] packed = new float[(int) Math.ceilDiv(conv.geometry().taps(), 4) * tiles * 128];
    for (int i = 0; i < packed.length; i++) {
      int c = i % 4;
      int lane = i / 8 % 32;
      int tile = i / 256 % (tiles / 2) * 2 + i / 4 % 2;
      int tap = i / (128 * tiles) * 4 + lane % 4;
      // This is channel_at in accumulators.cuh, for column lane / 4 of the tile.
      int k = tile / 4 * 32 + lane / 8 * 8 + tile % 4 * 2 + lane / 4 % 2;
      if (c < conv.inChannels() && tap < conv.geometry().taps() && k < conv.outChannels()) {
        long window = tap / width * filter.stride(1) + tap % width * filter.stride(2);
        long at = conv.filter().offset() + k * filter.stride(0) + window + c * filter.stride(3);
        packed[i] = (float) source.getDouble(at);
      }
    }
    return View.constant(Tensor.of(Shape.of(packed.length), packed), F16);
  }
}
