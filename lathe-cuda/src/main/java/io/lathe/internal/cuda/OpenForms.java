package io.lathe.internal.cuda;

import io.lathe.internal.cuda.exec.AnySizePlan;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.CudaPlan;
import io.lathe.internal.cuda.exec.GeneralForm;
import io.lathe.internal.cuda.exec.PackedForm;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.pack.PackedModel;
import io.lathe.internal.pack.Packer;
import io.lathe.internal.pack.TokenMask;
import io.lathe.internal.rewrite.Generalization;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.size.Size;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.function.LongUnaryOperator;

/** A model lowered with its sizes left open, and without its padding if it can be. */
record OpenForms(Form<OpenModel> general, Optional<Form<PackedModel>> packed) {
  record Form<M>(M model, Schedule schedule, Size work) {
    Form(M model, Schedule schedule) {
      this(model, schedule, GeneralForm.work(schedule));
    }
  }

  /**
   * Sizes that stand for the calls near them.
   *
   * @param tokens how many of the mask's positions are real; 0 for a model that is not packed
   */
  record SizeClass(Map<String, Shape> shapes, long tokens) {}

  /**
   * Lowers a model, which needs no GPU.
   *
   * @param samples the shapes of some calls, which decide what the graph leaves in doubt
   * @param refusal is told why there is no general form, unless the model has no open size
   */
  static Optional<OpenForms> of(
      Frontend frontend, Model model, List<Map<String, Shape>> samples, Consumer<String> refusal) {
    if (model.signature().inputs().stream().allMatch(port -> port.type().shape().isPresent())) {
      return Optional.empty();
    }
    Generalization found = frontend.generalize(model.onnx(), samples);
    found.refusal().ifPresent(refusal);
    return found
        .model()
        .flatMap(open -> lower(frontend, open, refusal).map(s -> new Form<>(open, s)))
        .map(general -> new OpenForms(general, packed(frontend, general.model)));
  }

  private static Optional<Form<PackedModel>> packed(Frontend frontend, OpenModel open) {
    return Packer.pack(open)
        .packed()
        .flatMap(
            packed -> lower(frontend, packed.model(), _ -> {}).map(s -> new Form<>(packed, s)));
  }

  private static Optional<Schedule> lower(
      Frontend frontend, OpenModel open, Consumer<String> refusal) {
    Optional<Support.Refusal> why = new Support(open).refusal();
    why.map(Support.Refusal::message).ifPresent(refusal);
    return why.isPresent() ? Optional.empty() : Optional.of(frontend.lower(open));
  }

  /** Returns these forms as far as a back end has kernels that take their sizes at run time. */
  Optional<OpenForms> on(Backend backend, SizeClass typical, Consumer<String> refusal) {
    Optional<String> missing =
        bindGeneral(typical)
            .map(
                binding ->
                    GeneralForm.uncovered(backend, general.schedule, binding)
                        .map(step -> "no kernel takes the open sizes of " + step.nodes()))
            .orElse(Optional.of("the samples do not meet its conditions"));
    missing.ifPresent(refusal);
    Optional<Form<PackedModel>> covered =
        packed.filter(
            form ->
                bindPacked(typical)
                    .filter(each -> GeneralForm.uncovered(backend, form.schedule, each).isEmpty())
                    .isPresent());
    return missing.isPresent() ? Optional.empty() : Optional.of(new OpenForms(general, covered));
  }

  Optional<Binding> bindGeneral(SizeClass sizes) {
    return general.model.bind(sizes.shapes).map(Binding::new);
  }

  private Optional<Binding> bindPacked(SizeClass sizes) {
    return packed
        .map(Form::model)
        .flatMap(model -> model.model().bind(PackedForm.shapes(model, sizes.shapes, sizes.tokens)))
        .map(Binding::new);
  }

  /** Returns the schedule that serves most calls, and so is the one to tune. */
  Schedule main() {
    return packed.map(Form::schedule).orElse(general.schedule);
  }

  /** Returns whether a class meets the guards of both the general and the main schedule. */
  boolean admits(SizeClass sizes) {
    return bindGeneral(sizes).isPresent() && bind(sizes).isPresent();
  }

  /** Returns the symbols of the {@link #main} schedule in a class, if that meets its guards. */
  Optional<Binding> bind(SizeClass sizes) {
    return packed.isPresent() ? bindPacked(sizes) : bindGeneral(sizes);
  }

  /** Returns the symbols of the {@link #main} schedule in each class that meets its guards. */
  List<Binding> bind(List<SizeClass> classes) {
    return classes.stream().flatMap(each -> bind(each).stream()).toList();
  }

  /** Returns how much a class that meets the guards has to do, as {@link GeneralForm} counts. */
  double work(SizeClass sizes) {
    return (double) bind(sizes).orElseThrow().value(packed.map(Form::work).orElse(general.work));
  }

  /** Returns the symbols of the general form in a class that meets its guards. */
  Map<String, Long> symbols(SizeClass sizes) {
    return general.model.bind(sizes.shapes).orElseThrow();
  }

  Optional<String> firstSymbol() {
    return general.schedule.inputs().values().stream()
        .flatMap(view -> view.dims().sizes().stream())
        .flatMap(size -> size.asSymbol().stream())
        .findFirst();
  }

  /** Returns the class with these symbols, in which a share of the tokens is real. */
  SizeClass sizeClass(Map<String, Long> symbols, double share) {
    Map<String, Shape> shapes = new TreeMap<>();
    new Binding(symbols)
        .edges(general.schedule.inputs())
        .forEach((name, view) -> shapes.put(name, view.shape()));
    return new SizeClass(shapes, (long) Math.ceil(share * (double) positions(shapes)));
  }

  /** Returns the share of a class's tokens that is real, or 0 for a model that is not packed. */
  double share(SizeClass sizes) {
    return (double) sizes.tokens / (double) Math.max(positions(sizes.shapes), 1);
  }

  /** Returns the size of the mask, or 0 for a model that is not packed. */
  long positions(Map<String, Shape> shapes) {
    return packed.map(form -> shapes.get(form.model.mask().input())).map(Shape::size).orElse(0L);
  }

  /**
   * Loads the forms beside a plan's programs. Beside a packed form, the general one serves only odd
   * masks, and has one class.
   */
  AnySizePlan load(CudaPlan plan, OpenPlan saved) {
    List<SizeClass> classes = saved.sizeClasses();
    AnySizePlan loaded = load(plan, classes, saved.choices(), saved.sparseShapes());
    loaded.prepare(classes.stream().map(this::blankCall));
    return loaded;
  }

  /** Returns inputs of zeros, with a mask in which the class's tokens are real. */
  private Map<String, Tensor> blankCall(SizeClass sizes) {
    Map<String, Tensor> call = new HashMap<>();
    general
        .schedule
        .inputs()
        .forEach(
            (name, view) ->
                call.put(
                    name,
                    Tensor.zeros(
                        view.type().dataType(), Objects.requireNonNull(sizes.shapes.get(name)))));
    packed
        .map(form -> form.model.mask())
        .ifPresent(
            rule ->
                call.computeIfPresent(rule.input(), (_, zeros) -> mask(rule, zeros, sizes.tokens)));
    return call;
  }

  private static Tensor mask(TokenMask rule, Tensor like, long tokens) {
    Shape shape = like.shape();
    long real = Math.max(tokens / shape.dim(0), 1);
    LongUnaryOperator marks = i -> (i % shape.dim(1) < real) == rule.zeroIsPadding() ? 1 : 0;
    return like.dataType().isFloat()
        ? Fill.reals(like.dataType(), shape, i -> (double) marks.applyAsLong(i))
        : Fill.integers(like.dataType(), shape, marks);
  }

  private AnySizePlan load(
      CudaPlan plan,
      List<SizeClass> classes,
      Map<String, String> choices,
      Set<Map<String, Shape>> sparse) {
    List<Binding> unpacked =
        packed.isEmpty()
            ? bind(classes)
            : List.of(bindGeneral(classes.get(classes.size() / 2)).orElseThrow());
    List<GeneralForm> built = new ArrayList<>();
    try {
      built.add(new GeneralForm(plan.engine(), general.schedule, unpacked, choices));
      packed.ifPresent(
          form -> built.add(new GeneralForm(plan.engine(), form.schedule, bind(classes), choices)));
      return new AnySizePlan(
          plan,
          general.model,
          built.getFirst(),
          packed.map(form -> new PackedForm(plan.engine(), form.model, built.getLast())),
          sparse);
    } catch (RuntimeException | Error e) {
      built.forEach(GeneralForm::close);
      throw e;
    }
  }
}
