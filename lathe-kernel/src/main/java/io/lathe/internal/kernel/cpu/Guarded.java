package io.lathe.internal.kernel.cpu;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;

/**
 * Runs a variant's jobs on this thread, last first, in memory that shows what they should not have
 * done: each buffer lies between guard zones, and all that is not an input starts as poison.
 */
final class Guarded {
  /** A NaN that no arithmetic on numbers makes, both as one float and as two halves. */
  private static final int POISON = 0x7fed7fed;

  /** At least this much, and up to the buffer's own size, lies on each side of it. */
  private static final long MIN_GUARD = 1 << 16;

  private static final long MAX_GUARD = 1 << 22;

  private final Arena arena;
  private final Map<Buffer, Zone> zones = new LinkedHashMap<>();

  /** A buffer between its guards, and a copy of all three from before the kernel ran. */
  private record Zone(MemorySegment whole, long guard, long bytes, MemorySegment before) {
    MemorySegment data() {
      return whole.asSlice(guard, bytes);
    }

    boolean changed(long from, long to) {
      return MemorySegment.mismatch(whole, from, to, before, from, to) >= 0;
    }
  }

  private Guarded(Arena arena) {
    this.arena = arena;
  }

  /**
   * Returns what {@code reader} makes of the result, which lasts only until then.
   *
   * @throws BadInputException saying what the kernel did wrong
   */
  static <T> T run(
      List<Unit> units,
      Map<String, Library> libraries,
      Map<String, Tensor> inputs,
      TensorType result,
      Function<Tensor, T> reader) {
    try (Arena arena = Arena.ofConfined()) {
      Guarded guarded = new Guarded(arena);
      units.forEach(
          unit -> guarded.run(unit, Objects.requireNonNull(libraries.get(unit.key())), inputs));
      MemorySegment data = guarded.zone(units.getLast().ports().getLast(), inputs).data();
      Tensor output = Tensor.wrap(result.dataType(), result.shape().orElseThrow(), data);
      checkWritten(output);
      return reader.apply(output);
    }
  }

  private void run(Unit unit, Library library, Map<String, Tensor> inputs) {
    List<Zone> ports = unit.ports().stream().map(port -> zone(port, inputs)).toList();
    ports.forEach(zone -> zone.before.copyFrom(zone.whole));
    MemorySegment addresses =
        arena.allocateFrom(JAVA_LONG, ports.stream().mapToLong(z -> z.data().address()).toArray());
    for (long job = unit.jobs() - 1; job >= 0; job--) {
      library.run(addresses, job);
    }
    for (int i = 0; i < ports.size(); i++) {
      Zone zone = ports.get(i);
      String what =
          i < unit.inputs()
              ? "an input"
              : i == ports.size() - 1 ? "its output" : "its scratch memory";
      if (zone.changed(0, zone.guard)) {
        throw new BadInputException("it writes before the start of " + what);
      }
      if (zone.changed(zone.guard + zone.bytes, zone.whole.byteSize())) {
        throw new BadInputException("it writes past the end of " + what);
      }
      if (i < unit.inputs() && zone.changed(0, zone.whole.byteSize())) {
        throw new BadInputException("it writes to an input");
      }
    }
  }

  private Zone zone(Buffer buffer, Map<String, Tensor> inputs) {
    return zones.computeIfAbsent(
        buffer,
        _ -> {
          long padded = Math.ceilDiv(buffer.bytes(), 64) * 64;
          long guard = Math.clamp(padded, MIN_GUARD, MAX_GUARD);
          MemorySegment whole = arena.allocate(padded + 2 * guard, 64);
          whole.set(JAVA_INT, 0, POISON);
          for (long done = Integer.BYTES; done < whole.byteSize(); done *= 2) {
            MemorySegment.copy(whole, 0, whole, done, Math.min(done, whole.byteSize() - done));
          }
          Zone zone = new Zone(whole, guard, buffer.bytes(), arena.allocate(whole.byteSize()));
          switch (buffer) {
            case Buffer.Weight weight -> zone.data().copyFrom(Unit.pack(weight).data());
            case Buffer.Edge edge when edge.isInput() ->
                zone.data().copyFrom(Objects.requireNonNull(inputs.get(edge.name())).data());
            case Buffer.Counters _ -> zone.data().fill((byte) 0);
            default -> {}
          }
          return zone;
        });
  }

  /** Arithmetic passes a NaN's bits on, so this also finds results that came from a guard zone. */
  private static void checkWritten(Tensor output) {
    if (output.dataType() == DataType.FLOAT32) {
      MemorySegment data = output.data();
      for (long i = 0, size = output.shape().size(); i < size; i++) {
        if ((data.getAtIndex(JAVA_INT, i) & Integer.MAX_VALUE) == POISON) {
          throw new BadInputException(
              "element %s of its output is never written, or comes from memory that is no part of its inputs"
                  .formatted(Sample.position(output.shape(), i)));
        }
      }
    }
  }
}
