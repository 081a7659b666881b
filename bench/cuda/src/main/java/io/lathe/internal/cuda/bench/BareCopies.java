package io.lathe.internal.cuda.bench;

import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.driver.HostMemory;
import io.lathe.internal.cuda.driver.PinnedMemory;
import io.lathe.internal.kernel.device.MemoryPlan;
import io.lathe.tensor.Tensor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;

/**
 * A call's copies with no kernels, on one thread and one stream: for each input a memcpy into
 * pinned memory and an upload, for each output a download, one wait, and for each output a memcpy.
 * All memory is allocated beforehand.
 */
final class BareCopies implements AutoCloseable {
  private record Trip(MemorySegment host, MemorySegment staged, long address) {}

  private final CudaStream stream;
  private final PinnedMemory pinned;
  private final DeviceMemory device;
  private final List<Trip> inward;
  private final List<Trip> outward;

  /** The outputs are overwritten. */
  BareCopies(Gpu gpu, Collection<Tensor> inputs, Collection<Tensor> outputs) {
    List<Tensor> all = new ArrayList<>(inputs);
    all.addAll(outputs);
    long bytes = all.stream().mapToLong(t -> MemoryPlan.aligned(t.data().byteSize())).sum();
    this.stream = new CudaStream(gpu);
    this.pinned = new PinnedMemory(gpu);
    this.device = DeviceMemory.allocate(gpu, bytes);
    MemorySegment buffer = pinned.reserve(bytes);
    List<Trip> trips = new ArrayList<>();
    long offset = 0;
    for (Tensor tensor : all) {
      long size = tensor.data().byteSize();
      trips.add(new Trip(tensor.data(), buffer.asSlice(offset, size), device.address() + offset));
      offset += MemoryPlan.aligned(size);
    }
    this.inward = trips.subList(0, inputs.size());
    this.outward = trips.subList(inputs.size(), trips.size());
  }

  void run() {
    for (Trip trip : inward) {
      HostMemory.copy(trip.host, trip.staged);
      stream.upload(trip.staged, trip.address);
    }
    for (Trip trip : outward) {
      stream.download(trip.address, trip.staged);
    }
    stream.synchronize();
    for (Trip trip : outward) {
      HostMemory.copy(trip.staged, trip.host);
    }
  }

  @Override
  public void close() {
    device.close();
    pinned.close();
    stream.close();
  }
}
