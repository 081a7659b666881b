package io.lathe.internal.cuda.library;

import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.size.Size;
import java.util.Map;
import java.util.function.ToLongFunction;

/** A prepared call of cuDNN or cuBLASLt. Its operands are never the model's inputs or outputs. */
public interface LibraryCall extends Launch, AutoCloseable {
  /** Queues the call, given the address of each operand. */
  void enqueue(long stream, long[] addresses);

  /** Queues a call whose operands may have open sizes, given the values of those. */
  default void enqueue(long stream, long[] addresses, ToLongFunction<Size> sizes) {
    enqueue(stream, addresses);
  }

  /** Returns what was compiled for this call, by its recipe in the {@link CodeCache}. */
  default Map<String, byte[]> code() {
    return Map.of();
  }

  @Override
  void close();
}
