package io.lathe.internal.cuda.library;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.template.Launch;
import io.lathe.internal.size.Size;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;

/** A prepared call of cuDNN or cuBLASLt. Its operands are never the model's inputs or outputs. */
public interface LibraryCall extends Launch, AutoCloseable {
  /** Queues the call, given the address of each operand. */
  void enqueue(long stream, long[] addresses);

  /** Returns the sizes whose values it asks for when it is queued. */
  default List<Size> sizes() {
    return List.of();
  }

  /** Queues a call whose operands may have open sizes, given the values of those. */
  default void enqueue(long stream, long[] addresses, ToLongFunction<Size> sizes) {
    enqueue(stream, addresses);
  }

  @Override
  default LibraryCall at(Binding binding) {
    LibraryCall open = this;
    List<View> operands = operands().stream().map(binding::view).toList();
    return new LibraryCall() {
      @Override
      public List<View> operands() {
        return operands;
      }

      @Override
      public void enqueue(long stream, long[] addresses) {
        open.enqueue(stream, addresses, binding::value);
      }

      @Override
      public void close() {
        open.close();
      }
    };
  }

  /** Returns what was compiled for this call, by its recipe in the {@link CodeCache}. */
  default Map<String, byte[]> code() {
    return Map.of();
  }

  @Override
  void close();
}
