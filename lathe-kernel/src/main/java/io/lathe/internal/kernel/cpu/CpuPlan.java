package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.device.Catalog;
import io.lathe.internal.kernel.device.SavedPlan;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.util.CallGate;
import io.lathe.internal.util.SharedCache;
import io.lathe.model.Signature;
import io.lathe.plan.OpenOptions;
import io.lathe.plan.Plan;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends each call to the session that has kernels for its shapes. */
final class CpuPlan implements Plan {
  /** Each holds its own packed copy of the weights. */
  private static final int MAX_OTHER_SESSIONS = 4;

  private final SavedPlan<CpuIndex> saved;
  private final Catalog catalog;
  private final Libraries libraries;
  private final OpenOptions options;
  private final Signature signature;
  private final Map<Map<String, Shape>, Runner> tuned = new HashMap<>();

  /** Plain ONNX Runtime, unless the model has an operator that only a template can run. */
  private final Optional<Runner> general;

  /** Without that, the sessions for other shapes. */
  private final SharedCache<Map<String, Shape>, Runner> others =
      new SharedCache<>(MAX_OTHER_SESSIONS, Runner::close);

  private final CallGate gate = new CallGate();

  CpuPlan(SavedPlan<CpuIndex> saved, Libraries libraries, OpenOptions options) {
    this.saved = saved;
    this.catalog = CpuFamilies.catalog(saved.templates(), saved.index().cpu().target());
    this.libraries = libraries;
    this.options = options;
    this.signature = saved.model().signature();
    this.general =
        CustomOperator.anyIn(saved.model().onnx())
            ? Optional.empty()
            : Optional.of(new Runner(saved.model(), otherSettings(), List.of()));
    try {
      saved.index().sessions().forEach(session -> tuned.put(session.shapes(), open(session)));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private SessionSettings otherSettings() {
    return SessionSettings.REWRITTEN.withoutSpinning().fitted(saved.index().cpu().cores(), options);
  }

  private Runner open(CpuIndex.Session session) {
    Specialized model = Specialized.of(saved.model().onnx(), session.shapes());
    Map<String, String> choices = new HashMap<>();
    for (Task task : model.tasks()) {
      String id = session.choices().get(task.key());
      if (id != null || !CpuFamilies.isStandard(task.operation())) {
        variant(task, id).ifPresent(variant -> choices.put(task.key(), variant.id()));
      }
    }
    if (!choices.entrySet().containsAll(session.choices().entrySet())) {
      options
          .progress()
          .notice(
              "some of the bundle's kernel choices do not exist with this Lathe, and untuned ones replace them");
    }
    return model
        .with(catalog, choices)
        .open(libraries, session.settings().fitted(saved.index().cpu().cores(), options));
  }

  /**
   * An operator of the user's own takes, failing its own choice, one that was verified if it can.
   */
  private Optional<Variant> variant(Task task, @Nullable String id) {
    Map<String, Variant> all = new LinkedHashMap<>();
    catalog.candidates(task.operation()).forEach(each -> all.putIfAbsent(each.id(), each));
    if (all.containsKey(id) || CpuFamilies.isStandard(task.operation())) {
      return Optional.ofNullable(all.get(id));
    }
    Stream<String> verified =
        saved.index().sessions().stream().flatMap(each -> each.choices().values().stream());
    return Optional.of(
        Stream.concat(verified, all.keySet().stream())
            .flatMap(each -> Stream.ofNullable(all.get(each)))
            .findFirst()
            .orElseThrow(() -> unmatched(task)));
  }

  static BadInputException unmatched(Task task) {
    return new BadInputException(
        "no setting of any CPU template meets its constraints for " + task.describe());
  }

  @Override
  public Signature signature() {
    return signature;
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return gate.call(
        () -> {
          signature.check(inputs);
          Map<String, Shape> shapes = Schedule.shapes(inputs);
          Optional<Runner> ready = Optional.ofNullable(tuned.get(shapes)).or(() -> general);
          return ready.isPresent() ? ready.get().serve(inputs) : runOther(shapes, inputs);
        });
  }

  private Tensors runOther(Map<String, Shape> shapes, Map<String, Tensor> inputs) {
    return others.use(
        shapes,
        () -> open(CpuIndex.Session.of(shapes, otherSettings(), Map.of())),
        runner -> runner.serve(inputs));
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          tuned.values().forEach(Runner::close);
          general.ifPresent(Runner::close);
          others.close();
        });
  }
}
