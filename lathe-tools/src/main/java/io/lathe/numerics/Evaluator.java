package io.lathe.numerics;

import io.lathe.plan.Plan;
import java.util.Map;

/** The user's own measure of a model's quality. */
@FunctionalInterface
public interface Evaluator {
  /**
   * Runs one mode's plan on any inputs, and returns figures by name, such as {@code f1}. The plan
   * is closed afterwards.
   */
  Map<String, Double> evaluate(Plan plan);
}
