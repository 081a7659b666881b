package io.lathe.internal.sweep;

import io.lathe.internal.machine.GpuSensor;
import io.lathe.internal.machine.ProcessMemory;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.function.Function;
import java.util.function.LongSupplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What the machine spends during one run of calls. A figure that was not measured is null. */
public final class Usage {
  /** NVML's utilisation and power look back up to this far, and its energy moves in steps. */
  private static final long LOOK_BACK_NANOS = 1_000_000_000;

  private final Plan plan;
  private final @Nullable GpuSensor sensor;
  private final LongSupplier clock;
  private final List<Sample> samples = new ArrayList<>();
  private @Nullable Long hostBytes;
  private @Nullable Long deviceBytes;

  private record Sample(long nanos, GpuSensor.Reading reading) {}

  public Usage(Plan plan, @Nullable GpuSensor sensor, LongSupplier clock) {
    this.plan = plan;
    this.sensor = sensor;
    this.clock = clock;
  }

  /** Call this just before the first call, during the run, and just after the last call. */
  public void sample() {
    if (sensor != null) {
      GpuSensor.Reading reading = sensor.read();
      samples.add(new Sample(clock.getAsLong(), reading));
    }
    hostBytes = larger(hostBytes, ProcessMemory.resident());
    deviceBytes = larger(deviceBytes, plan instanceof DevicePlan gpu ? gpu.deviceBytes() : null);
  }

  public @Nullable Long hostBytes() {
    return hostBytes;
  }

  public @Nullable Long deviceBytes() {
    return deviceBytes;
  }

  /** Whether there is a sensor, but the run was over before its readings spoke of the run alone. */
  public boolean wasTooShort() {
    return !samples.isEmpty() && settled().findAny().isEmpty();
  }

  public @Nullable Double utilisation() {
    return mean(GpuSensor.Reading::utilisation);
  }

  /** Returns the mean power: by the energy counter, which misses nothing, or else by samples. */
  public @Nullable Double watts() {
    if (samples.isEmpty() || wasTooShort()) {
      return null;
    }
    Sample first = samples.getFirst();
    Sample last = samples.getLast();
    Double before = first.reading().joules();
    Double after = last.reading().joules();
    if (before == null || after == null || after <= before) {
      return mean(GpuSensor.Reading::watts);
    }
    return (after - before) * 1e9 / (last.nanos() - first.nanos());
  }

  public @Nullable Long gpuUsedBytes() {
    Long most = null;
    for (Sample sample : samples) {
      most = larger(most, sample.reading().usedBytes());
    }
    return most;
  }

  private Stream<Sample> settled() {
    return samples.stream()
        .filter(sample -> sample.nanos() - samples.getFirst().nanos() >= LOOK_BACK_NANOS);
  }

  private @Nullable Double mean(Function<GpuSensor.Reading, @Nullable Double> figure) {
    OptionalDouble mean =
        settled()
            .flatMap(sample -> Stream.ofNullable(figure.apply(sample.reading())))
            .mapToDouble(value -> value)
            .average();
    return mean.isPresent() ? mean.getAsDouble() : null;
  }

  private static @Nullable Long larger(@Nullable Long one, @Nullable Long other) {
    return one == null || (other != null && other > one) ? other : one;
  }
}
