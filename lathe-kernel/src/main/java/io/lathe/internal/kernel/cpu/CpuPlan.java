package io.lathe.internal.kernel.cpu;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.internal.ops.CustomOperator;
import io.lathe.internal.ort.Runner;
import io.lathe.internal.ort.SessionSettings;
import io.lathe.internal.util.CallGate;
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
import java.util.SequencedMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Sends each call to the session that has kernels for its shapes. */
final class CpuPlan implements Plan {
  /** Each holds its own packed copy of the weights. */
  private static final int MAX_OTHER_SESSIONS = 4;

  private final SavedCpuPlan saved;
  private final CpuCatalog catalog;
  private final Libraries libraries;
  private final OpenOptions options;
  private final Signature signature;
  private final Map<Map<String, Shape>, Runner> tuned = new HashMap<>();

  /** Plain ONNX Runtime, unless the model has an operator that only a template can run. */
  private final Optional<Runner> general;

  /** Without that, the sessions for other shapes, the most recently used last. */
  private final SequencedMap<Map<String, Shape>, Shared> others = new LinkedHashMap<>();

  private final CallGate gate = new CallGate();

  /** A session that is made by its first call, and closed by whoever lets go of it last. */
  private final class Shared {
    private final AtomicInteger holders = new AtomicInteger(1);
    private @Nullable Runner runner;

    synchronized Runner runner(Map<String, Shape> shapes) {
      if (runner == null) {
        runner = open(SavedCpuPlan.Session.of(shapes, otherSettings(), Map.of()));
      }
      return runner;
    }

    void release() {
      if (holders.decrementAndGet() == 0) {
        close();
      }
    }

    private synchronized void close() {
      Optional.ofNullable(runner).ifPresent(Runner::close);
    }
  }

  CpuPlan(SavedCpuPlan saved, Libraries libraries, OpenOptions options) {
    this.saved = saved;
    this.catalog = new CpuCatalog(saved.templates(), saved.cpu().target());
    this.libraries = libraries;
    this.options = options;
    this.signature = saved.model().signature();
    this.general =
        CustomOperator.anyIn(saved.model().onnx())
            ? Optional.empty()
            : Optional.of(new Runner(saved.model(), otherSettings(), List.of()));
    try {
      saved.sessions().forEach(session -> tuned.put(session.shapes(), open(session)));
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  private SessionSettings otherSettings() {
    return SessionSettings.REWRITTEN.withoutSpinning().fitted(saved.cpu().cores(), options);
  }

  private Runner open(SavedCpuPlan.Session session) {
    Specialized model = Specialized.of(saved.model().onnx(), session.shapes());
    Map<String, String> choices = new HashMap<>();
    for (Task task : Specialized.tasks(List.of(model))) {
      String id = session.choices().get(task.key());
      if (id != null || !CpuCatalog.isStandard(task.operation())) {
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
        .open(libraries, session.settings().fitted(saved.cpu().cores(), options));
  }

  /**
   * An operator of the user's own takes, failing its own choice, one that was verified if it can.
   */
  private Optional<Variant> variant(Task task, @Nullable String id) {
    SequencedMap<String, Variant> all = catalog.variants(task.operation());
    if (all.containsKey(id) || CpuCatalog.isStandard(task.operation())) {
      return Optional.ofNullable(all.get(id));
    }
    Stream<String> verified =
        saved.sessions().stream().flatMap(each -> each.choices().values().stream());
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
    Shared shared;
    synchronized (others) {
      shared = others.containsKey(shapes) ? others.get(shapes) : new Shared();
      shared.holders.incrementAndGet();
      others.putLast(shapes, shared);
      if (others.size() > MAX_OTHER_SESSIONS) {
        others.pollFirstEntry().getValue().release();
      }
    }
    try {
      return shared.runner(shapes).serve(inputs);
    } finally {
      shared.release();
    }
  }

  @Override
  public void close() {
    gate.close(
        () -> {
          tuned.values().forEach(Runner::close);
          general.ifPresent(Runner::close);
          others.values().forEach(Shared::release);
        });
  }
}
