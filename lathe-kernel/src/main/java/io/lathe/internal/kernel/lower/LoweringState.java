package io.lathe.internal.kernel.lower;

/** What all the steps of one lowering share. */
record LoweringState(SizedGraph graph, Formats formats, Values values, Hazards hazards) {}
