package io.lathe.internal.cuda;

import io.lathe.internal.cuda.OpenForms.SizeClass;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Contraction;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.TemplateFamily;
import io.lathe.internal.util.Parallel;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.TreeMap;
import java.util.stream.IntStream;

/**
 * Adds size classes to the upper part of a range, where its calls spend most of their time.
 *
 * <p>The time of a product jumps wherever its tiles need one more wave of blocks. A class is put
 * just below such a jump, as the templates' estimates show it, and serves the calls below it.
 */
final class FineClasses {
  /** The classes reach down to calls with this much less work than the largest. */
  private static final double REACH = 24;

  private static final int MAX_CLASSES = 24;

  /** Each distinct product needs its own trials in each class. */
  private static final int MAX_TASKS = 128;

  /** An estimate walks through all of a product's variants, which takes some milliseconds. */
  private static final int MAX_ESTIMATES = 5 * MAX_TASKS;

  private final OpenForms forms;
  private final Catalog catalog;
  private final List<Task> products;

  FineClasses(OpenForms forms, Catalog catalog) {
    this.forms = forms;
    this.catalog = catalog;
    this.products =
        Task.of(List.of(forms.main())).stream()
            .filter(task -> task.operation() instanceof Contraction)
            .toList();
  }

  /** Takes and returns classes in ascending order. */
  List<SizeClass> refine(List<SizeClass> coarse) {
    int count = Math.min(MAX_CLASSES, MAX_TASKS / Math.max(products.size(), 1));
    if (coarse.size() < 2 || count == 0) {
      return coarse;
    }
    int pointsOfAWindow = Math.min(MAX_ESTIMATES / Math.max(count * products.size(), 1), 10);
    double ratio = Math.pow(REACH, 1.0 / count);
    NavigableMap<Double, SizeClass> points =
        between(coarse, Math.pow(ratio, 0.8 / pointsOfAWindow));
    List<SizeClass> classes = new ArrayList<>(List.of(coarse.getLast()));
    while (classes.size() <= count) {
      double above = forms.work(classes.getFirst());
      double most = above / Math.pow(ratio, 0.7);
      Optional<SizeClass> next =
          mostEfficient(List.copyOf(points.subMap(above / Math.pow(ratio, 1.5), most).values()))
              .or(() -> Optional.ofNullable(points.floorEntry(most)).map(Map.Entry::getValue));
      if (next.isEmpty()) {
        break;
      }
      classes.addFirst(next.get());
    }
    double least = forms.work(classes.getFirst()) / ratio;
    classes.addAll(0, coarse.stream().filter(each -> forms.work(each) < least).toList());
    return classes;
  }

  /** Returns classes that meet the guards, by their work, which rises by about a factor. */
  private NavigableMap<Double, SizeClass> between(List<SizeClass> coarse, double factor) {
    NavigableMap<Double, SizeClass> points = new TreeMap<>();
    for (int i = 1; i < coarse.size(); i++) {
      SizeClass low = coarse.get(i - 1);
      SizeClass high = coarse.get(i);
      int steps = (int) Math.ceil(Math.log(forms.work(high) / forms.work(low)) / Math.log(factor));
      IntStream.range(0, steps)
          .mapToObj(step -> blend(low, high, (double) step / steps))
          .flatMap(Optional::stream)
          .forEach(point -> points.put(forms.work(point), point));
    }
    return points;
  }

  /** Where the guards allow only some sizes, as a U-Net's do, the batch alone changes. */
  private Optional<SizeClass> blend(SizeClass low, SizeClass high, double part) {
    Map<String, Long> from = forms.symbols(low);
    Map<String, Long> all = new HashMap<>(forms.symbols(high));
    all.replaceAll((name, to) -> Math.round(blend(from.getOrDefault(name, to), to, part)));
    Map<String, Long> batch = new HashMap<>(forms.symbols(high));
    double less = Math.pow(forms.work(low) / forms.work(high), 1 - part);
    forms
        .firstSymbol()
        .ifPresent(first -> batch.computeIfPresent(first, (_, n) -> (long) Math.ceil(n * less)));
    double tokens = high.tokens() == 0 ? 0 : blend(low.tokens(), high.tokens(), part);
    return List.of(all, batch).stream()
        .map(symbols -> forms.sizeClass(symbols, 1))
        .map(full -> new SizeClass(full.shapes(), Math.min(full.tokens(), Math.round(tokens))))
        .filter(forms::admits)
        .findFirst();
  }

  private static double blend(long from, long to, double part) {
    return (double) from * Math.pow((double) to / (double) from, part);
  }

  private Optional<SizeClass> mostEfficient(List<SizeClass> window) {
    List<Double> costs = Parallel.map(window, each -> estimate(each) / forms.work(each));
    return IntStream.range(0, window.size())
        .boxed()
        .min(Comparator.comparing(costs::get))
        .map(window::get);
  }

  private double estimate(SizeClass sizes) {
    Binding binding = forms.bind(sizes).orElseThrow();
    return products.stream()
        .mapToDouble(task -> task.steps().size() * estimate(task.operation(), binding))
        .sum();
  }

  private double estimate(Operation open, Binding binding) {
    return catalog.contenders(open.resized(binding)).stream()
        .filter(TemplateFamily.class::isInstance)
        .flatMap(
            family -> family.variants(open, catalog.target(), binding::value).stream().limit(1))
        .mapToDouble(variant -> variant.choice().get().estimate())
        .filter(Double::isFinite)
        .min()
        .orElse(0);
  }
}
