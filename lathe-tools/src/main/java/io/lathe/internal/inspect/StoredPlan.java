package io.lathe.internal.inspect;

import io.lathe.internal.bundle.BundleSnapshot;
import io.lathe.internal.bundle.Manifest;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.onnx.OnnxReader;
import io.lathe.internal.ops.ShapeInference;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.routing.RoutingProvider;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * A bundle's graph and report, read without its provider: no GPU is needed, and no kernel is
 * loaded.
 *
 * @param folder where the graph's files are: for a routing plan, those of the member that serves
 *     the first case
 * @param member the candidate whose files those are
 * @param model none if the provider stores its plan in a form of its own
 */
public record StoredPlan(
    String provider, Path folder, String member, Optional<Model> model, Optional<Report> report) {

  public static StoredPlan read(Path bundle, Consumer<String> notes) {
    return BundleSnapshot.read(bundle, snapshot -> read(snapshot, notes));
  }

  private static StoredPlan read(BundleSnapshot snapshot, Consumer<String> notes)
      throws IOException {
    Path bundle = snapshot.bundle();
    Manifest manifest = snapshot.manifest();
    manifest.verify(bundle);
    Path folder = snapshot.plan();
    String member = manifest.provider();
    Optional<Report> report = report(bundle, notes);
    if (member.equals(RoutingProvider.NAME)) {
      Map.Entry<String, Path> serving = RoutingProvider.memberFor(folder, shapes(report));
      member = serving.getKey();
      folder = serving.getValue();
      notes.accept(
          "the bundle routes calls among several plans; this is %s, which serves %s"
              .formatted(member, report.isPresent() ? "the first case" : "unplanned shapes"));
    }
    Optional<Model> model =
        Optional.of(folder.resolve("model.onnx")).filter(Files::isRegularFile).map(Model::read);
    return new StoredPlan(manifest.provider(), folder, member, model, report);
  }

  private static Optional<Report> report(Path bundle, Consumer<String> notes) {
    String loss = ", so the plan's steps, times and errors are not shown";
    if (!Files.exists(bundle.resolve(ReportFile.NAME))) {
      notes.accept("the bundle has no " + ReportFile.NAME + loss);
      return Optional.empty();
    }
    ReportFile file = ReportFile.read(bundle);
    if (file.isAltered()) {
      notes.accept(ReportFile.NAME + " is not the one that was saved with the plan" + loss);
      return Optional.empty();
    }
    return Optional.of(file.report());
  }

  public Optional<Report.Row> row() {
    return report.stream()
        .flatMap(each -> each.candidates().stream())
        .filter(row -> row.name().equals(member))
        .findFirst();
  }

  /** Returns the input shapes of the workload's first case. */
  public Map<String, Shape> shapes() {
    return shapes(report);
  }

  private static Map<String, Shape> shapes(Optional<Report> report) {
    return report.map(each -> each.workload().getFirst().shapes()).orElse(Map.of());
  }

  /** Returns the graph that an ONNX Runtime plan keeps for its first set of shapes. */
  Optional<Graph> fixed(Graph general) {
    return Optional.of(folder.resolve("fixed-0.onnx"))
        .filter(Files::isRegularFile)
        .map(OnnxReader::read)
        .map(
            stored -> {
              // It lists as inputs the weights that it shares with the general graph.
              Graph graph = stored.graph();
              Map<String, Tensor> weights = new LinkedHashMap<>(graph.initializers());
              graph.inputs().forEach(v -> general.constant(v).ifPresent(t -> weights.put(v, t)));
              List<String> inputs =
                  graph.inputs().stream().filter(v -> !weights.containsKey(v)).toList();
              return ShapeInference.infer(stored.withGraph(graph.withInputs(inputs, weights)))
                  .graph();
            });
  }
}
