package io.lathe.internal.cuda.driver;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;

/** Timing events that become nodes of the graph in whose capture they are recorded. */
public final class GraphMarks implements AutoCloseable {
  /** CU_EVENT_RECORD_EXTERNAL. Without it, a captured event only orders streams and has no time. */
  private static final int EXTERNAL = 1;

  private final Gpu gpu;
  private final List<Long> events = new ArrayList<>();

  public GraphMarks(Gpu gpu, int count) {
    this.gpu = gpu;
    try {
      while (events.size() < count) {
        events.add(gpu.create("cuEventCreate", 0));
      }
    } catch (RuntimeException e) {
      close();
      throw e;
    }
  }

  /** Records a mark on a stream that is being captured. */
  public void record(int mark, long stream) {
    gpu.call("cuEventRecordWithFlags", events.get(mark), stream, EXTERNAL);
  }

  /** Returns the microseconds from each mark to the next. The caller has waited for the graph. */
  public double[] intervals() {
    return IntStream.range(1, events.size())
        .mapToDouble(
            i ->
                1e3
                    * Float.intBitsToFloat(
                        (int) gpu.create("cuEventElapsedTime", events.get(i - 1), events.get(i))))
        .toArray();
  }

  @Override
  public void close() {
    events.forEach(event -> gpu.release("cuEventDestroy_v2", event));
    events.clear();
  }
}
