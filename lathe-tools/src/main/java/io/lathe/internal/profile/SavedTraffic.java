package io.lathe.internal.profile;

import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.internal.workload.Mix;
import io.lathe.internal.workload.ShapeText;
import io.lathe.tensor.Shape;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The calls that a bundle was made for, as far as its report tells: their shapes, but no values.
 */
final class SavedTraffic {
  private SavedTraffic() {}

  static Optional<Mix> of(Path bundle, List<String> notes) {
    if (!Files.isRegularFile(bundle.resolve(ReportFile.NAME))) {
      return Optional.empty();
    }
    List<CaseSpec> cases = new ArrayList<>();
    for (Report.Traffic each : ReportFile.read(bundle).report().workload()) {
      Map<String, Shape> shapes = new LinkedHashMap<>();
      each.inputs()
          .forEach((name, type) -> shape(type).ifPresent(shape -> shapes.put(name, shape)));
      cases.add(new CaseSpec(each.name(), each.weight(), Map.of(), shapes));
    }
    notes.add("The inputs are seeded, in the shapes that the bundle was made for.");
    return Optional.of(new Mix(null, null, cases));
  }

  /** Reads the sizes in {@code float32[1,3]}. A scalar needs none. */
  private static Optional<Shape> shape(String type) {
    return ShapeText.parse(type.replaceAll("^.*\\[|\\]$", "").replace(',', 'x'));
  }
}
