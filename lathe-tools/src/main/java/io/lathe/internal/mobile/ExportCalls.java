package io.lathe.internal.mobile;

import io.lathe.error.BadInputException;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;

/**
 * The calls on which an export is checked, and those on which it is calibrated. None is both.
 *
 * @param shapes the input shapes of all calls, if they are to be fixed
 */
record ExportCalls(
    List<Case> checks, List<Map<String, Tensor>> calibration, Map<String, Shape> shapes) {

  static ExportCalls of(Model model, Mix mix, ExportSettings settings, Progress progress) {
    Samples samples = settings.samples();
    samples.check(model.signature(), "calibration");
    boolean sampled = !samples.calls().isEmpty();
    List<Case> described =
        sampled && mix.cases().stream().allMatch(ExportCalls::saysNothing)
            ? List.of()
            : mix.resolve(model, progress::notice);
    if (described.stream().anyMatch(each -> !each.expected().isEmpty())) {
      throw new BadInputException(
          "an export is checked against ONNX Runtime, so its cases take no sample outputs");
    }
    List<Case> checks = new ArrayList<>();
    boolean lossy = settings.rule().isLossy();
    for (Case each : described) {
      // A lossy model is fitted to real inputs, and owes nothing to those that Lathe makes up.
      if (!lossy || (each.generated() && !sampled)) {
        checks.add(each);
      } else if (!each.generated()) {
        checks.add(real(each.name(), each.sample()));
      }
    }
    if (lossy && checks.stream().anyMatch(Case::generated)) {
      progress.notice(
          "warning: the error on seeded inputs says little about accuracy; give real ones (--calibration)");
    }
    Samples given = new Samples(checks.stream().map(Case::sample).toList());
    Samples rest = new Samples(samples.without(given));
    // The dynamic method smooths outliers if it has samples, and does without if it has too few.
    boolean smooths =
        settings.storage() == ExportSettings.Storage.INT8_DYNAMIC && rest.calls().size() > 1;
    Samples.Split split =
        settings.storage() == ExportSettings.Storage.INT8 || smooths
            ? rest.split(Samples.NONE)
            : new Samples.Split(List.of(), rest.calls());
    for (Map<String, Tensor> call : split.heldOut()) {
      checks.add(real("sample " + (samples.calls().indexOf(call) + 1), call));
    }
    if (checks.isEmpty()
        || (settings.storage() == ExportSettings.Storage.INT8 && split.calibration().isEmpty())) {
      throw new BadInputException(
          "int8 needs at least two different samples: one to calibrate on, and one to check on");
    }
    Stream<Map<String, Tensor>> all =
        Stream.of(
                described.stream().map(Case::sample).toList(),
                Case.spread(described),
                samples.calls())
            .flatMap(List::stream);
    return new ExportCalls(
        checks, split.calibration(), settings.fixShapes() ? shapes(all) : Map.of());
  }

  private static boolean saysNothing(CaseSpec spec) {
    return spec.tensors().isEmpty() && spec.shapes().isEmpty() && spec.file() == null;
  }

  private static Case real(String name, Map<String, Tensor> call) {
    return new Case(name, 1, false, call, List.of(), Map.of());
  }

  private static Map<String, Shape> shapes(Stream<Map<String, Tensor>> calls) {
    List<Map<String, Shape>> distinct = calls.map(ExportCalls::shapes).distinct().limit(2).toList();
    if (distinct.size() > 1) {
      throw new BadInputException(
          "shapes can be fixed only if all inputs have the same, but there are both %s and %s"
              .formatted(distinct.getFirst(), distinct.getLast()));
    }
    return distinct.getFirst();
  }

  private static Map<String, Shape> shapes(Map<String, Tensor> call) {
    Map<String, Shape> shapes = new LinkedHashMap<>();
    call.forEach((name, tensor) -> shapes.put(name, tensor.shape()));
    return shapes;
  }
}
