package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.CudaGraph;
import io.lathe.internal.cuda.driver.CudaStream;
import java.nio.LongBuffer;
import java.util.LinkedHashMap;
import java.util.SequencedMap;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The CUDA graphs of the calls that keep coming back to one context. A graph saves the host's time
 * for each kernel, but takes about a millisecond to make, so other calls launch kernel by kernel.
 */
final class Replays implements AutoCloseable {
  /** By then, launching has cost the host about as much as making the graph will. */
  private static final int CAPTURED_AT = 8;

  private static final int MAX_CALLS = 64;

  private static final class Seen {
    int times;
    @Nullable CudaGraph graph;

    void close() {
      if (graph != null) {
        graph.close();
      }
    }
  }

  private final CudaStream recorder;
  private final BooleanSupplier wanted;
  private final SequencedMap<LongBuffer, Seen> calls = new LinkedHashMap<>(16, 0.75f, true);

  Replays(CudaStream recorder, BooleanSupplier wanted) {
    this.wanted = wanted;
    this.recorder = recorder;
  }

  /**
   * Queues a call.
   *
   * @param identity all the sizes and addresses that its kernels are given
   * @param kernels queues them on the stream that it is given
   */
  void launch(long[] identity, long stream, LongConsumer kernels) {
    Seen seen = calls.computeIfAbsent(LongBuffer.wrap(identity), _ -> new Seen());
    if (calls.size() > MAX_CALLS) {
      calls.pollFirstEntry().getValue().close();
    }
    if (seen.graph == null && wanted.getAsBoolean() && ++seen.times >= CAPTURED_AT) {
      seen.graph = recorder.capture(() -> kernels.accept(recorder.handle()));
    }
    if (seen.graph == null) {
      kernels.accept(stream);
    } else {
      seen.graph.launch(stream);
    }
  }

  @Override
  public void close() {
    calls.values().forEach(Seen::close);
    calls.clear();
  }
}
