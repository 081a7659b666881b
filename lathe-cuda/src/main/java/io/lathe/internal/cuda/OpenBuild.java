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
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.stream.Collectors;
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
              OpenPlan plan = OpenPlan.of(shapes, ladder.around(calls), sparse);
              return new OpenBuild(forms, plan.with(tune(forms, plan, backend, request)));
            });
  }

  private static Map<String, String> tune(
      OpenForms forms, OpenPlan plan, Backend backend, BuildRequest request) {
    SizeClasses classes = new SizeClasses(forms.main(), forms.bind(plan.sizeClasses()));
    return Tuner.tune(
            new CudaDevice(backend.with(classes.forTrials(backend.catalog()))),
            classes.schedules(),
            request.profile(),
            request.tuning(),
            request.budget(),
            request.progress())
        .choices();
  }

  /** Says in a few words how calls of other shapes run. */
  String describe() {
    return "%s, tuned at %s"
        .formatted(
            forms.packed().isPresent() ? "packed" : "one general form",
            plan.sizeClasses().stream()
                .map(
                    each ->
                        forms.packed().isPresent()
                            ? each.tokens() + " tokens"
                            : each.shapes().values().iterator().next().toString())
                .collect(Collectors.joining(", ")));
  }
}
