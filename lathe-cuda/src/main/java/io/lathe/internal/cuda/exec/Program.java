package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.kernel.Kernel;
import io.lathe.internal.cuda.kernel.Launch;
import io.lathe.internal.cuda.library.LibraryCall;
import io.lathe.internal.cuda.lower.Buffer;
import io.lathe.internal.cuda.lower.Operation;
import io.lathe.internal.cuda.lower.Schedule;
import io.lathe.internal.cuda.lower.View;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A schedule made ready to run as one CUDA graph. Its owner lets one thread in at a time. */
public final class Program implements AutoCloseable {
  /** A kernel that touches an input or output, and so must follow when that moves. */
  private record EdgeNode(long node, Implementation implementation, Kernel kernel) {}

  private final Backend backend;
  private final Schedule schedule;
  private final Weights weights;
  private final Modules modules;
  private final List<Implementation> ordered;
  private final MemoryPlan memory;
  private final Weights.Lease lease;

  private @Nullable CudaGraph graph;
  private final List<EdgeNode> edgeNodes = new ArrayList<>();
  private @Nullable Map<Buffer, Long> boundEdges;
  private long boundArena;

  /** Builds each step's recorded variant, or its preferred one if there is none to be had. */
  Program(Backend backend, Schedule schedule, Map<String, String> choices, Weights weights) {
    this.backend = backend;
    this.schedule = schedule;
    this.weights = weights;
    this.modules = backend.newModules();
    List<Implementation> built = Collections.synchronizedList(new ArrayList<>());
    try {
      this.ordered =
          Workers.map(
              schedule.steps(),
              step -> {
                Implementation implementation = implement(step.operation(), choices);
                built.add(implementation);
                return implementation;
              });
      List<Launch> launches = launches();
      this.memory = MemoryPlan.of(launches);
      this.lease = weights.lease(launches);
    } catch (RuntimeException e) {
      built.forEach(Implementation::close);
      modules.close();
      throw e;
    }
  }

  private Implementation implement(Operation operation, Map<String, String> choices) {
    Catalog catalog = backend.catalog();
    return Optional.ofNullable(choices.get(Catalog.key(operation)))
        .flatMap(id -> catalog.find(operation, id))
        .map(variant -> Implementation.of(variant, modules))
        .orElseGet(() -> Implementation.preferred(operation, catalog, modules));
  }

  public Schedule schedule() {
    return schedule;
  }

  /** Returns the id of the variant that runs each step. */
  public List<String> variants() {
    return ordered.stream().map(Implementation::id).toList();
  }

  /** Returns all that was compiled for this program, as {@link MachineCode} takes it back. */
  public SortedMap<String, byte[]> code() {
    SortedMap<String, byte[]> all = new TreeMap<>();
    MachineCode cache = backend.code();
    for (Launch launch : launches()) {
      Map<String, byte[]> own =
          launch instanceof Kernel kernel
              ? Map.of(kernel.source(), cache.get(kernel.source()))
              : ((LibraryCall) launch).code();
      own.forEach((recipe, bytes) -> all.put(cache.key(recipe), bytes));
    }
    return all;
  }

  public List<Launch> launches() {
    return ordered.stream().flatMap(step -> step.launches().stream()).toList();
  }

  MemoryPlan memory() {
    return memory;
  }

  /**
   * Queues one call. An input or output that {@code edges} does not name is in the arena.
   *
   * @param recorder an idle stream, on which the graph is captured when the arena has moved
   */
  void launch(long stream, long arena, Map<Buffer, Long> edges, CudaStream recorder) {
    ToLongFunction<Buffer> addresses =
        buffer -> {
          Long given = edges.get(buffer);
          if (given != null) {
            return given;
          }
          return Weights.holds(buffer) ? weights.address(buffer) : arena + memory.offset(buffer);
        };
    CudaGraph current = graph;
    if (current == null || arena != boundArena) {
      dropGraph();
      current = recorder.capture(() -> record(recorder, addresses));
      graph = current;
      boundArena = arena;
    } else if (!edges.equals(boundEdges)) {
      // Should an update fail, the graph points at a mixture that no later call must take for its
      // own.
      boundEdges = null;
      for (EdgeNode edge : edgeNodes) {
        current.update(edge.node, edge.implementation.call(edge.kernel, addresses));
      }
    }
    boundEdges = edges;
    current.launch(stream);
  }

  private void record(CudaStream recorder, ToLongFunction<Buffer> addresses) {
    for (Implementation implementation : ordered) {
      for (Launch launch : implementation.launches()) {
        implementation.enqueue(launch, recorder.handle(), addresses, backend.launchesEarly());
        if (launch.operands().stream().anyMatch(View::isEdge)) {
          edgeNodes.add(new EdgeNode(recorder.lastNode(), implementation, (Kernel) launch));
        }
      }
    }
  }

  private void dropGraph() {
    if (graph != null) {
      graph.close();
      graph = null;
    }
    edgeNodes.clear();
  }

  /** Frees all that it holds. The caller has waited for its last launch. */
  @Override
  public void close() {
    dropGraph();
    ordered.forEach(Implementation::close);
    modules.close();
    lease.close();
  }
}
