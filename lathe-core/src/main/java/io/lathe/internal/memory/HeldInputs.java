package io.lathe.internal.memory;

import io.lathe.internal.util.Failures;
import io.lathe.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.function.Function;

/** Keeps the memory of a call's inputs allocated while native code knows their addresses. */
public final class HeldInputs {
  private static final Thread STRANGER = Thread.ofVirtual().unstarted(() -> {});
  private static final Class<?> AUTOMATIC = Arena.ofAuto().scope().getClass();

  /** No method tells an automatic arena from a shared one, but the classes of their scopes do. */
  private static final boolean AUTOMATIC_IS_DISTINCT = automaticIsDistinct();

  private HeldInputs() {}

  /**
   * Makes a call, during which closing the arena of an input throws {@link IllegalStateException}.
   *
   * @param call is given the inputs to use, of which some may be copies
   * @throws IllegalStateException if an input is closed already
   */
  public static <T> T during(Map<String, Tensor> inputs, Function<Map<String, Tensor>, T> call) {
    Map<String, Tensor> usable = new HashMap<>(inputs);
    Map<MemorySegment.Scope, MemorySegment> closable = new HashMap<>();
    inputs.forEach(
        (name, tensor) -> {
          MemorySegment data = readable(name, tensor);
          if (mayBeClosed(data) && !closable.containsKey(data.scope())) {
            if (closable.size() < NativeMemory.MAX_HELD) {
              closable.put(data.scope(), data);
            } else {
              usable.put(name, tensor.copy());
            }
          }
        });
    try {
      if (closable.isEmpty()) {
        return call.apply(usable);
      }
      FutureTask<T> task = new FutureTask<>(() -> call.apply(usable));
      NativeMemory.hold(List.copyOf(closable.values()), task);
      if (task.state() == Future.State.FAILED) {
        throw Failures.unchecked(task.exceptionNow());
      }
      return task.resultNow();
    } finally {
      Reference.reachabilityFence(usable);
    }
  }

  /** Returns the inputs, with copies of those that only this thread may read. */
  public static Map<String, Tensor> forAnyThread(Map<String, Tensor> inputs) {
    Map<String, Tensor> shared = new HashMap<>(inputs);
    shared.replaceAll(
        (name, tensor) -> readable(name, tensor).isAccessibleBy(STRANGER) ? tensor : tensor.copy());
    return shared;
  }

  private static MemorySegment readable(String name, Tensor input) {
    MemorySegment data = input.data();
    if (!data.scope().isAlive()) {
      throw new IllegalStateException("the memory of input '" + name + "' has been freed");
    }
    if (!data.isAccessibleBy(Thread.currentThread())) {
      throw new WrongThreadException(
          "the memory of input '" + name + "' is confined to another thread: use a shared arena");
    }
    return data;
  }

  /** A confined arena can be closed only by the thread that is busy with the call. */
  private static boolean mayBeClosed(MemorySegment data) {
    MemorySegment.Scope scope = data.scope();
    return data.isAccessibleBy(STRANGER)
        && !scope.equals(MemorySegment.NULL.scope())
        && !(AUTOMATIC_IS_DISTINCT && scope.getClass() == AUTOMATIC);
  }

  @SuppressWarnings("MustBeClosedChecker") // It holds nothing, and closing would stop all threads.
  private static boolean automaticIsDistinct() {
    return Arena.ofShared().scope().getClass() != AUTOMATIC;
  }
}
