package io.lathe.internal.report.chart;

/** What a colour means. Words beside it always say the same, for those who cannot see it. */
public enum Tone {
  GOOD,
  BASELINE,
  PLAIN,
  CAUTION,
  BAD
}
