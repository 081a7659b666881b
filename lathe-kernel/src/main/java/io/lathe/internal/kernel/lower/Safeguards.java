package io.lathe.internal.kernel.lower;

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
   * The node that reads a table.
   *
   * @param derived whether an overflow could be what makes one of its indices bad
   */
  public record Table(String node, boolean derived) {}
}
