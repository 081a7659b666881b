package io.lathe.internal.report.compare;

import com.fasterxml.jackson.annotation.JsonValue;
import io.lathe.internal.report.Report;

/** The statistic of the call times by which two reports are compared. */
public enum Metric {
  MEAN,
  P50,
  P99;

  @JsonValue
  @Override
  public String toString() {
    return Report.label(this);
  }
}
