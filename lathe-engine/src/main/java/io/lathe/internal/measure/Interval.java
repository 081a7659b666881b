package io.lathe.internal.measure;

/** A two-sided 95% confidence interval. */
public record Interval(double lower, double upper) {}
