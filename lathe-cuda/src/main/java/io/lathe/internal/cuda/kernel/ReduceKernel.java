package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Operation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** Specializes {@code reduce.cu}. */
public final class ReduceKernel implements Family {
  private record Tile(int lanes, int wide) {}

  @Override
  public String name() {
    return "reduce";
  }

  @Override
  public List<Variant> variants(Operation operation, Target target) {
    if (!(operation instanceof Operation.Reduction reduction)) {
      return List.of();
    }
    List<Tile> tiles = new ArrayList<>();
    for (int wide = 1; wide <= 32 && wide < 2 * vectors(reduction); wide *= 2) {
      for (int lanes = 1; lanes * wide <= 1024 && lanes < 2 * reduction.length(); lanes *= 2) {
        tiles.add(new Tile(lanes, wide));
      }
    }
    return tiles.stream()
        .sorted(Comparator.comparingDouble(tile -> estimate(reduction, tile, target)))
        .map(
            tile ->
                variant(
                    "lanes=" + tile.lanes + " wide=" + tile.wide,
                    () -> List.of(kernel(reduction, tile))))
        .toList();
  }

  private static long columns(Operation.Reduction reduction) {
    return reduction.output().shape().dim(-1);
  }

  private static long vectors(Operation.Reduction reduction) {
    return columns(reduction) / KernelBuilder.vectorLength(columns(reduction));
  }

  private static long blocks(Operation.Reduction reduction, Tile tile) {
    long rows = reduction.output().shape().size() / columns(reduction);
    return rows * Math.ceilDiv(vectors(reduction), tile.wide);
  }

  /** Clock cycles, roughly: the latency of each wave of blocks, plus the time to move the data. */
  private static double estimate(Operation.Reduction reduction, Tile tile, Target target) {
    double perMultiprocessor =
        Math.ceil((double) blocks(reduction, tile) / target.multiprocessors());
    double resident = Math.min(32, 2048 / (tile.lanes * tile.wide));
    double rounds = Math.ceil(reduction.length() / (8.0 * tile.lanes));
    double latency = 600 * rounds + 60 * Integer.numberOfTrailingZeros(tile.lanes);
    double bytes = reduction.length() * (16.0 * tile.wide + 32);
    return Math.ceil(perMultiprocessor / resident) * latency + perMultiprocessor * bytes / 40;
  }

  private Kernel kernel(Operation.Reduction reduction, Tile tile) {
    int length = KernelBuilder.vectorLength(columns(reduction));
    return new KernelBuilder(name())
        .constant("LANES", tile.lanes)
        .constant("WIDE", tile.wide)
        .constant("LENGTH", reduction.length())
        .constant("COLUMNS", columns(reduction))
        .constant("V", length)
        .combine(reduction.combine())
        .hook("input", reduction.input(), length)
        .hook("epilogue", reduction.epilogue(), length)
        .store(reduction.output(), length)
        .build(Kernel.Grid.blocks(blocks(reduction, tile), tile.lanes * tile.wide));
  }
}
