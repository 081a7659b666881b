package io.lathe.internal.cuda.exec;

import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Constants on the GPU, shared by all the programs of one plan. What a lease is the first to need
 * goes into one allocation, which is freed when no lease needs any part of it. Safe from many
 * threads.
 */
public final class Weights {
  private static final class Slab {
    final DeviceMemory memory;
    int leases;

    Slab(DeviceMemory memory) {
      this.memory = memory;
    }
  }

  private record Place(Slab slab, long offset) {}

  private final Gpu gpu;

  /** Guards changes. Calls only look addresses up, and so never wait for an upload. */
  private final ReentrantLock changing = new ReentrantLock();

  private final Map<Buffer, Place> places = new ConcurrentHashMap<>();

  public Weights(Gpu gpu) {
    this.gpu = gpu;
  }

  /** Whether a buffer keeps its contents between calls, and so lives here and not in the arena. */
  public static boolean holds(Buffer buffer) {
    return !MemoryPlan.places(buffer);
  }

  /** Keeps constants on the GPU until it is closed. */
  public final class Lease implements AutoCloseable {
    private final Set<Slab> slabs = new HashSet<>();

    @Override
    public void close() {
      changing.lock();
      try {
        for (Slab slab : slabs) {
          if (--slab.leases == 0) {
            places.values().removeIf(place -> place.slab.equals(slab));
            slab.memory.close();
          }
        }
        slabs.clear();
      } finally {
        changing.unlock();
      }
    }
  }

  /** Uploads those constants of the launches that are not there yet. */
  public Lease lease(List<Launch> launches) {
    List<Buffer> needed =
        launches.stream()
            .flatMap(launch -> launch.operands().stream())
            .map(View::buffer)
            .filter(Weights::holds)
            .distinct()
            .toList();
    changing.lock();
    try {
      upload(needed.stream().filter(buffer -> !places.containsKey(buffer)).toList());
      Lease lease = new Lease();
      needed.forEach(buffer -> lease.slabs.add(place(buffer).slab));
      lease.slabs.forEach(slab -> slab.leases++);
      return lease;
    } finally {
      changing.unlock();
    }
  }

  public long address(Buffer buffer) {
    Place place = place(buffer);
    return place.slab.memory.address() + place.offset;
  }

  long bytes() {
    return places.values().stream()
        .map(Place::slab)
        .distinct()
        .mapToLong(s -> s.memory.bytes())
        .sum();
  }

  private Place place(Buffer buffer) {
    return Objects.requireNonNull(places.get(buffer));
  }

  private void upload(List<Buffer> buffers) {
    WeightImage image = new WeightImage(buffers);
    Slab slab = new Slab(DeviceMemory.allocate(gpu, image.bytes()));
    try {
      image.writeTo((piece, offset) -> slab.memory.write(offset, piece));
    } catch (RuntimeException | Error e) {
      slab.memory.close();
      throw e;
    }
    image.offsets().forEach((buffer, offset) -> places.put(buffer, new Place(slab, offset)));
  }
}
