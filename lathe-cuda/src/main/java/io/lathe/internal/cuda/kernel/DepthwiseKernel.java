package io.lathe.internal.cuda.kernel;

import static io.lathe.internal.cuda.lower.ElementType.F16;

import io.lathe.internal.cuda.lower.Geometry;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Operation.Convolution;
import io.lathe.internal.cuda.lower.View;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Specializes {@code depthwise.cu}. */
public final class DepthwiseKernel implements Family {
  private static final int THREADS = 128;
  private static final int MAX_REGISTERS = 200;

  /** The kernel unrolls its whole patch, so the compile time grows with this. */
  private static final int MAX_PRODUCTS = 2400;

  private record Tile(int height, int width, int length) {}

  @Override
  public String name() {
    return "depthwise";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Convolution conv)
        || conv.storage() != F16
        || conv.groups() != conv.inChannels()
        || conv.groups() != conv.outChannels()) {
      return List.of();
    }
    Geometry geometry = conv.geometry();
    int widest = KernelBuilder.vectorLength(conv.inChannels());
    List<Tile> tiles = new ArrayList<>();
    for (int length = widest; length >= Math.max(2, widest / 2); length /= 2) {
      for (int height : new int[] {1, 2, 4, 7}) {
        for (int width : new int[] {1, 2, 4, 7}) {
          Tile tile = new Tile(height, width, length);
          if (height <= geometry.height().out()
              && width <= geometry.width().out()
              && registers(geometry, tile) <= MAX_REGISTERS
              && geometry.taps() * height * width * length <= MAX_PRODUCTS) {
            tiles.add(tile);
          }
        }
      }
    }
    return tiles.stream()
        .sorted(Comparator.comparingDouble(tile -> estimate(conv, tile, target)))
        .map(
            tile ->
                variant(
                    "tile=" + tile.height + "x" + tile.width + " vector=" + tile.length,
                    () -> launches(conv, tile)))
        .toList();
  }

  /** Sums, one row of inputs, and the rows of weights that are in use at once. */
  private static long registers(Geometry geometry, Tile tile) {
    long weights = Math.min(tile.height, geometry.height().kernel()) * geometry.width().kernel();
    long values = (long) tile.height * tile.width + geometry.width().span(tile.width) + weights;
    return 24 + values * tile.length;
  }

  private static long threads(Convolution conv, Tile tile) {
    Geometry geometry = conv.geometry();
    return geometry.batch()
        * Math.ceilDiv(geometry.height().out(), tile.height)
        * Math.ceilDiv(geometry.width().out(), tile.width)
        * (conv.inChannels() / tile.length);
  }

  /** Clock cycles, roughly: instructions issued, and memory latency that few warps cannot hide. */
  private static double estimate(Convolution conv, Tile tile, Target target) {
    Geometry geometry = conv.geometry();
    double loads =
        geometry.height().span(tile.height) * geometry.width().span(tile.width) + geometry.taps();
    double products = (geometry.taps() + 6.0) * tile.height * tile.width * tile.length;
    double instructions = 60 + products + loads * (8 + tile.length);
    double warps = Math.ceil(threads(conv, tile) / 128.0 / target.multiprocessors());
    double resident = Math.floor(512.0 / registers(geometry, tile));
    return warps * instructions + Math.ceil(warps / resident) * (1000 + instructions);
  }

  private List<Launch> launches(Convolution conv, Tile tile) {
    Recipe recipe = new Recipe();
    View x =
        recipe.stage(
            conv.input(),
            conv.inputShape(),
            F16,
            view -> view.rowPitch().isPresent() && view.rowAlignment() >= tile.length);
    View weights = recipe.dense(conv.filter().permute(1, 2, 3, 0), F16);
    return recipe
        .add(
            new KernelBuilder(name())
                .constant("THREADS", THREADS)
                .constant("TILE_H", tile.height)
                .constant("TILE_W", tile.width)
                .constant("V", tile.length)
                .geometry(conv.geometry())
                .constant("C", conv.inChannels())
                .constant("PITCH", x.rowPitch().orElseThrow())
                .pointer("x", x)
                .pointer("weights", weights)
                .hook("epilogue", conv.epilogue(), tile.length)
                .store(conv.output(), tile.length)
                .build(Kernel.Grid.covering(threads(conv, tile), THREADS)))
        .launches();
  }
}
