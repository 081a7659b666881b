package io.lathe.internal.cuda;

import io.lathe.internal.cuda.OpenForms.SizeClass;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.tune.CudaDevice;
import io.lathe.internal.kernel.device.SizeClasses;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** A model's forms for all sizes, tuned for the size classes around a workload. */
record OpenBuild(OpenForms forms, OpenPlan plan) {
  /** {@code refusal} is told why a model that has open sizes gets no such forms. */
  static Optional<OpenBuild> of(
      Frontend frontend,
      Backend backend,
      Model model,
      BuildRequest request,
      Consumer<String> refusal) {
    List<Map<String, Tensor>> calls =
        Stream.concat(request.samples().stream(), request.spread().stream()).toList();
    List<Map<String, Shape>> shapes = calls.stream().map(Schedule::shapes).distinct().toList();
    return OpenForms.of(frontend, model, shapes, refusal)
        .flatMap(forms -> forms.on(backend, new SizeLadder(forms).typical(calls), refusal))
        .map(
            forms -> {
              SizeLadder ladder = new SizeLadder(forms);
              List<Map<String, Shape>> sparse =
                  request.samples().stream()
                      .map(ladder::of)
                      .filter(ladder::isSparse)
                      .map(SizeClass::shapes)
                      .distinct()
                      .toList();
              List<SizeClass> classes =
                  request.spread().isEmpty() || !frontend.style().fuses()
                      ? ladder.among(calls)
                      : new FineClasses(forms, backend.catalog()).refine(ladder.among(calls));
              OpenPlan plan = OpenPlan.of(shapes, ladder.extended(classes), sparse);
              // A baseline takes the libraries' first proposals for sizes that it has not seen.
              return new OpenBuild(
                  forms,
                  frontend.style().fuses() ? plan.with(tune(forms, plan, backend, request)) : plan);
            });
  }

  /**
   * Returns the time for the kernels of the workload's own shapes. With ranges, few calls have
   * those, and the general form gets the budget. The other of the two gets a third on top.
   */
  static Duration budgetOfFixedShapes(BuildRequest request) {
    return request.spread().isEmpty() ? request.budget() : lesser(request.budget());
  }

  private static Duration lesser(Duration budget) {
    return budget.dividedBy(3);
  }

  private static Map<String, String> tune(
      OpenForms forms, OpenPlan plan, Backend backend, BuildRequest request) {
    SizeClasses classes = new SizeClasses(forms.main(), forms.bind(plan.sizeClasses()));
    return Tuner.tune(
        new CudaDevice(backend.with(classes.forTrials(backend.catalog()))),
        classes,
        request.profile(),
        request.tuning(),
        request.spread().isEmpty() ? lesser(request.budget()) : request.budget(),
        request.progress());
  }

  /** Says in a few words how calls of other shapes run. */
  String describe() {
    List<SizeClass> classes = plan.sizeClasses();
    return "%s, tuned at %s from %s to %s"
        .formatted(
            forms.packed().isPresent() ? "packed" : "one general form",
            classes.size() == 1 ? "1 size" : classes.size() + " sizes",
            describe(classes.getFirst()),
            describe(classes.getLast()));
  }

  private String describe(SizeClass sizes) {
    return forms.packed().isPresent()
        ? sizes.tokens() + " tokens"
        : sizes.shapes().values().iterator().next().toString();
  }
}
