package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.device.OpenMemoryPlan;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.OpenKernel;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.Stream;

/**
 * A schedule with open sizes, made ready in the variants of one size class. It runs at any sizes
 * that its kernels admit, and a new size costs it neither compiling nor memory of its own.
 */
final class OpenProgram implements AutoCloseable {
  private final Engine engine;
  private final LoadedSteps loaded;
  private final Schedule open;
  private final SizeTable table = new SizeTable();
  private final OpenMemoryPlan memory;

  /** Those of the arena in the order of the memory plan, and then the others. */
  private final List<Buffer> buffers;

  /** The positions in the table of the bytes of the arena's buffers. */
  private final int[] bytes;

  /** The address of each of the buffers that is a weight. */
  private final long[] weightAddresses;

  private final List<OpenLaunch> launches;
  private final List<OpenLaunch> spoilers;
  private final List<Predicate<ToLongFunction<String>>> conditions;
  private final Map<Context, Replays> replays = new ConcurrentHashMap<>();

  /** Takes over closing the steps. */
  OpenProgram(LoadedSteps loaded, Schedule open, Binding typical, Engine engine) {
    this.engine = engine;
    Weights weights = engine.weights();
    boolean early = engine.backend().launchesEarly();
    this.loaded = loaded;
    this.open = open;
    List<Launch> own = loaded.launches();
    List<Launch> all = Stream.concat(own.stream(), loaded.spoilers.launches().stream()).toList();
    this.memory = new OpenMemoryPlan(own, typical);
    this.buffers =
        Stream.concat(
                memory.buffers().stream(),
                all.stream().flatMap(launch -> launch.operands().stream()).map(View::buffer))
            .distinct()
            .toList();
    this.bytes =
        table.addAll(memory.buffers().stream().map(b -> b.size().times(b.type().bytes())).toList());
    this.weightAddresses =
        buffers.stream()
            .mapToLong(buffer -> buffer instanceof Buffer.Weight ? weights.address(buffer) : 0)
            .toArray();
    Map<Buffer, Integer> positions = new HashMap<>();
    buffers.forEach(buffer -> positions.put(buffer, positions.size()));
    OpenLaunch.Factory factory =
        new OpenLaunch.Factory(
            table,
            buffer -> Objects.requireNonNull(positions.get(buffer)),
            loaded.modules,
            new Prefetches(own, weights::address, typical::bytes));
    this.launches = own.stream().map(launch -> factory.of(launch, early)).toList();
    this.spoilers = loaded.spoilers.launches().stream().map(l -> factory.of(l, early)).toList();
    this.conditions =
        all.stream()
            .filter(OpenKernel.class::isInstance)
            .flatMap(launch -> ((OpenKernel) launch).conditions().stream())
            .toList();
  }

  LoadedSteps loaded() {
    return loaded;
  }

  /** Returns the call with these sizes, if all kernels admit them. */
  Optional<Executable> at(Binding binding) {
    for (Predicate<ToLongFunction<String>> condition : conditions) {
      if (!condition.test(binding)) {
        return Optional.empty();
      }
    }
    return table.at(binding).map(sizes -> new Call(binding, sizes));
  }

  private final class Call implements Executable {
    private final Binding binding;
    private final long[] sizes;
    private final long[] offsets;

    Call(Binding binding, long[] sizes) {
      this.binding = binding;
      this.sizes = sizes;
      long[] needed = new long[bytes.length];
      Arrays.setAll(needed, i -> sizes[bytes[i]]);
      this.offsets = memory.offsets(needed);
    }

    @Override
    public Schedule schedule() {
      return new Schedule(
          binding.edges(open.inputs()), binding.edges(open.outputs()), List.of(), List.of());
    }

    @Override
    public Safeguards safeguards() {
      return open.safeguards();
    }

    @Override
    public MemoryPlan memory() {
      Map<Buffer, Long> edges = new HashMap<>();
      for (int i = 0; i < bytes.length; i++) {
        if (buffers.get(i) instanceof Buffer.Edge edge) {
          edges.put(binding.buffer(edge), offsets[i]);
        }
      }
      return new MemoryPlan(edges, arenaBytes());
    }

    @Override
    public long arenaBytes() {
      return offsets[bytes.length];
    }

    @Override
    public void launch(
        Context context, int slice, long stream, Map<Buffer, Long> edges, long status) {
      long[] at = addresses(context.arena(), context.counters(), edges, status);
      long[] identity = Arrays.copyOf(sizes, sizes.length + at.length);
      System.arraycopy(at, 0, identity, sizes.length, at.length);
      replays
          .computeIfAbsent(context, _ -> new Replays(context.stream(), engine::replays))
          .launch(identity, stream, on -> enqueue(launches, context, on, at));
    }

    @Override
    public void spoilIfFailed(Context context, long stream, Map<Buffer, Long> edges, long status) {
      if (!spoilers.isEmpty()) {
        enqueue(spoilers, context, stream, addresses(0, 0, edges, status));
      }
    }

    private void enqueue(List<OpenLaunch> each, Context context, long stream, long[] at) {
      for (OpenLaunch launch : each) {
        launch.enqueue(stream, sizes, at, context.structs());
      }
    }

    private long[] addresses(long arena, long counters, Map<Buffer, Long> edges, long status) {
      long[] at = weightAddresses.clone();
      for (int i = 0; i < at.length; i++) {
        Buffer buffer = buffers.get(i);
        Long given = buffer instanceof Buffer.Edge ? edges.get(binding.buffer(buffer)) : null;
        if (given != null) {
          at[i] = given;
        } else if (i < bytes.length) {
          at[i] = arena + offsets[i];
        } else if (!(buffer instanceof Buffer.Weight)) {
          at[i] = buffer instanceof Buffer.Status ? status : counters;
        }
      }
      return at;
    }
  }

  /** Waits for its queued launches, and frees all that it holds. No thread may be using it. */
  @Override
  public void close() {
    replays.forEach(
        (context, graphs) -> {
          context.awaitQueuedCalls();
          graphs.close();
        });
    replays.clear();
    loaded.close();
  }
}
