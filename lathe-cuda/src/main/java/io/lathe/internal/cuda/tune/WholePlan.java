package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.MemoryPlan;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.cuda.exec.Workers;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;

/**
 * Puts tuned choices to the test in the plan itself. A trial times a step alone, with its operands
 * in the cache; in a plan it meets cold weights, and neighbours with which it may overlap.
 */
final class WholePlan implements AutoCloseable {
  /** A challenger must win nearly all of these, which noise alone seldom does. */
  private static final int ROUNDS = 12;

  private static final int WINS_NEEDED = 11;

  private final Backend backend;
  private final Schedule schedule;
  private final Instruments instruments;
  private final Modules modules;
  private final Weights weights;
  private final List<String> keys;
  private final List<Implementation> built = Collections.synchronizedList(new ArrayList<>());
  private Arrangement current;

  /** Captures the plan with the given variant for each task's key. */
  WholePlan(
      Backend backend, Instruments instruments, Schedule schedule, Map<String, String> choices) {
    this.backend = backend;
    this.schedule = schedule;
    this.instruments = instruments;
    this.modules = backend.newModules();
    this.weights = new Weights(backend.gpu());
    this.keys = schedule.steps().stream().map(step -> Task.key(step.operation())).toList();
    try {
      this.current = new Arrangement(implement(choices, List.of()));
    } catch (RuntimeException e) {
      release();
      throw e;
    }
  }

  /** Makes some tasks use other variants if the plan is then clearly faster, and says if it is. */
  boolean adopts(Map<String, String> changes) {
    if (keys.stream().noneMatch(changes::containsKey)) {
      return false;
    }
    Arrangement loser = new Arrangement(implement(changes, current.steps));
    try {
      List<Runnable> turns = new ArrayList<>();
      for (int round = 0; round < ROUNDS; round++) {
        // The order alternates, so that neither gains from always following the other.
        turns.add(round % 2 == 0 ? current::launch : loser::launch);
        turns.add(round % 2 == 0 ? loser::launch : current::launch);
      }
      double[] micros = instruments.time(turns);
      long wins =
          IntStream.range(0, ROUNDS)
              .filter(round -> micros[2 * round + 1 - round % 2] < micros[2 * round + round % 2])
              .count();
      if (wins >= WINS_NEEDED) {
        Arrangement winner = loser;
        loser = current;
        current = winner;
      }
      return wins >= WINS_NEEDED;
    } finally {
      loser.close();
    }
  }

  private List<Implementation> implement(Map<String, String> choices, List<Implementation> others) {
    return Workers.map(
        IntStream.range(0, keys.size()).boxed().toList(),
        step -> {
          String id = choices.get(keys.get(step));
          if (id == null && !others.isEmpty()) {
            return others.get(step);
          }
          Operation operation = schedule.steps().get(step).operation();
          Implementation made = Implementation.chosen(operation, id, backend.catalog(), modules);
          built.add(made);
          return made;
        });
  }

  @Override
  public void close() {
    current.close();
    release();
  }

  private void release() {
    built.forEach(Implementation::close);
    modules.close();
  }

  /** One implementation for each step, captured over an arena of its own. */
  private final class Arrangement implements AutoCloseable {
    final List<Implementation> steps;
    private final Weights.Lease lease;
    private final DeviceMemory arena = new DeviceMemory(backend.gpu());
    private final CudaGraph graph;

    Arrangement(List<Implementation> steps) {
      this.steps = steps;
      List<Launch> launches = steps.stream().flatMap(step -> step.launches().stream()).toList();
      this.lease = weights.lease(launches);
      try {
        MemoryPlan memory = MemoryPlan.of(launches);
        // The plan may reuse an input's place in the arena, so inputs get places of their own.
        Map<Buffer, Long> offsets = new HashMap<>(memory.offsets());
        long end = memory.bytes();
        for (View input : schedule.inputs().values()) {
          offsets.put(input.buffer(), end);
          end += MemoryPlan.aligned(input.buffer().bytes());
        }
        arena.reserve(end);
        MemoryPlan layout = new MemoryPlan(offsets, end);
        ToLongFunction<Buffer> addresses =
            b -> Weights.holds(b) ? weights.address(b) : arena.address() + layout.offset(b);
        for (View input : schedule.inputs().values()) {
          instruments.fillInput(input.buffer(), addresses.applyAsLong(input.buffer()), 1);
        }
        CudaStream stream = instruments.stream;
        boolean early = backend.launchesEarly();
        this.graph =
            stream.capture(() -> steps.forEach(s -> s.enqueue(stream.handle(), addresses, early)));
        launch();
      } catch (RuntimeException e) {
        arena.close();
        lease.close();
        throw e;
      }
    }

    void launch() {
      graph.launch(instruments.stream.handle());
    }

    @Override
    public void close() {
      graph.close();
      arena.close();
      lease.close();
    }
  }
}
