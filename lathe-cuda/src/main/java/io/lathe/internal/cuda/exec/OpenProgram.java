package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.device.OpenMemoryPlan;
import io.lathe.internal.kernel.device.OpenMemoryPlan.Placement;
import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Safeguards;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.template.OpenKernel;
import io.lathe.internal.size.Size;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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

  /** The positions in the table of the symbols, from which all other sizes follow. */
  private final int[] symbols;

  /** The positions of the buffers that may lie elsewhere in each call. */
  private final int[] movable;

  private final Map<Context, Seat> seats = new ConcurrentHashMap<>();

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
    this.symbols = table.addAll(typical.symbols().stream().map(Size::symbol).toList());
    this.movable =
        IntStream.range(0, buffers.size())
            .filter(
                i ->
                    buffers.get(i) instanceof Buffer.Edge
                        || buffers.get(i) instanceof Buffer.Status)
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
    private final Placement placement;

    Call(Binding binding, long[] sizes) {
      this.binding = binding;
      this.sizes = sizes;
      long[] needed = new long[bytes.length];
      for (int i = 0; i < needed.length; i++) {
        needed[i] = sizes[bytes[i]];
      }
      this.placement = memory.place(needed);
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
          edges.put(binding.buffer(edge), placement.offset(i));
        }
      }
      return new MemoryPlan(edges, arenaBytes());
    }

    @Override
    public long arenaBytes() {
      return placement.arenaBytes();
    }

    @Override
    public void launch(
        Context context, int slice, long stream, Map<Buffer, Long> edges, long status) {
      Seat seat = seats.computeIfAbsent(context, Seat::new);
      long[] at = seat.addresses(placement);
      long[] identity = new long[symbols.length + movable.length + 1];
      for (int i = 0; i < symbols.length; i++) {
        identity[i] = sizes[symbols[i]];
      }
      for (int i = 0; i < movable.length; i++) {
        at[movable[i]] = address(movable[i], context.arena(), edges, status);
        identity[symbols.length + i] = at[movable[i]];
      }
      identity[identity.length - 1] = seat.version;
      seat.replays.launch(identity, stream, on -> enqueue(launches, context, on, at));
    }

    @Override
    public void spoilIfFailed(Context context, long stream, Map<Buffer, Long> edges, long status) {
      enqueue(spoilers, context, stream, Objects.requireNonNull(seats.get(context)).addresses);
    }

    private void enqueue(List<OpenLaunch> each, Context context, long stream, long[] at) {
      for (OpenLaunch launch : each) {
        launch.enqueue(stream, sizes, at, context.structs());
      }
    }

    private long address(int position, long arena, Map<Buffer, Long> edges, long status) {
      if (!(buffers.get(position) instanceof Buffer.Edge edge)) {
        return status;
      }
      // By name, which is far quicker than binding the edge's size and hashing it.
      for (Map.Entry<Buffer, Long> given : edges.entrySet()) {
        if (given.getKey() instanceof Buffer.Edge other
            && other.isInput() == edge.isInput()
            && other.name().equals(edge.name())) {
          return given.getValue();
        }
      }
      // An output that only a spoiler names has no place in the arena.
      return position < bytes.length ? arena + placement.offset(position) : 0;
    }
  }

  /** What one context keeps from call to call. Only the thread that has the context touches it. */
  private final class Seat {
    private final Context context;
    private final Replays replays;
    private final long[] addresses = weightAddresses.clone();
    private @Nullable Placement placement;
    private long arena;

    /** Counts how often the addresses in the arena have changed. */
    private long version;

    Seat(Context context) {
      this.context = context;
      this.replays = new Replays(context.stream(), engine::replays);
      for (int i = 0; i < addresses.length; i++) {
        if (buffers.get(i) instanceof Buffer.Counters) {
          addresses[i] = context.counters();
        }
      }
    }

    /**
     * Returns the address of each buffer, of which the caller still has to set the movable ones.
     */
    long[] addresses(Placement wanted) {
      if (!wanted.equals(placement) || arena != context.arena()) {
        placement = wanted;
        arena = context.arena();
        version++;
        for (int i = 0; i < bytes.length; i++) {
          addresses[i] = arena + wanted.offset(i);
        }
      }
      return addresses;
    }
  }

  /** Waits for its queued launches, and frees all that it holds. No thread may be using it. */
  @Override
  public void close() {
    seats.forEach(
        (context, seat) -> {
          context.awaitQueuedCalls();
          seat.replays.close();
        });
    seats.clear();
    loaded.close();
  }
}
