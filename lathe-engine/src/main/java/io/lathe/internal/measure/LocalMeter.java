package io.lathe.internal.measure;

import io.lathe.internal.machine.ProcessMemory;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Measures a plan in this process. */
public final class LocalMeter implements Meter {
  public static final int MAX_LEAD_CALLS = 100;

  private final Plan plan;
  private final Clock clock;
  private final double setupSeconds;
  private long hostGrowth;
  private long devicePeak;

  private LocalMeter(Plan plan, Clock clock, long startNanos, @Nullable Long startResident) {
    this.plan = plan;
    this.clock = clock;
    this.setupSeconds = (clock.nanos() - startNanos) / 1e9;
    account(startResident);
  }

  /**
   * Call this just before a plan is built or opened, and apply the result to the plan just after.
   * That gives the plan's meter, which is the plan itself if it is one.
   */
  public static Function<Plan, Meter> start(Clock clock) {
    Long resident = ProcessMemory.resident();
    long nanos = clock.nanos();
    return plan -> plan instanceof Meter own ? own : new LocalMeter(plan, clock, nanos, resident);
  }

  @Override
  public Call first(Map<String, Tensor> inputs) {
    Long resident = ProcessMemory.resident();
    long start = clock.nanos();
    Call call = new Call(plan.run(inputs), millisSince(start));
    account(resident);
    return call;
  }

  @Override
  public List<Double> time(Map<String, Tensor> inputs, Block block) {
    double lead = 0;
    for (int i = 0; i < MAX_LEAD_CALLS && lead < block.leadMillis(); i++) {
      lead += call(inputs);
    }
    List<Double> millis = new ArrayList<>(block.calls());
    for (int i = 0; i < block.calls(); i++) {
      millis.add(call(block.draws().isEmpty() ? inputs : block.draws().get(i)));
    }
    // Growth of the host's memory by now is the JVM's heap filling with outputs, and not the
    // plan's.
    account(null);
    return millis;
  }

  private double call(Map<String, Tensor> inputs) {
    long start = clock.nanos();
    plan.run(inputs).close();
    return millisSince(start);
  }

  private double millisSince(long start) {
    return Math.max(clock.nanos() - start, 1) / 1e6;
  }

  @Override
  public void awaitIdle() {
    clock.awaitIdle();
  }

  @Override
  public Duration cpuTime() {
    return clock.cpuTime();
  }

  @Override
  public double setupSeconds() {
    return setupSeconds;
  }

  @Override
  public Memory memory() {
    Long peak = ProcessMemory.residentPeak();
    Long device = plan instanceof DevicePlan onDevice ? onDevice.deviceBytes() : null;
    return new Memory(
        peak,
        peak == null ? null : Math.max(hostGrowth, 0),
        device == null ? null : Math.max(devicePeak, device),
        device);
  }

  /** Charges the plan with the process's growth since a reading, if one was taken. */
  private void account(@Nullable Long residentBefore) {
    if (residentBefore != null) {
      hostGrowth +=
          Objects.requireNonNullElse(ProcessMemory.resident(), residentBefore) - residentBefore;
    }
    if (plan instanceof DevicePlan onDevice) {
      devicePeak = Math.max(devicePeak, onDevice.deviceBytes());
    }
  }
}
