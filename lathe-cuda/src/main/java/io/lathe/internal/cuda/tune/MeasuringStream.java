package io.lathe.internal.cuda.tune;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.parity.Discrepancy;
import io.lathe.tensor.Tensor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** A stream, with the means to fill, compare and time what runs on it. */
final class MeasuringStream implements AutoCloseable {
  private static final int MAX_INTERVALS = 64;
  private static final int THREADS = 256;

  /** How far an output is from the expected one, whose largest finite magnitude is given. */
  record Difference(Discrepancy found, double largest) {
    double ofLargest() {
      return found.maxError() == 0 ? 0 : found.maxError() / largest;
    }
  }

  final CudaStream stream;
  private final Backend backend;
  private final Modules helpers;
  private final List<CudaEvent> marks;
  private final DeviceMemory result;

  MeasuringStream(Backend backend) {
    this.backend = backend;
    this.helpers = backend.newModules();
    this.stream = new CudaStream(backend.gpu());
    this.marks =
        Stream.generate(() -> CudaEvent.forTiming(backend.gpu())).limit(MAX_INTERVALS + 1).toList();
    this.result = DeviceMemory.allocate(backend.gpu(), 4L * Float.BYTES);
  }

  /**
   * Fills a buffer with its {@code contents} if it has any. Otherwise floats get noise, and all
   * else zeros, which are valid indices.
   */
  void fillInput(Buffer buffer, long address, float amplitude, Map<Buffer, Tensor> contents) {
    Tensor given = contents.get(buffer);
    if (given != null) {
      try (Arena arena = Arena.ofConfined()) {
        stream.upload(arena.allocate(buffer.bytes()).copyFrom(given.data()), address);
        stream.synchronize();
      }
    } else if (buffer.type().isFloat()) {
      fill(buffer, address, amplitude);
    } else {
      stream.zero(address, buffer.bytes());
    }
  }

  /** Fills a buffer with noise that depends on its address alone. */
  void fill(Buffer buffer, long address, float amplitude) {
    ElementType type = elementType(buffer);
    helper(
        "noise",
        type,
        address,
        buffer.bytes() / type.bytes(),
        buffer.type().isFloat() ? 1 : 0,
        address >> 8,
        Float.floatToIntBits(amplitude));
  }

  Difference difference(Buffer buffer, long expected, long actual) {
    ElementType type = elementType(buffer);
    stream.zero(result.address(), result.bytes());
    helper(
        "difference",
        type,
        expected,
        actual,
        buffer.bytes() / type.bytes(),
        buffer.type().isFloat() ? 1 : 0,
        result.address());
    float[] sums = read().toArray(JAVA_FLOAT);
    return new Difference(Discrepancy.ofSums(sums[3], sums[2], sums[0]), sums[1]);
  }

  /** Returns a hash of the memory between each two of the addresses, all multiples of 16. */
  int checksum(long... bounds) {
    stream.zero(result.address(), result.bytes());
    for (int i = 0; i < bounds.length; i += 2) {
      helper(
          "checksum",
          ElementType.U8,
          bounds[i],
          (bounds[i + 1] - bounds[i]) / 16,
          result.address());
    }
    return read().get(JAVA_INT, 0);
  }

  /**
   * Queues the pieces of work in turn, and returns the microseconds of each. A run of the first
   * goes before them, which warms up and lets the host get ahead of the GPU.
   */
  double[] time(List<Runnable> work) {
    work.getFirst().run();
    marks.getFirst().record(stream.handle());
    for (int i = 0; i < work.size(); i++) {
      work.get(i).run();
      marks.get(i + 1).record(stream.handle());
    }
    return IntStream.range(0, work.size())
        .mapToDouble(i -> 1000 * marks.get(i + 1).millisSince(marks.get(i)))
        .toArray();
  }

  /**
   * Returns the microseconds of two pieces of work in each round: the first's, then the other's.
   */
  double[][] alternate(Runnable first, Runnable second, int rounds) {
    List<Runnable> turns = new ArrayList<>();
    for (int round = 0; round < rounds; round++) {
      // The order alternates, so that neither gains from always following the other.
      turns.addAll(round % 2 == 0 ? List.of(first, second) : List.of(second, first));
    }
    double[] micros = time(turns);
    return IntStream.range(0, rounds)
        .mapToObj(r -> new double[] {micros[2 * r + r % 2], micros[2 * r + 1 - r % 2]})
        .toArray(double[][]::new);
  }

  double shortest(Runnable work, int times) {
    return Arrays.stream(time(Collections.nCopies(times, work))).min().orElseThrow();
  }

  /** Integers are filled and compared byte by byte. */
  private static ElementType elementType(Buffer buffer) {
    return buffer.type().isFloat() ? buffer.type() : ElementType.U8;
  }

  private MemorySegment read() {
    stream.synchronize();
    MemorySegment values = Arena.ofAuto().allocate(result.bytes(), Float.BYTES);
    result.read(0, values);
    return values;
  }

  private void helper(String name, ElementType type, long... arguments) {
    int blocks = 8 * backend.catalog().target().multiprocessors();
    helpers
        .load(name, Sources.file(name + ".cu", type), 0)
        .call(
            new int[] {blocks, 1, 1, THREADS, 1, 1, 0},
            Arrays.stream(arguments).mapToObj(argument -> new long[] {argument}).toList())
        .enqueue(stream.handle(), false);
  }

  @Override
  public void close() {
    result.close();
    marks.forEach(CudaEvent::close);
    stream.close();
    helpers.close();
  }
}
