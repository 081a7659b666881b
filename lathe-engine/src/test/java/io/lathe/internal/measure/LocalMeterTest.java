package io.lathe.internal.measure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Function;
import org.junit.jupiter.api.Test;

class LocalMeterTest {
  private static final long MIB = 1 << 20;

  private final Ticking plan = new Ticking();

  /** A plan whose n-th call takes n ms on its own clock. */
  private static final class Ticking implements DevicePlan, Clock {
    long nanos;
    long calls;
    long bytes;

    @Override
    public long nanos() {
      return nanos;
    }

    @Override
    public void awaitIdle() {}

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      nanos += ++calls * 1_000_000;
      return Tensors.of(Map.of());
    }

    @Override
    public long deviceBytes() {
      return bytes;
    }

    @Override
    public Signature signature() {
      return new Signature(List.of(), List.of());
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void enqueue(Map<String, DeviceTensor> in, Map<String, DeviceTensor> out, long stream) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void close() {}
  }

  @Test
  void setUpTheFirstCallAndABlockAfterItsLead() {
    Function<Plan, Meter> metering = LocalMeter.start(plan);
    plan.nanos += 2_000_000_000;
    Meter meter = metering.apply(plan);
    assertThat(meter.setupSeconds()).isEqualTo(2);
    assertThat(meter.first(Map.of()).millis()).isEqualTo(1);
    assertThat(meter.time(Map.of(), new Meter.Block(4, 2))).containsExactly(4.0, 5.0);
  }

  @Test
  void theDevicesPeakOutlastsWhatIsFreed() {
    plan.bytes = 900;
    Meter meter = LocalMeter.start(plan).apply(plan);
    plan.bytes = 400;
    assertThat(meter.memory().devicePeakBytes()).isEqualTo(900);
    assertThat(meter.memory().deviceIncrementalBytes()).isEqualTo(400);
  }

  @Test
  void whatABuildAllocatesOnTheHostIsCharged() {
    assumeTrue(Files.exists(Path.of("/proc/self/status")), "only Linux tells");
    try (Arena arena = Arena.ofConfined()) {
      Function<Plan, Meter> metering = LocalMeter.start(plan);
      arena.allocate(256 * MIB).fill((byte) 1);
      Memory memory = metering.apply(plan).memory();
      assertThat(memory.hostIncrementalBytes()).isBetween(128 * MIB, 384 * MIB);
      assertThat(memory.hostPeakBytes()).isGreaterThan(memory.hostIncrementalBytes());
    }
  }
}
