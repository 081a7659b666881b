package io.lathe.internal.cuda.exec;

import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.internal.cuda.driver.CudaFunction;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.PinnedMemory;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.pack.TokenMask;
import io.lathe.tensor.DeviceTensor;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;

/** Finds the real tokens of a mask that is on the GPU. The host waits for their number. */
final class TokenScanner implements AutoCloseable {
  private static final int[] SHAPE = {1, 1, 1, 1024, 1, 1, 0};
  private static final int PENDING = -1;
  private static final VarHandle WORD = JAVA_INT.varHandle();

  /** After this the driver does the waiting, since it also learns of a GPU that has failed. */
  private static final long SPIN_NANOS = 10_000_000;

  /** The addresses of the three inputs that a packed model adds, which the next scan overwrites. */
  record Found(long tokens, long rows, long offsets, long places) {}

  private record Room(DeviceMemory index, PinnedMemory pinned) {}

  private final Gpu gpu;
  private final MachineCode cache;
  private final String source;
  private final Modules modules;
  private final CudaFunction kernel;
  private final Map<Context, Room> rooms = new ConcurrentHashMap<>();

  TokenScanner(Backend backend, TokenMask mask, ElementType type) {
    this.gpu = backend.gpu();
    this.cache = backend.code();
    this.source = source(mask, type);
    this.modules = backend.newModules();
    this.kernel = modules.load("token_index", source, 0);
  }

  static String source(TokenMask mask, ElementType type) {
    String required =
        mask.realPositions().stream()
            .map(at -> at < 0 ? "(length + %sll)".formatted(at) : at + "ll")
            .map(at -> " && %1$s >= 0 && %1$s < length && mark_at(row, %1$s) == REAL".formatted(at))
            .collect(Collectors.joining());
    return """
        #include "lathe.h"
        using Mask = %s;
        constexpr float REAL = %s;
        LATHE_INLINE float mark_at(const Mask* row, int i) { float mark; convert(mark, row[i]); return mark; }
        LATHE_INLINE bool has_real_tokens(const Mask* row, int length) { return true%s; }
        %s"""
        .formatted(
            type.cudaName(),
            mask.zeroIsPadding() ? 1 : 0,
            required,
            Sources.file("token_index.cu"));
  }

  Map<String, byte[]> code() {
    return Map.of(cache.key(source), cache.get(source));
  }

  /** Returns nothing if packing cannot express the mask. */
  Optional<Found> scan(Context context, DeviceTensor mask, long stream) {
    Room room =
        rooms.computeIfAbsent(context, _ -> new Room(new DeviceMemory(gpu), new PinnedMemory(gpu)));
    long batch = mask.shape().dim(0);
    long part = MemoryPlan.aligned(Integer.BYTES * (mask.shape().size() + 1));
    if (3 * part > room.index.bytes()) {
      context.awaitQueuedCalls();
      room.index.reserve(Math.max(6 * part, 1 << 20));
    }
    MemorySegment tokens = room.pinned.reserve(Integer.BYTES);
    long rows = room.index.address();
    tokens.set(JAVA_INT, 0, PENDING);
    context.follow(stream);
    kernel
        .call(
            SHAPE,
            List.of(
                new long[] {mask.address()},
                new long[] {batch},
                new long[] {mask.shape().dim(1)},
                new long[] {rows},
                new long[] {rows + part},
                new long[] {rows + 2 * part},
                new long[] {tokens.address()}))
        .enqueue(stream, false, context.structs());
    context.lead(stream);
    int count = await(context, tokens);
    return count == 0
        ? Optional.empty()
        : Optional.of(new Found(count, rows, rows + part, rows + 2 * part));
  }

  /**
   * The number shows in pinned memory well before an event could tell that the kernel has ended.
   */
  private static int await(Context context, MemorySegment tokens) {
    long start = System.nanoTime();
    while ((int) WORD.getVolatile(tokens, 0L) == PENDING) {
      if (System.nanoTime() - start > SPIN_NANOS) {
        context.synchronize();
      }
      Thread.onSpinWait();
    }
    return tokens.get(JAVA_INT, 0);
  }

  @Override
  public void close() {
    rooms.forEach(
        (context, room) -> {
          context.awaitQueuedCalls();
          room.index.close();
          room.pinned.close();
        });
    modules.close();
  }
}
