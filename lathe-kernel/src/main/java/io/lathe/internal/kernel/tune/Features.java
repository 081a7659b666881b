package io.lathe.internal.kernel.tune;

import java.util.List;

/**
 * Turns a template's choices into vectors. Knobs and derived values weigh the same in all, and a
 * typical vector has length 1, whatever a header names and however it scales it.
 */
final class Features {
  private final List<String> knobs;
  private final List<String> derived;
  private final double[] centers;
  private final double[] scales;

  /** Takes its names from the first of the choices, and its scales from all of them. */
  Features(List<Choice> choices) {
    knobs = List.copyOf(choices.getFirst().knobs().keySet());
    derived = List.copyOf(choices.getFirst().derived().keySet());
    centers = new double[knobs.size() + derived.size()];
    scales = new double[centers.length];
    int[] counts = new int[centers.length];
    double[] squares = new double[centers.length];
    for (Choice choice : choices) {
      double[] values = raw(choice);
      for (int i = 0; i < values.length; i++) {
        if (!Double.isNaN(values[i])) {
          double step = values[i] - centers[i];
          centers[i] += step / ++counts[i];
          squares[i] += step * (values[i] - centers[i]);
        }
      }
    }
    int[] varying = new int[2];
    for (int i = 0; i < scales.length; i++) {
      varying[group(i)] += squares[i] > 0 ? 1 : 0;
    }
    int groups = Integer.signum(varying[0]) + Integer.signum(varying[1]);
    for (int i = 0; i < scales.length; i++) {
      scales[i] =
          squares[i] > 0 ? Math.sqrt(counts[i] / squares[i] / varying[group(i)] / groups) : 0;
    }
  }

  private int group(int index) {
    return index < knobs.size() ? 0 : 1;
  }

  /** Returns how many of a vector's first elements are knobs. */
  int knobs() {
    return knobs.size();
  }

  /** A value that another revision of the template lacks counts as the average. */
  double[] of(Choice choice) {
    double[] values = raw(choice);
    for (int i = 0; i < values.length; i++) {
      values[i] = Double.isNaN(values[i]) ? 0 : (values[i] - centers[i]) * scales[i];
    }
    return values;
  }

  private double[] raw(Choice choice) {
    double[] values = new double[centers.length];
    for (int i = 0; i < values.length; i++) {
      Double value =
          group(i) == 0
              ? choice.knobs().get(knobs.get(i))
              : choice.derived().get(derived.get(i - knobs.size()));
      values[i] = value == null ? Double.NaN : Experience.magnitude(value);
    }
    return values;
  }
}
