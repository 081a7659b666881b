package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.internal.kernel.template.Launch;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/** A schedule made ready to run as a CUDA graph, in any number of contexts at once. */
public final class Program implements Executable, AutoCloseable {
  /**
   * A kernel that touches an input, an output or the status, and so must follow when that moves.
   */
  private record EdgeNode(long node, Implementation implementation, Kernel kernel) {}

  /** Each slice of a call has its own graph, so that none is changed between launches. */
  private record Seat(Context context, int slice) {}

  private final Backend backend;
  private final Schedule schedule;
  private final Weights weights;
  private final LoadedSteps loaded;
  private final MemoryPlan memory;
  private final Prefetches prefetches;

  private final Map<Seat, Recording> recordings = new ConcurrentHashMap<>();

  /** Builds each step's recorded variant, or its preferred one if there is none to be had. */
  Program(Backend backend, Schedule schedule, Map<String, String> choices, Weights weights) {
    this.backend = backend;
    this.schedule = schedule;
    this.weights = weights;
    this.loaded =
        new LoadedSteps(backend, schedule, schedule, choices, weights, backend.newModules());
    this.memory = MemoryPlan.of(launches());
    this.prefetches = new Prefetches(launches(), weights::address);
  }

  @Override
  public Schedule schedule() {
    return schedule;
  }

  @Override
  public Safeguards safeguards() {
    return schedule.safeguards();
  }

  /** Returns the schedule's steps as they run, of which some may be merged. */
  public List<Step> steps() {
    return loaded.steps;
  }

  /** Returns the id of the variant that runs each of the {@link #steps}. */
  public List<String> variants() {
    return loaded.ordered.stream().map(Implementation::id).toList();
  }

  public List<Launch> launches() {
    return loaded.launches();
  }

  @Override
  public MemoryPlan memory() {
    return memory;
  }

  @Override
  public void launch(
      Context context, int slice, long stream, Map<Buffer, Long> edges, long status) {
    recordings
        .computeIfAbsent(new Seat(context, slice), _ -> new Recording(context))
        .launch(stream, edges, status);
  }

  @Override
  public void spoilIfFailed(Context context, long stream, Map<Buffer, Long> edges, long status) {
    loaded.spoilers.enqueue(
        stream, buffer -> edges.getOrDefault(buffer, status), false, Prefetches.NONE);
  }

  /** Returns the id of each task's variant, by the task's key. */
  public static Map<String, String> choices(List<Program> programs) {
    Map<String, String> choices = new HashMap<>();
    programs.forEach(program -> choices.putAll(program.loaded.choices()));
    return choices;
  }

  public static Map<String, byte[]> code(List<Program> programs) {
    Map<String, byte[]> code = new HashMap<>();
    programs.forEach(program -> code.putAll(program.loaded.code()));
    return code;
  }

  /** Waits for its queued launches, and frees all that it holds. No thread may be using it. */
  @Override
  public void close() {
    recordings.forEach(
        (seat, recording) -> {
          seat.context.awaitQueuedCalls();
          recording.dropGraph();
        });
    recordings.clear();
    loaded.close();
  }

  /** The graph over one context's memory. Only the thread that has the context touches it. */
  private final class Recording {
    private final Context context;
    private final List<EdgeNode> edgeNodes = new ArrayList<>();
    private @Nullable CudaGraph graph;
    private @Nullable Map<Buffer, Long> boundEdges;
    private long boundArena;
    private long boundStatus;

    Recording(Context context) {
      this.context = context;
    }

    void launch(long stream, Map<Buffer, Long> edges, long status) {
      ToLongFunction<Buffer> addresses =
          buffer -> buffer instanceof Buffer.Status ? status : address(buffer, edges);
      CudaGraph current = graph;
      if (current == null || context.arena() != boundArena) {
        dropGraph();
        current = capture(addresses);
        graph = current;
        boundArena = context.arena();
      } else if (!edges.equals(boundEdges) || status != boundStatus) {
        boolean all = boundEdges == null || status != boundStatus;
        // Should an update fail, the graph points at a mixture that no later call must take for
        // its own.
        boundEdges = null;
        for (EdgeNode edge : edgeNodes) {
          if (all || edge.kernel.operands().stream().anyMatch(View::isEdge)) {
            current.update(edge.node, edge.implementation.call(edge.kernel, addresses, prefetches));
          }
        }
      }
      boundEdges = edges;
      boundStatus = status;
      current.launch(stream);
    }

    private long address(Buffer buffer, Map<Buffer, Long> edges) {
      Long given = edges.get(buffer);
      if (given != null) {
        return given;
      }
      if (buffer instanceof Buffer.Counters) {
        return context.counters();
      }
      return Weights.holds(buffer)
          ? weights.address(buffer)
          : context.arena() + memory.offset(buffer);
    }

    private CudaGraph capture(ToLongFunction<Buffer> addresses) {
      CudaStream recorder = context.stream();
      return recorder.capture(() -> record(recorder, addresses));
    }

    private void record(CudaStream recorder, ToLongFunction<Buffer> addresses) {
      edgeNodes.clear();
      for (Implementation implementation : loaded.ordered) {
        for (Launch launch : implementation.launches()) {
          implementation.enqueue(
              launch, recorder.handle(), addresses, backend.launchesEarly(), prefetches);
          if (launch.operands().stream().anyMatch(view -> view.isEdge() || view.isStatus())) {
            edgeNodes.add(new EdgeNode(recorder.lastNode(), implementation, (Kernel) launch));
          }
        }
      }
    }

    void dropGraph() {
      if (graph != null) {
        graph.close();
        graph = null;
      }
      edgeNodes.clear();
    }
  }
}
