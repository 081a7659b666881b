package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.lower.WeightPacker;
import io.lathe.internal.util.Parallel;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjLongConsumer;
import java.util.stream.IntStream;

/**
 * The bytes of one allocation of constants. They are made in pieces that stay in the CPU's cache,
 * since fresh memory for all of them at once costs more than the packing.
 */
public final class WeightImage {
  private static final long MIN_PIECE = 128 << 10;
  private static final long MAX_PIECE = 2 << 20;

  private final Map<Buffer, Long> offsets = new LinkedHashMap<>();
  private final NavigableMap<Long, Buffer.Weight> weights = new TreeMap<>();
  private final long bytes;

  /** Lays out distinct buffers. All but the weights among them are zero. */
  public WeightImage(List<Buffer> buffers) {
    long end = 0;
    for (Buffer buffer : buffers) {
      offsets.put(buffer, end);
      if (buffer instanceof Buffer.Weight weight && weight.count() > 0) {
        weights.put(end, weight);
      }
      end += MemoryPlan.aligned(buffer.bytes());
    }
    this.bytes = end;
  }

  public long bytes() {
    return bytes;
  }

  public Map<Buffer, Long> offsets() {
    return Collections.unmodifiableMap(offsets);
  }

  /** Gives each piece and its offset to a sink, from many threads. The piece is then used again. */
  public void writeTo(ObjLongConsumer<MemorySegment> sink) {
    long piece = Math.clamp(MemoryPlan.aligned(bytes / Parallel.COUNT), MIN_PIECE, MAX_PIECE);
    int lanes = (int) Math.min(Parallel.COUNT, Math.ceilDiv(bytes, piece));
    AtomicLong next = new AtomicLong();
    var _ =
        Parallel.map(
            IntStream.range(0, lanes).boxed().toList(),
            lane -> {
              try (Arena arena = Arena.ofConfined()) {
                MemorySegment room = arena.allocate(Math.min(piece, bytes), View.VECTOR_BYTES);
                for (long at = next.getAndAdd(piece); at < bytes; at = next.getAndAdd(piece)) {
                  MemorySegment part = room.asSlice(0, Math.min(piece, bytes - at));
                  fill(part, at);
                  sink.accept(part, at);
                }
              }
              return lane;
            });
  }

  private void fill(MemorySegment piece, long start) {
    piece.fill((byte) 0);
    long end = start + piece.byteSize();
    long earliest = Objects.requireNonNullElse(weights.floorKey(start), start);
    weights
        .subMap(earliest, end)
        .forEach(
            (offset, weight) -> {
              long from = Math.max(start, offset);
              long to = Math.min(end, offset + weight.bytes());
              if (from < to) {
                long first = (from - offset) / weight.type().bytes();
                WeightPacker.pack(weight, first, piece.asSlice(from - start, to - from));
              }
            });
  }
}
