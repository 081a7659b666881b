package io.lathe.internal.measure;

/** A two-sided 95% confidence interval, from resampling rounds. */
public record Interval(double lower, double upper) {}
