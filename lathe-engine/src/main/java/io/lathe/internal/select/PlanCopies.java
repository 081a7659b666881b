package io.lathe.internal.select;

import io.lathe.internal.measure.Meter;
import io.lathe.internal.report.ConfirmationRun.Freshness;
import java.util.Map;
import java.util.Set;

/** Gives plans a fresh start, so that the luck of one process or one instance does not last. */
interface PlanCopies {
  /** Closes any earlier copies, and returns where to time each of these plans now. */
  Map<CandidateRun, Meter> open(Set<CandidateRun> plans);

  /** Returns how new the least new of all the copies so far was. */
  Freshness freshness();
}
