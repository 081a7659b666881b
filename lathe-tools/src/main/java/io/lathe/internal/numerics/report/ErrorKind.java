package io.lathe.internal.numerics.report;

import io.lathe.numerics.Deviation;
import io.lathe.numerics.NumericsReport.Cell;
import java.util.Locale;

/** One of the three errors of a layer. */
enum ErrorKind {
  OWN,
  CUMULATIVE,
  INCOMING;

  Deviation of(Cell cell) {
    return switch (this) {
      case OWN -> cell.own();
      case CUMULATIVE -> cell.cumulative();
      case INCOMING -> cell.incoming();
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
