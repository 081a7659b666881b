package io.lathe.internal.cuda.tune;

import static java.lang.foreign.ValueLayout.JAVA_FLOAT;

import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.MemoryPlan;
import io.lathe.internal.cuda.exec.Modules;
import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.cuda.kernel.Sources;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.kernel.tune.Trial;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.DoubleSupplier;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Runs implementations of one operation by themselves: real weights, noise for activations. */
final class TrialBench implements AutoCloseable {
  /** Two right answers differ by a rounding or two in FP16, which is under a tenth of this. */
  private static final double TOLERANCE = 0.02;

  /** Inputs reach the bends of the usual activations; stale outputs are small beside results. */
  private static final float INPUT_AMPLITUDE = 4;

  private static final float OUTPUT_AMPLITUDE = 0.01f;

  /** A short operation is repeated to fill about this time, which hides the cost of launching. */
  private static final double GRAPH_MICROS = 400;

  /**
   * A challenger whose plain launch takes this many times the reference's, and a millisecond more,
   * is not captured: an engine that launches once for each group makes graphs of enormous size.
   */
  private static final double FAR_SLOWER = 4;

  private static final int MAX_REPEATS = 12;
  private static final int SAMPLES = 3;

  private final Backend backend;
  private final Weights weights;
  private final Modules helpers;
  private final CudaStream stream;
  private final List<CudaEvent> marks;
  private final DeviceMemory scratch;
  private final DeviceMemory verdict;

  TrialBench(Backend backend) {
    this.backend = backend;
    this.weights = new Weights(backend.gpu());
    this.helpers = backend.newModules();
    this.stream = new CudaStream(backend.gpu());
    this.marks =
        Stream.generate(() -> CudaEvent.forTiming(backend.gpu())).limit(SAMPLES + 1).toList();
    this.scratch = new DeviceMemory(backend.gpu());
    this.verdict = DeviceMemory.allocate(backend.gpu(), 2L * Float.BYTES);
  }

  /**
   * Times each implementation, under the same conditions. The first is the reference: any other
   * counts only if its output, which must be of floats, agrees.
   */
  List<Trial> run(Operation operation, List<Implementation> implementations) {
    Buffer output = operation.output().buffer();
    Map<Buffer, Long> shared = new HashMap<>();
    long expected =
        place(Stream.concat(operation.inputs().stream(), Stream.of(operation.output())), 0, shared);
    long end = expected + MemoryPlan.aligned(output.bytes());
    List<Map<Buffer, Long>> layouts = new ArrayList<>();
    long bytes = end;
    for (Implementation implementation : implementations) {
      layouts.add(new HashMap<>(shared));
      Stream<View> operands =
          implementation.launches().stream().flatMap(l -> l.operands().stream());
      bytes = Math.max(bytes, place(operands, end, layouts.getLast()));
    }
    scratch.reserve(bytes);
    shared.forEach((buffer, offset) -> fill(buffer, offset, INPUT_AMPLITUDE));

    List<Launch> launches = implementations.stream().flatMap(i -> i.launches().stream()).toList();
    List<Trial> trials = new ArrayList<>();
    try (Weights.Lease _ = weights.lease(launches)) {
      int repeats = 1;
      double cutOff = 0;
      for (int i = 0; i < implementations.size(); i++) {
        Implementation implementation = implementations.get(i);
        MemoryPlan layout = new MemoryPlan(layouts.get(i), bytes);
        ToLongFunction<Buffer> addresses =
            b -> Weights.holds(b) ? weights.address(b) : scratch.address() + layout.offset(b);
        Runnable once =
            () -> implementation.enqueue(stream.handle(), addresses, backend.launchesEarly());
        fill(output, layout.offset(output), OUTPUT_AMPLITUDE);
        long actual = addresses.applyAsLong(output);
        if (i == 0) {
          once.run();
          stream.copy(actual, scratch.address() + expected, output.bytes());
          double plain = plainMicros(once);
          cutOff = FAR_SLOWER * plain + 1000;
          repeats = Math.clamp((long) (GRAPH_MICROS / plain), 1, MAX_REPEATS);
          trials.add(Trial.timed(implementation.id(), micros(once, repeats)));
        } else {
          DoubleSupplier error = () -> relativeError(output, scratch.address() + expected, actual);
          trials.add(challenge(implementation.id(), once, error, repeats, cutOff));
        }
      }
    }
    return trials;
  }

  private Trial challenge(
      String id, Runnable once, DoubleSupplier relativeError, int repeats, double cutOff) {
    try {
      once.run();
      double error = relativeError.getAsDouble();
      if (error > TOLERANCE) {
        return Trial.failed(id, "its output differs by " + (float) error + " of the largest value");
      }
      double plain = plainMicros(once);
      return Trial.timed(id, plain > cutOff ? plain : micros(once, repeats));
    } catch (CudaException e) {
      try {
        stream.synchronize();
      } catch (CudaException broken) {
        throw new CudaException("'" + id + "' crashed the GPU: " + broken.getMessage());
      }
      return Trial.failed(id, String.valueOf(e.getMessage()));
    }
  }

  /** Gives each new buffer the next free offset, and returns the end of the last. */
  private static long place(Stream<View> views, long start, Map<Buffer, Long> offsets) {
    long end = start;
    for (Buffer buffer : views.map(View::buffer).toList()) {
      if (!Weights.holds(buffer) && offsets.putIfAbsent(buffer, end) == null) {
        end += MemoryPlan.aligned(buffer.bytes());
      }
    }
    return end;
  }

  /** Times launches outside a graph, which includes what they cost the host. */
  private double plainMicros(Runnable once) {
    marks.getFirst().record(stream.handle());
    for (CudaEvent mark : marks.subList(1, 3)) {
      once.run();
      mark.record(stream.handle());
    }
    return 1000 * shortest(2);
  }

  private double shortest(int intervals) {
    return IntStream.range(0, intervals)
        .mapToDouble(i -> marks.get(i + 1).millisSince(marks.get(i)))
        .min()
        .orElseThrow();
  }

  private double micros(Runnable once, int repeats) {
    try (CudaGraph graph =
        stream.capture(
            () -> {
              for (int i = 0; i < repeats; i++) {
                once.run();
              }
            })) {
      // The first launch warms up, and lets the host get ahead of the GPU.
      for (CudaEvent mark : marks) {
        graph.launch(stream.handle());
        mark.record(stream.handle());
      }
      return 1000 * shortest(SAMPLES) / repeats;
    }
  }

  private void fill(Buffer buffer, long offset, float amplitude) {
    long address = scratch.address() + offset;
    if (buffer.type().isFloat()) {
      helper(
          "noise",
          address,
          buffer.count(),
          isHalf(buffer),
          offset,
          Float.floatToIntBits(amplitude));
    } else {
      stream.zero(address, buffer.bytes());
    }
  }

  private double relativeError(Buffer output, long expected, long actual) {
    stream.zero(verdict.address(), verdict.bytes());
    helper("difference", expected, actual, output.count(), isHalf(output), verdict.address());
    stream.synchronize();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment result = arena.allocate(verdict.bytes());
      verdict.read(0, result);
      float difference = result.getAtIndex(JAVA_FLOAT, 0);
      return difference == 0 ? 0 : difference / result.getAtIndex(JAVA_FLOAT, 1);
    }
  }

  private static long isHalf(Buffer buffer) {
    return buffer.type() == ElementType.F16 ? 1 : 0;
  }

  private void helper(String name, long... arguments) {
    List<long[]> parameters = Arrays.stream(arguments).mapToObj(a -> new long[] {a}).toList();
    helpers
        .load(name, Sources.file(name + ".cu"), 0)
        .call(
            new int[] {8 * backend.catalog().target().multiprocessors(), 1, 1, 256, 1, 1, 0},
            parameters)
        .enqueue(stream.handle(), false);
  }

  @Override
  public void close() {
    scratch.close();
    verdict.close();
    marks.forEach(CudaEvent::close);
    stream.close();
    helpers.close();
  }
}
