package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.tensor.Shape;
import java.util.Map;

/** Gives a model's schedule for each set of input shapes. Any thread may call. */
public interface ScheduleSource {
  /**
   * Returns the schedule of the whole model.
   *
   * @throws io.lathe.error.UnsupportedModelException unless it {@link #supports} the shapes
   */
  Schedule schedule(Map<String, Shape> shapes);

  default boolean supports(Map<String, Shape> shapes) {
    return true;
  }
}
