package io.lathe.internal.sweep;

import io.lathe.internal.machine.GpuSensor;
import io.lathe.monitor.Monitor;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Keeps a plan under a random mix of calls, and shows what a {@link Monitor} makes of them. */
public final class Watch {
  /** Short, as somebody is looking. */
  private static final Duration WINDOW = Duration.ofSeconds(2);

  private final SweepTarget target;
  private final @Nullable GpuSensor sensor;
  private final List<Map<String, Tensor>> inputs = new ArrayList<>();
  private final double[] summedWeights;

  /** Makes the inputs and calls the plan once with each, so that no compiling is watched. */
  public Watch(SweepTarget target, @Nullable GpuSensor sensor, List<Point> points) {
    this.target = target;
    this.sensor = sensor;
    this.summedWeights = points.stream().mapToDouble(Point::weight).toArray();
    Arrays.parallelPrefix(summedWeights, Double::sum);
    for (Point point : points) {
      inputs.add(point.inputs().get());
      target.plan().run(inputs.getLast()).close();
    }
  }

  /** Shows a frame in each interval, until the viewer returns false. */
  public void run(int callers, Duration interval, Predicate<Frame> viewer) {
    Monitor monitor =
        Monitor.builder(target.plan())
            .name(target.name() + (target.provider() == null ? "" : " on " + target.provider()))
            .tunedFor(target.tunedFor())
            .window(WINDOW)
            .build();
    Frames frames = new Frames(monitor.snapshot(), callers, sensor);
    Callers.run(
        callers,
        (caller, goOn) -> call(monitor.plan(), new SplittableRandom(caller), goOn),
        interval,
        () -> viewer.test(frames.next(monitor.snapshot())));
  }

  private void call(Plan plan, SplittableRandom random, BooleanSupplier goOn) {
    while (goOn.getAsBoolean()) {
      double drawn = random.nextDouble(summedWeights[summedWeights.length - 1]);
      int point = 0;
      while (summedWeights[point] <= drawn) {
        point++;
      }
      plan.run(inputs.get(point)).close();
    }
  }
}
