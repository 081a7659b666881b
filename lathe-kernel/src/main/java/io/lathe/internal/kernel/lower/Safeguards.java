package io.lathe.internal.kernel.lower;

import io.lathe.error.BadInputException;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.plan.BadIndex;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;

/**
 * What a device needs to act on the failures that a schedule's kernels report.
 *
 * @param tables those that are read at indices which a call gives
 * @param wider lowers the same model with FP32's range, if this schedule has less
 */
public record Safeguards(List<Table> tables, Optional<Supplier<Schedule>> wider) {
  public static final Safeguards NONE = new Safeguards(List.of(), Optional.empty());

  public Safeguards withoutWider() {
    return new Safeguards(tables, Optional.empty());
  }

  /**
   * The node that reads a table, or that divides integers.
   *
   * @param derived whether an overflow could be what makes one of its indices bad
   * @param fault what is wrong with the division
   */
  public record Table(String node, boolean derived, Optional<DivisionGuard.Fault> fault) {
    /** Returns the error of a call in which this index lay outside a table of that size. */
    public BadInputException error(long index, long size) {
      return fault.map(known -> known.in(node)).orElseGet(() -> BadIndex.of(node, index, size));
    }
  }
}
