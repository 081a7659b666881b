package io.lathe.internal.cuda;

import io.lathe.internal.cuda.OpenForms.SizeClass;
import io.lathe.internal.kernel.device.PlanFormat;
import io.lathe.tensor.Shape;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;

/**
 * What a {@code plan.json} holds for the calls of other shapes than its own.
 *
 * @param samples the shapes that decided what the graph leaves in doubt
 * @param classes in ascending order
 * @param sparse those of the plan's own shapes whose calls are packed
 * @param choices the id of each task's variant, by the key of the task in its class
 */
record OpenPlan(
    List<Map<String, List<Long>>> samples,
    List<Sizes> classes,
    List<Map<String, List<Long>>> sparse,
    Map<String, String> choices) {

  record Sizes(Map<String, List<Long>> shapes, long tokens) {}

  static OpenPlan of(
      List<Map<String, Shape>> samples, List<SizeClass> classes, List<Map<String, Shape>> sparse) {
    return new OpenPlan(
        samples.stream().map(PlanFormat::toLists).toList(),
        classes.stream().map(c -> new Sizes(PlanFormat.toLists(c.shapes()), c.tokens())).toList(),
        sparse.stream().map(PlanFormat::toLists).toList(),
        Map.of());
  }

  OpenPlan with(Map<String, String> chosen) {
    return new OpenPlan(samples, classes, sparse, new TreeMap<>(chosen));
  }

  List<Map<String, Shape>> sampleShapes() {
    return samples.stream().map(PlanFormat::toShapes).toList();
  }

  List<SizeClass> sizeClasses() {
    return classes.stream()
        .map(each -> new SizeClass(PlanFormat.toShapes(each.shapes), each.tokens))
        .toList();
  }

  Set<Map<String, Shape>> sparseShapes() {
    return sparse.stream().map(PlanFormat::toShapes).collect(Collectors.toSet());
  }
}
