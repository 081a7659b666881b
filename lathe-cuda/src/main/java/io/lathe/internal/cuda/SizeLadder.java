package io.lathe.internal.cuda;

import io.lathe.internal.cuda.OpenForms.SizeClass;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.pack.TokenIndex;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/**
 * Chooses the size classes that a general form is tuned for: those of the workload's calls, and
 * steps from there down to the smallest batch and up to one that fills the GPU.
 */
final class SizeLadder {
  /** Calls that differ by less than this factor in their work want much the same kernels. */
  private static final double APART = 2.5;

  private static final long STEP = 8;
  private static final int MAX_CLASSES = 5;
  private static final int MAX_STEPS = 3;

  /** With so many elements written, each kernel has many waves of blocks. */
  private static final long FILLING_WORK = 100_000_000;

  /** Below this share of real tokens, packing beats the kernels for one shape. */
  private static final double SPARSE = 0.85;

  private final OpenForms forms;

  SizeLadder(OpenForms forms) {
    this.forms = forms;
  }

  /** Returns the class that a call is. */
  SizeClass of(Map<String, Tensor> call) {
    return new SizeClass(
        Schedule.shapes(call),
        forms
            .packed()
            .map(form -> form.model().mask())
            .map(
                rule -> {
                  Tensor mask = Objects.requireNonNull(call.get(rule.input()));
                  return TokenIndex.of(mask, rule)
                      .map(TokenIndex::tokens)
                      .orElse(mask.shape().size());
                })
            .orElse(0L));
  }

  /** Returns the class of the first call that the general form can take, or else of the first. */
  SizeClass typical(List<Map<String, Tensor>> calls) {
    return calls.stream()
        .map(this::of)
        .filter(each -> forms.bindGeneral(each).isPresent())
        .findFirst()
        .orElseGet(() -> of(calls.getFirst()));
  }

  boolean isSparse(SizeClass sizes) {
    return forms.packed().isPresent() && forms.share(sizes) < SPARSE;
  }

  /**
   * Returns classes in ascending order. The largest call is one, without padding, and of others
   * that are near each other the earlier counts.
   */
  List<SizeClass> among(List<Map<String, Tensor>> calls) {
    List<SizeClass> classes = new ArrayList<>();
    calls.stream()
        .map(Schedule::shapes)
        .map(shapes -> new SizeClass(shapes, forms.positions(shapes)))
        .filter(each -> forms.bind(each).isPresent())
        .max(Comparator.comparingDouble(forms::work))
        .ifPresent(largest -> add(classes, largest));
    calls.stream()
        .map(this::of)
        .takeWhile(_ -> classes.size() < MAX_CLASSES)
        .forEach(each -> add(classes, each));
    return classes;
  }

  /** Returns ascending classes with steps added below and above them. */
  List<SizeClass> extended(List<SizeClass> given) {
    List<SizeClass> classes = new ArrayList<>(given);
    for (int step = 0; step < MAX_STEPS && !classes.isEmpty(); step++) {
      scaled(classes.getFirst(), false).ifPresent(smaller -> add(classes, smaller));
      scaled(classes.getLast(), true)
          .filter(_ -> forms.work(classes.getLast()) < FILLING_WORK)
          .ifPresent(larger -> add(classes, larger));
    }
    return classes;
  }

  private void add(List<SizeClass> classes, SizeClass more) {
    boolean wanted =
        forms.admits(more)
            && classes.stream()
                .allMatch(
                    each ->
                        Math.abs(Math.log(forms.work(each) / forms.work(more))) > Math.log(APART));
    if (wanted) {
      classes.add(more);
      classes.sort(Comparator.comparingDouble(forms::work));
    }
  }

  /** Returns a class whose first open axis, which as a rule is the batch, is a step further. */
  private Optional<SizeClass> scaled(SizeClass given, boolean up) {
    Map<String, Long> symbols = new HashMap<>(forms.symbols(given));
    return forms
        .firstSymbol()
        .map(
            first -> {
              symbols.computeIfPresent(first, (_, n) -> up ? n * STEP : Math.max(n / STEP, 1));
              return forms.sizeClass(symbols, forms.share(given));
            });
  }
}
