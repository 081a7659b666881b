package io.lathe.internal.ort;

import io.lathe.error.BadInputException;
import io.lathe.internal.graph.InputAdapter;
import io.lathe.internal.graph.Symbols;
import io.lathe.internal.util.Quantiles;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BiFunction;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs one model, making each session when a call first needs it. Calls may overlap. */
public final class Runner implements AutoCloseable {
  /** The domain of the operators that a caller gives in native code. */
  public static final String KERNELS = "io.lathe.kernels";

  private static final int MIN_TIMED_CALLS = 3;
  private static final int MAX_TIMED_CALLS = 500;

  private final Model model;
  private final Setup settings;
  private final Symbols symbols;
  private final Lock opening = new ReentrantLock();
  private volatile @Nullable Session plain;
  private volatile @Nullable Adapted adapted;

  private record Adapted(InputAdapter adapter, Session session) {}

  Runner(Model model, Setup settings) {
    this.model = model;
    this.settings = settings;
    this.symbols = new Symbols(model.onnx().graph());
  }

  /**
   * Prepares a model that may use operators of the domain {@link #KERNELS}.
   *
   * @param operators each an {@code OrtCustomOp}
   */
  public Runner(Model model, SessionSettings settings, List<MemorySegment> operators) {
    this(model, operators.isEmpty() ? settings : new OrtOperators(settings, operators));
  }

  public static Runner loaded(
      Model model, SessionSettings settings, List<MemorySegment> operators) {
    Runner runner = new Runner(model, settings, operators);
    try {
      runner.session();
      return runner;
    } catch (RuntimeException e) {
      runner.close();
      throw e;
    }
  }

  /** Loads the model now, so that a refusal comes before the first call. */
  static Runner loaded(Model model, Setup settings) {
    Runner runner = new Runner(model, settings);
    runner.plain = Session.open(model, settings);
    return runner;
  }

  /** Returns the session for calls that override no initializer. */
  Session session() {
    return once(() -> plain, this::openPlain);
  }

  /**
   * Calls the model for about so long, and returns the lower quartile of the calls' microseconds.
   * Neither passing the inputs nor copying the outputs counts.
   */
  public double micros(Map<String, Tensor> inputs, Duration time) {
    long deadline = System.nanoTime() + time.toNanos();
    long[] nanos =
        session()
            .time(
                inputs,
                calls ->
                    calls < MIN_TIMED_CALLS
                        || (calls < MAX_TIMED_CALLS && System.nanoTime() - deadline < 0));
    return Quantiles.fromTop(Arrays.stream(nanos).asDoubleStream(), 0.75) / 1e3;
  }

  /** Returns outputs that need no closing, as the garbage collector frees them. */
  public Map<String, Tensor> run(Map<String, Tensor> inputs) {
    return route(inputs, Session::run);
  }

  /** Returns outputs as a plan does: large ones are not copied, and closing frees them. */
  public Tensors serve(Map<String, Tensor> inputs) {
    return route(inputs, Session::serve);
  }

  /** Calls the model and drops its outputs. */
  void call(Map<String, Tensor> inputs) {
    var _ = route(inputs, (session, feeds) -> session.time(feeds, calls -> calls == 0));
  }

  private <T> T route(
      Map<String, Tensor> inputs, BiFunction<Session, Map<String, Tensor>, T> call) {
    try {
      if (needsAdapting(inputs)) {
        Adapted route = once(() -> adapted, this::openAdapted);
        return call.apply(route.session(), route.adapter().adapt(inputs));
      }
      return call.apply(session(), inputs);
    } catch (BadInputException e) {
      throw IndexErrors.explain(model.onnx(), inputs, e);
    }
  }

  /** ONNX Runtime's optimizations take a default for a constant, and one symbol for one size. */
  private boolean needsAdapting(Map<String, Tensor> inputs) {
    return InputAdapter.isNeeded(model.onnx().graph(), inputs)
        || (symbols.differIn(inputs) && settings.optimizes());
  }

  /** Returns what {@code reader} makes of the model's first output, which is not copied. */
  public <T> T inspect(Map<String, Tensor> inputs, Function<Tensor, T> reader) {
    return session().inspect(inputs, reader);
  }

  private Session openPlain() {
    Session opened = Session.open(model, settings);
    plain = opened;
    return opened;
  }

  private Adapted openAdapted() {
    InputAdapter adapter =
        new InputAdapter(model.onnx().withGraph(Symbols.erased(model.onnx().graph())));
    Adapted opened =
        new Adapted(adapter, Session.open(Model.of(adapter.model()), settings.forAnotherGraph()));
    adapted = opened;
    return opened;
  }

  private <T> T once(Supplier<@Nullable T> current, Supplier<T> open) {
    T value = current.get();
    if (value != null) {
      return value;
    }
    opening.lock();
    try {
      value = current.get();
      return value != null ? value : open.get();
    } finally {
      opening.unlock();
    }
  }

  /** Frees the sessions. No call may be in progress, or follow. */
  @Override
  public void close() {
    Optional.ofNullable(plain).ifPresent(Session::close);
    Optional.ofNullable(adapted).map(Adapted::session).ifPresent(Session::close);
    if (settings instanceof OrtOperators operators) {
      operators.close();
    }
  }
}
