package io.lathe.internal.cuda.kernel;

import io.lathe.internal.cuda.lower.Buffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/** A point in the search space of {@code implicit_gemm.cu}: a block's tile and how it is fed. */
record GemmTile(int m, int n, int k, int warpsM, int warpsN, int stages, int splits) {
  /** The product to be tiled: {@code rows × depth} times {@code depth × columns}. */
  record Problem(long rows, long columns, long depth, boolean prologue) {}

  /** Each is m, n, warps along m, warps along n. A warp's width is a multiple of 32. */
  private static final int[][] BLOCKS = {
    {16, 32, 1, 1}, {16, 64, 1, 2}, {16, 128, 1, 4}, {32, 32, 2, 1}, {32, 64, 2, 2},
    {64, 32, 4, 1}, {64, 64, 2, 2}, {64, 96, 4, 1}, {64, 128, 2, 2}, {64, 160, 4, 1},
    {128, 32, 4, 1}, {128, 64, 4, 1}, {128, 96, 4, 1}, {128, 128, 2, 2}, {128, 128, 4, 2},
    {128, 160, 8, 1}, {128, 192, 4, 2}, {256, 32, 4, 1}, {256, 64, 4, 1},
  };

  private static final int[] SPLITS = {1, 2, 3, 4, 6, 8, 12, 16};

  /** How much worse a tile counts for each better one with the same block, to vary the trials. */
  private static final double REPEAT_PENALTY = 1.12;

  /** Returns the legal tiles, those that a simple model expects to be fastest first. */
  static List<GemmTile> ranked(Problem problem, Target target) {
    record Scored(GemmTile tile, double cycles) {}
    List<Scored> all = new ArrayList<>();
    for (int[] block : BLOCKS) {
      double penalty = 1;
      List<GemmTile> tiles = forBlock(block, problem, target);
      tiles.sort(Comparator.comparingDouble(tile -> tile.estimate(problem, target)));
      for (GemmTile tile : tiles) {
        all.add(new Scored(tile, tile.estimate(problem, target) * penalty));
        penalty *= REPEAT_PENALTY;
      }
    }
    return all.stream()
        .sorted(Comparator.comparingDouble(Scored::cycles))
        .map(Scored::tile)
        .toList();
  }

  private static List<GemmTile> forBlock(int[] block, Problem problem, Target target) {
    List<GemmTile> tiles = new ArrayList<>();
    for (int k : new int[] {16, 32, 64, 128}) {
      for (int splits : SPLITS) {
        for (int stages : new int[] {3, 5}) {
          long steps = Math.ceilDiv(Math.ceilDiv(problem.depth, k), splits);
          int useful = (int) Math.min(stages, steps + 1);
          GemmTile tile = new GemmTile(block[0], block[1], k, block[2], block[3], useful, splits);
          if (tile.isLegal(problem, target) && !tiles.contains(tile)) {
            tiles.add(tile);
          }
        }
      }
    }
    return tiles;
  }

  private boolean isLegal(Problem problem, Target target) {
    boolean everySplitWorks = (splits - 1) * steps(problem) * k < problem.depth;
    long mostBlocks = Math.min(Buffer.Counters.COUNT, 3L * target.multiprocessors());
    return sharedBytes(problem) + 1024 <= target.sharedBytes()
        && everySplitWorks
        && (splits == 1 || blocks(problem) * splits <= mostBlocks)
        && (k == 16 ? problem.depth < 96 : k < 2 * problem.depth)
        && m * k / 8 <= 8 * threads();
  }

  int threads() {
    return 32 * warpsM * warpsN;
  }

  long blocks(Problem problem) {
    return Math.ceilDiv(problem.rows, m) * Math.ceilDiv(problem.columns, n);
  }

  int sharedBytes(Problem problem) {
    return (int) Math.min(stages, steps(problem)) * (m + n) * (k + 8) * 2;
  }

  /** Returns how many blocks the registers of one multiprocessor should be made to hold. */
  int blocksByRegisters() {
    return Math.clamp(65536 / (threads() * (m * n / threads() + 64)), 1, 8);
  }

  private long steps(Problem problem) {
    return Math.ceilDiv(Math.ceilDiv(problem.depth, k), splits);
  }

  /** Clock cycles, roughly: the busiest unit's time, plus latency that other blocks do not hide. */
  private double estimate(Problem problem, Target target) {
    double steps = steps(problem);
    double queued = Math.ceil((double) blocks(problem) * splits / target.multiprocessors());
    double resident =
        Math.min(blocksByRegisters(), target.sharedBytes() / (sharedBytes(problem) + 1024));
    double fetched = 2.0 * (m + n) * k;
    double shared =
        fetched + 2.0 * k * (m * warpsN + n * warpsM) + (problem.prologue ? 8.0 * m * k : 0);
    double multiply = (double) m * n * k / 1300;
    double step = Math.max(Math.max(multiply, shared / 110), fetched / 40) + 10;
    double alone = 60 + 4 * multiply / Math.min(4, warpsM * warpsN) + 10 * fetched / 16 / threads();
    double write = m * n / 12.0;
    double join = splits > 1 ? 2000 + splits * m * n / 10.0 : 0;
    double latency = 1500 + steps * Math.max(alone, 700.0 / (stages - 1)) + join;
    double busy = queued * (steps * step + write);
    double waiting = Math.ceil(queued / resident) * latency;
    return Math.max(busy, waiting) + 0.4 * Math.min(busy, waiting);
  }

  @Override
  public String toString() {
    return "tile=%sx%sx%s warps=%sx%s stages=%s splits=%s"
        .formatted(m, n, k, warpsM, warpsN, stages, splits);
  }
}
