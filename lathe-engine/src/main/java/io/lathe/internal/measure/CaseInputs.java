package io.lathe.internal.measure;

import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.RangedCalls;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/**
 * The calls that one case is timed on: its sample again and again, or draws from its ranges. Plans
 * in this process read the same memory, as its placement changes the cost of a copy.
 */
public final class CaseInputs {
  /** The number of the confirmation run's first draw. The first race's begin at 0. */
  public static final int FIRST_CONFIRMING_DRAW = RangedCalls.DRAWS / 2;

  /** One turn's draws are all in memory at once, and may take about this much. */
  private static final long TURN_BYTES = 256L << 20;

  private final Optional<RangedCalls> ranged;
  private final Map<String, Tensor> sample;
  private final List<Map<String, Tensor>> ends;
  private final OffHeapGarbage garbage = new OffHeapGarbage();
  private List<Map<String, Tensor>> drawn = List.of();
  private int firstDrawn;

  public CaseInputs(Case of) {
    this.ranged = of.ranged();
    this.sample = Case.copy(of.sample());
    this.ends = ranged.map(calls -> List.of(calls.largest(), calls.smallest())).orElse(List.of());
  }

  public Map<String, Tensor> sample() {
    return sample;
  }

  /** Returns the largest and the smallest call of a case with ranges, and else none. */
  List<Map<String, Tensor>> ends() {
    return ends;
  }

  boolean areDrawn() {
    return ranged.isPresent();
  }

  /** Returns how many draws make a turn: a power of two, so that they are spread over all sizes. */
  int drawsPerTurn(int wanted) {
    long bytes = sample.values().stream().mapToLong(tensor -> tensor.data().byteSize()).sum();
    return Integer.highestOneBit(Math.max((int) Math.min(wanted, TURN_BYTES / (bytes + 1)), 2));
  }

  /** Returns a block with the draws from a number on, if the case has ranges. */
  public Meter.Block withDraws(Meter.Block block, int first) {
    if (ranged.isEmpty()) {
      return block;
    }
    if (first != firstDrawn || drawn.size() != block.calls()) {
      drawn = List.of();
      garbage.collect();
      drawn = IntStream.range(first, first + block.calls()).mapToObj(ranged.get()::draw).toList();
      firstDrawn = first;
    }
    return new Meter.Block(block.leadMillis(), block.calls(), drawn);
  }
}
