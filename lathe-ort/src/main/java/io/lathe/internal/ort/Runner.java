package io.lathe.internal.ort;

import io.lathe.internal.graph.InputAdapter;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs one model, making each session when a call first needs it. Calls may overlap. */
final class Runner implements AutoCloseable {
  private final Model model;
  private final Setup settings;
  private final Lock opening = new ReentrantLock();
  private volatile @Nullable Session plain;
  private volatile @Nullable Adapted adapted;

  private record Adapted(InputAdapter adapter, Session session) {}

  Runner(Model model, Setup settings) {
    this.model = model;
    this.settings = settings;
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

  Map<String, Tensor> run(Map<String, Tensor> inputs) {
    if (InputAdapter.isNeeded(model.onnx().graph(), inputs)) {
      Adapted route = once(() -> adapted, this::openAdapted);
      return route.session().run(route.adapter().adapt(inputs));
    }
    return session().run(inputs);
  }

  private Session openPlain() {
    Session opened = Session.open(model, settings);
    plain = opened;
    return opened;
  }

  private Adapted openAdapted() {
    InputAdapter adapter = new InputAdapter(model.onnx());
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
  }
}
