package io.lathe.internal.cuda;

import io.lathe.internal.cuda.exec.ScheduleSource;
import io.lathe.internal.graph.OnnxModel;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Support;
import io.lathe.internal.util.SharedCache;
import io.lathe.tensor.Shape;
import java.util.Map;
import java.util.function.Function;

/**
 * One model, by the shapes of its inputs. A shape is specialized once, whether its call then runs
 * whole or in parts, and is lowered only if all of it can be.
 */
final class Lowerings implements ScheduleSource {
  /** A shape is kept only from the question about it until its programs are made. */
  private static final int RECENT_SHAPES = 4;

  private final Frontend frontend;
  private final OnnxModel model;
  private final Map<Map<String, Shape>, Schedule> lowered;
  private final SharedCache<Map<String, Shape>, OnnxModel> specialized =
      new SharedCache<>(RECENT_SHAPES, _ -> {});

  /** {@code lowered} has the schedules that are there already. */
  Lowerings(Frontend frontend, OnnxModel model, Map<Map<String, Shape>, Schedule> lowered) {
    this.frontend = frontend;
    this.model = model;
    this.lowered = lowered;
  }

  Frontend frontend() {
    return frontend;
  }

  /** Specializes the model, or what is left of it after some of its parts. */
  @SuppressWarnings("ReferenceEquality") // Equality would compare the weights.
  OnnxModel specialize(OnnxModel any, Map<String, Shape> shapes) {
    return any == model
        ? specialized.use(
            Map.copyOf(shapes), () -> frontend.specialize(model, shapes), Function.identity())
        : frontend.specialize(any, shapes);
  }

  @Override
  public boolean supports(Map<String, Shape> shapes) {
    return lowered.containsKey(shapes)
        || new Support(specialize(model, shapes)).refusal().isEmpty();
  }

  @Override
  public Schedule schedule(Map<String, Shape> shapes) {
    Schedule known = lowered.get(shapes);
    return known != null ? known : frontend.lower(specialize(model, shapes));
  }
}
