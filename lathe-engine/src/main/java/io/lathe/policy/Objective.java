package io.lathe.policy;

/** What the optimizer makes as small as it can. */
public enum Objective {
  /** The mean time of a call, over the weighted cases. */
  MEAN,

  /** The 99th percentile of the weighted mixture of cases. */
  P99,

  /** The time to set up, make the first calls and serve the workload's expected calls. */
  LIFECYCLE
}
