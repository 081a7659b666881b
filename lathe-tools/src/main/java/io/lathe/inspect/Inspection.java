package io.lathe.inspect;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.Graph;
import io.lathe.internal.inspect.GraphPage;
import io.lathe.internal.inspect.GraphStage;
import io.lathe.internal.inspect.MeasureFile;
import io.lathe.internal.inspect.ModuleTree;
import io.lathe.internal.inspect.NodeMeasure;
import io.lathe.internal.inspect.Stages;
import io.lathe.internal.inspect.StoredPlan;
import io.lathe.internal.report.Report;
import io.lathe.internal.report.ReportFile;
import io.lathe.internal.util.AtomicFiles;
import io.lathe.internal.workload.InputShapes;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * Looks inside a model or a bundle without running it, so a GPU's bundle needs no GPU. Immutable.
 * Each method that meets a fault in a file throws {@link BadInputException}, naming it.
 */
public final class Inspection {
  private final Subject subject;
  private final Map<String, Shape> given;
  private final List<MeasureFile> files;

  /** It has a plan, or the user's own model, or both. */
  private record Subject(
      String name, Optional<Model> original, Optional<StoredPlan> plan, List<String> notes) {
    Model counted() {
      return plan.flatMap(StoredPlan::model)
          .or(() -> original)
          .orElseThrow(
              () ->
                  new BadInputException(
                      "the provider of the bundle %s stores no ONNX graph: give the model's file with --original"
                          .formatted(name)));
    }
  }

  private Inspection(Subject subject, Map<String, Shape> given, List<MeasureFile> files) {
    this.subject = subject;
    this.given = given;
    this.files = files;
  }

  public static Inspection of(Model model) {
    String name = model.source().map(Inspection::name).orElse(model.onnx().graph().name());
    return of(new Subject(name, Optional.of(model), Optional.empty(), List.of()));
  }

  private static Inspection of(Subject subject) {
    return new Inspection(subject, Map.of(), List.of());
  }

  /** Reads an ONNX file, or a bundle's folder. A bundle's own kernels are not loaded. */
  public static Inspection read(Path modelOrBundle) {
    if (!Files.isDirectory(modelOrBundle)) {
      return of(Model.read(modelOrBundle));
    }
    List<String> notes = new ArrayList<>();
    StoredPlan plan = StoredPlan.read(modelOrBundle, notes::add);
    return of(new Subject(name(modelOrBundle), Optional.empty(), Optional.of(plan), notes));
  }

  private static String name(Path path) {
    return String.valueOf(path.toAbsolutePath().normalize().getFileName());
  }

  /** Counts for these input shapes, and not for a bundle's first case or for assumed ones. */
  public Inspection withShapes(Map<String, Shape> shapes) {
    return new Inspection(subject, Map.copyOf(shapes), files);
  }

  /** Starts a bundle's graphs with the model that it was made from, which it does not keep. */
  public Inspection withOriginal(Model model) {
    StoredPlan plan =
        subject.plan.orElseThrow(
            () -> new BadInputException("only a bundle has an original, and this is a model"));
    Graph graph = model.onnx().graph();
    boolean same =
        plan.model().stream().allMatch(m -> m.onnx().graph().outputs().equals(graph.outputs()))
            && plan.report().stream()
                .allMatch(report -> report.rewrites().nodesBefore() == graph.nodes().size());
    if (!same) {
      throw new BadInputException(
          "the bundle %s was made from another model: its outputs or its number of nodes differ"
              .formatted(subject.name));
    }
    return new Inspection(
        new Subject(subject.name, Optional.of(model), subject.plan, subject.notes), given, files);
  }

  /** Adds colours by time, from a file of what {@code lathe profile --json} prints. */
  public Inspection withProfile(Path json) {
    return with(MeasureFile.profile(json));
  }

  /** Adds colours by error, from a file of what {@code lathe numerics --json} prints. */
  public Inspection withNumerics(Path json) {
    return with(MeasureFile.numerics(json));
  }

  private Inspection with(MeasureFile file) {
    return new Inspection(subject, given, Stream.concat(files.stream(), Stream.of(file)).toList());
  }

  public ModelSummary summary() {
    List<String> notes = new ArrayList<>(subject.notes);
    return summary(shapes(notes), notes);
  }

  private ModelSummary summary(Map<String, Shape> shapes, List<String> notes) {
    return ModelCounts.of(
        subject.name,
        subject.counted(),
        shapes,
        subject.plan.map(Inspection::facts).orElse(null),
        notes);
  }

  /**
   * Writes the interactive graph as one file, atomically, and returns the summary that it shows.
   *
   * @param file its name ends in {@code .html}, so that a slip cannot replace a model or a report
   */
  public ModelSummary writeHtml(Path file) {
    if (!name(file).matches("(?is).*\\.html?")) {
      throw new BadInputException("the graph's file must end in .html, unlike " + file);
    }
    ReportFile.requireNotItsPage(file);
    List<String> notes = new ArrayList<>(subject.notes);
    Map<String, Shape> shapes = shapes(notes);
    List<GraphStage> stages =
        subject
            .plan
            .map(plan -> Stages.ofBundle(plan, subject.original, shapes))
            .orElseGet(() -> Stages.ofModel(subject.counted().onnx(), shapes, notes::add));
    GraphPage page =
        new GraphPage(stages, ModuleTree.of(subject.original.orElseGet(subject::counted)));
    files.forEach(page::colour);
    subject.plan.ifPresent(plan -> NodeMeasure.of(plan).forEach(page::colour));
    ModelSummary summary = summary(shapes, notes);
    List<List<String>> facts = new ArrayList<>(SummaryText.facts(summary));
    notes.forEach(note -> facts.add(List.of("note", note)));
    AtomicFiles.writeString(file, page.html(subject.name, facts));
    return summary;
  }

  private Map<String, Shape> shapes(List<String> notes) {
    Model model = subject.counted();
    try {
      return InputShapes.of(
          model,
          given.isEmpty() ? subject.plan.map(StoredPlan::shapes).orElse(given) : given,
          notes::add);
    } catch (BadInputException e) {
      if (!given.isEmpty()) {
        throw e;
      }
      // All but the FLOPs can be told of a model whose shapes cannot be guessed.
      notes.add(String.valueOf(e.getMessage()));
      return Map.of();
    }
  }

  private static ModelSummary.BundleFacts facts(StoredPlan plan) {
    Optional<Report.Row> row =
        plan.report().stream()
            .flatMap(report -> report.candidates().stream())
            .filter(each -> each.name().equals(plan.provider()))
            .findFirst();
    return new ModelSummary.BundleFacts(
        plan.provider(),
        row.map(Report.Row::device).orElse(null),
        row.map(Report.Row::precision).orElse(null),
        row.map(Report.Row::latencyMs).map(latency -> latency.mean()).orElse(null),
        plan.report().map(report -> report.rewrites().nodesBefore()).orElse(null));
  }
}
