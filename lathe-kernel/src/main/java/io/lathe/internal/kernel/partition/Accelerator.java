package io.lathe.internal.kernel.partition;

import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.tensor.Shape;
import java.util.Map;

/** What a {@link PartitionedPlan} needs of the GPU. Any thread may call. */
public interface Accelerator extends AutoCloseable {
  /** Returns a model as the GPU would like it for these input shapes. */
  OnnxModel specialize(OnnxModel model, Map<String, Shape> shapes);

  /** Returns why nodes of a specialized model cannot run, by their names. */
  default Map<String, String> refusals(OnnxModel fixed) {
    return new Support(fixed).refusals();
  }

  /** Prepares a part of a specialized model, of which no node was refused. */
  Stage open(OnnxModel part, OnnxModel fixed);

  /** Returns a place for the values that the stages of one call from the host pass each other. */
  default DeviceValues values() {
    return DeviceValues.NONE;
  }

  /** Returns how often a part has been run again in a wider precision. */
  default long repeatedCalls() {
    return 0;
  }

  /** Follows the closing of the last stage. */
  @Override
  void close();
}
