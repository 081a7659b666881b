package io.lathe.internal.numerics;

import static java.util.Collections.unmodifiableMap;
import static java.util.Objects.requireNonNull;

import io.lathe.error.BadInputException;
import io.lathe.internal.npy.Coercion;
import io.lathe.internal.numerics.layers.Layer;
import io.lathe.internal.numerics.layers.LayerComparison;
import io.lathe.internal.numerics.layers.LayeredPlan;
import io.lathe.internal.numerics.layers.Layering;
import io.lathe.internal.numerics.layers.Masks;
import io.lathe.internal.numerics.layers.MemoryFootprint;
import io.lathe.internal.ort.Reference;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.select.ProgressLog;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.CaseSpec;
import io.lathe.model.Model;
import io.lathe.model.Signature;
import io.lathe.numerics.Deviation;
import io.lathe.numerics.Evaluator;
import io.lathe.numerics.Mode;
import io.lathe.numerics.NumericsReport;
import io.lathe.numerics.NumericsReport.Approximation;
import io.lathe.numerics.NumericsReport.Cell;
import io.lathe.numerics.NumericsReport.Column;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Npz;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;

/** Takes the modes one at a time, so that only the reference and one other are ever loaded. */
public final class ModeComparison {
  private final NumericsRequest request;
  private final ProgressLog progress;
  private final Map<String, Tensor> sample;
  private final Scoring scoring;
  private final Modes modes;

  private ModeComparison(Model model, NumericsRequest request, ProgressLog progress) {
    this.request = request;
    this.progress = progress;
    Layering.checkInputs(model.onnx().graph());
    this.sample = sample(model);
    try (Plan original = Reference.open(model)) {
      Dataset data =
          Objects.requireNonNullElseGet(
              request.data(), () -> Dataset.of(model.signature(), sample));
      this.scoring = new Scoring(original, data, request.output(), progress);
    }
    this.modes = new Modes(model, request, sample, progress);
    NumericsRequest.Activations wanted = request.activations();
    if (wanted != null && measured().stream().noneMatch(matching(wanted))) {
      throw new BadInputException(
          "no layer's name or operator matches '%s'; the operators are %s"
              .formatted(wanted.layers(), measured().stream().map(Layer::op).distinct().toList()));
    }
  }

  /** Compares the modes. The report has, as its notes, what {@code progress} is told to notice. */
  public static NumericsReport run(Model model, NumericsRequest request, Progress progress) {
    return new ModeComparison(model, request, new ProgressLog(progress)).report(model);
  }

  private Map<String, Tensor> sample(Model model) {
    CaseSpec call = request.call();
    Dataset data = request.data();
    if (call == null && data != null) {
      return data.batches().getFirst().inputs();
    }
    CaseSpec spec = call != null ? call : new CaseSpec("default", 1, Map.of(), Map.of());
    Case resolved = Case.resolve(spec, model, progress::notice);
    if (resolved.generated()) {
      progress.notice("errors on made-up inputs can be far from those on real ones: give --input");
    }
    return resolved.sample();
  }

  private NumericsReport report(Model model) {
    List<Column> columns = new ArrayList<>();
    List<Approximation> approximations = List.of();
    Mode first = request.reference();
    try (LayeredPlan reference = modes.layered(first)) {
      Map<String, Tensor> expected;
      try (Plan whole = modes.whole(first).orElse(null)) {
        expected = outputs(whole != null ? whole : reference);
      }
      for (Mode mode : modes.all()) {
        try (LayeredPlan other = mode == first ? null : modes.layered(mode)) {
          columns.add(column(mode, other != null ? other : reference, reference, expected));
        }
      }
      if (modes.all().contains(Mode.BFP_APPROX)) {
        try (LayeredPlan exact = modes.layered(Mode.BASELINE)) {
          approximations = LayerComparison.approximations(reference, exact, sample);
        }
      }
    }
    Map<String, String> inputs = new LinkedHashMap<>();
    sample.forEach((name, tensor) -> inputs.put(name, tensor.toString()));
    return new NumericsReport(
        model
            .source()
            .map(file -> String.valueOf(file.getFileName()))
            .orElse(model.onnx().graph().name()),
        first,
        unmodifiableMap(inputs),
        scoring.samples(),
        layers(model),
        List.copyOf(columns),
        approximations,
        progress.notes());
  }

  private List<Layer> measured() {
    return modes.layering().layers().stream().filter(Layer::measured).toList();
  }

  private List<NumericsReport.Layer> layers(Model model) {
    Map<String, List<String>> origins = modes.layering().origins(model.onnx());
    return measured().stream()
        .map(
            layer ->
                new NumericsReport.Layer(
                    layer.name(),
                    layer.op(),
                    layer.outputs().getFirst(),
                    origins.getOrDefault(layer.name(), List.of())))
        .toList();
  }

  private Column column(
      Mode mode, LayeredPlan layered, LayeredPlan reference, Map<String, Tensor> expected) {
    int count = modes.layering().layers().size();
    LayerComparison.Findings found =
        LayerComparison.compare(
            reference, layered, sample, done -> progress.step("Comparing " + mode, done, count));
    MemoryFootprint footprint = MemoryFootprint.of(layered, found.types());
    LayerTimes timing = LayerTimes.of(layered, sample);
    collect(mode, layered);

    try (Plan whole = modes.whole(mode).orElse(null)) {
      Plan plan = whole != null ? whole : layered;
      Map<String, Deviation> outputs = errors(expected, outputs(plan));
      double millis = (whole != null ? timing.whole(whole, sample) : timing).call();
      Map<String, Cell> cells = new LinkedHashMap<>();
      found
          .errors()
          .forEach(
              (layer, errors) ->
                  cells.put(
                      layer,
                      new Cell(
                          errors.own(),
                          errors.cumulative(),
                          errors.incoming(),
                          errors.overflows(),
                          requireNonNull(timing.layers().get(layer)),
                          requireNonNull(footprint.liveBytes().get(layer)))));
      return new Column(
          mode,
          unmodifiableMap(outputs),
          unmodifiableMap(cells),
          millis,
          footprint.weightBytes(),
          footprint.peakBytes(),
          unmodifiableMap(accuracy(mode, plan)));
    }
  }

  private Map<String, Double> accuracy(Mode mode, Plan plan) {
    Map<String, Double> figures =
        mode == Mode.VANILLA ? scoring.ofOriginal() : scoring.of(plan, "Scoring " + mode);
    Evaluator evaluator = request.evaluator();
    if (evaluator != null) {
      progress.step("Evaluating " + mode, 0, 1);
      Map<String, Double> given = evaluator.evaluate(new Borrowed(plan));
      given.forEach(
          (name, value) ->
              figures.put(figures.containsKey(name) ? "evaluator_" + name : name, value));
    }
    return figures;
  }

  private void collect(Mode mode, LayeredPlan plan) {
    NumericsRequest.Activations wanted = request.activations();
    if (wanted != null) {
      progress.step("Collecting " + mode, 0, 1);
      Map<String, Tensor> kept = new LinkedHashMap<>();
      Predicate<Layer> matches = matching(wanted);
      plan.run(sample, (layer, results, _) -> kept.putAll(matches.test(layer) ? results : Map.of()))
          .close();
      Npz.write(wanted.folder().resolve(mode + ".npz"), Coercion.toNumpy(kept, _ -> {}));
    }
  }

  private static Predicate<Layer> matching(NumericsRequest.Activations wanted) {
    Predicate<String> found = wanted.layers().asPredicate();
    return layer -> found.test(layer.name()) || found.test(layer.op());
  }

  private Map<String, Tensor> outputs(Plan plan) {
    return Probe.of(plan, sample).outputs();
  }

  private static Map<String, Deviation> errors(Map<String, Tensor> want, Map<String, Tensor> have) {
    Map<String, Deviation> errors = new LinkedHashMap<>();
    want.forEach(
        (name, tensor) -> {
          if (Accuracy.canScore(tensor)) {
            // An element of a sequence may be gone, and is then as wrong as one of another shape.
            Tensor none = Tensor.zeros(tensor.dataType(), Shape.of(0));
            errors.put(name, Masks.compare(tensor, have.getOrDefault(name, none)));
          }
        });
    return errors;
  }

  /** An evaluator may close the plan that it is given, which may be the reference for the rest. */
  private record Borrowed(Plan plan) implements Plan {
    @Override
    public Signature signature() {
      return plan.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      return plan.run(inputs);
    }

    @Override
    public void close() {}
  }
}
