package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.cuda.exec.Implementation;
import io.lathe.internal.cuda.exec.Prefetches;
import io.lathe.internal.cuda.exec.Weights;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.tune.Trial;
import io.lathe.internal.size.Size;
import io.lathe.tensor.Tensor;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * One operation set up for trials: its real weights, noise for its activations, and the output of a
 * reference. After a trial that fails it may be damaged, and a new one is needed.
 */
final class TrialHarness implements AutoCloseable {
  /** Two right answers differ by a rounding or two in FP16, which is under a tenth of these. */
  private static final double TOLERANCE_OF_LARGEST = 0.02;

  private static final double TOLERANCE_L2 = 0.005;

  /** Inputs reach the bends of the usual activations; stale outputs are small beside results. */
  private static final float INPUT_AMPLITUDE = 4;

  private static final float OUTPUT_AMPLITUDE = 0.01f;

  /** Lies around each input and the output, to catch writes that stray from it. */
  private static final long GUARD_BYTES = 64 << 10;

  /** A short operation is repeated to fill about this time, which hides the cost of launching. */
  private static final double GRAPH_MICROS = 400;

  private static final int MAX_REPEATS = 16;
  private static final int SAMPLES = 4;

  /**
   * A challenger whose plain launch takes this many times the reference's, and a millisecond more,
   * is not captured: an engine that launches once for each group makes graphs of enormous size.
   */
  private static final double FAR_SLOWER = 4;

  private final Backend backend;
  private final MeasuringStream instruments;
  private final Weights weights;
  private final DeviceMemory scratch;
  private final Weights.Lease lease;
  private final List<Buffer> outputs;
  private final Map<Buffer, Long> shared = new LinkedHashMap<>();
  private final Map<Buffer, Long> expected = new HashMap<>();
  private final Map<Buffer, Tensor> contents;
  private final long sharedEnd;
  private int untouched;
  private double referenceMicros;

  /** Makes room for the reference, which comes first, and the others. {@link #prime} follows. */
  TrialHarness(
      Backend backend,
      MeasuringStream instruments,
      DeviceMemory scratch,
      Operation operation,
      List<Implementation> field) {
    this.backend = backend;
    this.instruments = instruments;
    this.scratch = scratch;
    this.contents = operation.trialContents();
    this.weights = new Weights(backend.gpu());
    Stream<View> views = Stream.concat(operation.inputs().stream(), operation.outputs().stream());
    this.sharedEnd =
        place(operation.outputs().stream(), place(views, GUARD_BYTES, shared), expected);
    this.outputs = shared.keySet().stream().filter(expected::containsKey).toList();
    scratch.reserve(field.stream().mapToLong(each -> layout(each).bytes()).max().orElseThrow());
    this.lease = weights.lease(field.stream().flatMap(each -> each.launches().stream()).toList());
  }

  /** Fills the inputs, and keeps the reference's output. */
  void prime(Implementation reference) {
    Buffer everything = new Buffer.Temporary(ElementType.U8, Size.of(sharedEnd));
    instruments.fill(everything, scratch.address(), 0);
    shared.forEach(
        (buffer, at) ->
            instruments.fillInput(buffer, scratch.address() + at, INPUT_AMPLITUDE, contents));
    Runnable once = prepare(reference);
    once.run();
    outputs.forEach(
        output ->
            instruments.stream.copy(at(shared, output), at(expected, output), output.bytes()));
    referenceMicros = instruments.shortest(once, 2);
    untouched = checksum();
  }

  /**
   * Checks and times an implementation.
   *
   * @throws CudaException if the GPU is of no more use to this process
   */
  Trial trial(Implementation implementation) {
    try {
      Runnable once = prepare(implementation);
      once.run();
      Optional<String> fault = fault();
      if (fault.isPresent()) {
        return Trial.failed(implementation.id(), fault.get());
      }
      double micros = micros(once);
      // What a call leaves behind, such as a counter that it did not reset, shows only now.
      return fault()
          .map(late -> Trial.failed(implementation.id(), "on a later call, " + late))
          .orElse(Trial.timed(implementation.id(), micros));
    } catch (CudaException e) {
      try {
        instruments.stream.synchronize();
      } catch (CudaException broken) {
        throw new CudaException(
            "'" + implementation.id() + "' crashed the GPU: " + broken.getMessage());
      }
      return Trial.failed(implementation.id(), String.valueOf(e.getMessage()));
    }
  }

  /** Spoils the output, and returns what queues one call. */
  private Runnable prepare(Implementation implementation) {
    MemoryPlan layout = layout(implementation);
    outputs.forEach(output -> instruments.fill(output, at(shared, output), OUTPUT_AMPLITUDE));
    return () ->
        implementation.enqueue(
            instruments.stream.handle(),
            b -> Weights.holds(b) ? weights.address(b) : scratch.address() + layout.offset(b),
            backend.launchesEarly(),
            Prefetches.NONE);
  }

  private Optional<String> fault() {
    if (checksum() != untouched) {
      return Optional.of("it wrote outside its output");
    }
    return outputs.stream().flatMap(output -> fault(output).stream()).findFirst();
  }

  private Optional<String> fault(Buffer output) {
    MeasuringStream.Difference difference =
        instruments.difference(output, at(expected, output), at(shared, output));
    if (difference.ofLargest() > TOLERANCE_OF_LARGEST) {
      return Optional.of(
          "its output differs by " + (float) difference.ofLargest() + " of the largest value");
    }
    return difference.found().relativeL2() > TOLERANCE_L2
        ? Optional.of(
            "its output differs by " + (float) difference.found().relativeL2() + " in relative L2")
        : Optional.empty();
  }

  private double micros(Runnable once) {
    double plain = instruments.shortest(once, 1);
    if (plain > FAR_SLOWER * referenceMicros + 1000) {
      return plain;
    }
    // Short operations all get the most repeats, so that their times compare from wave to wave.
    int repeats =
        Integer.highestOneBit(Math.clamp((long) (2 * GRAPH_MICROS / plain), 2, MAX_REPEATS));
    CudaStream stream = instruments.stream;
    try (CudaGraph graph =
        stream.capture(() -> IntStream.range(0, repeats).forEach(_ -> once.run()))) {
      return instruments.shortest(() -> graph.launch(stream.handle()), SAMPLES) / repeats;
    }
  }

  private int checksum() {
    LongStream.Builder bounds = LongStream.builder().add(scratch.address());
    for (Buffer output : outputs) {
      long start = at(shared, output);
      bounds.add(start).add(start + Math.ceilDiv(output.bytes(), 16) * 16);
    }
    return instruments.checksum(bounds.add(scratch.address() + sharedEnd).build().toArray());
  }

  private long at(Map<Buffer, Long> offsets, Buffer buffer) {
    return scratch.address() + Objects.requireNonNull(offsets.get(buffer));
  }

  private MemoryPlan layout(Implementation implementation) {
    Map<Buffer, Long> offsets = new HashMap<>(shared);
    Stream<View> operands = implementation.launches().stream().flatMap(l -> l.operands().stream());
    return new MemoryPlan(offsets, place(operands, sharedEnd, offsets));
  }

  /** Gives each new buffer the next free offset, and returns the end of the last. */
  private static long place(Stream<View> views, long start, Map<Buffer, Long> offsets) {
    long end = start;
    for (Buffer buffer : views.map(View::buffer).toList()) {
      if (!Weights.holds(buffer) && offsets.putIfAbsent(buffer, end) == null) {
        end += MemoryPlan.aligned(buffer.bytes()) + GUARD_BYTES;
      }
    }
    return end;
  }

  @Override
  public void close() {
    lease.close();
  }
}
