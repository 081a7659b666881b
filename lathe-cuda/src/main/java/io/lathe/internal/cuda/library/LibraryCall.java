package io.lathe.internal.cuda.library;

import io.lathe.internal.cuda.kernel.Launch;

/** A prepared call of cuDNN or cuBLASLt. Its operands are never the model's inputs or outputs. */
public interface LibraryCall extends Launch, AutoCloseable {
  /** Queues the call, given the address of each operand. */
  void enqueue(long stream, long[] addresses);

  @Override
  void close();
}
