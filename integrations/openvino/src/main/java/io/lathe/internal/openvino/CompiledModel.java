package io.lathe.internal.openvino;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;

import io.lathe.error.BadInputException;
import io.lathe.error.LatheException;
import io.lathe.error.UnsupportedModelException;
import io.lathe.internal.guard.DivisionGuard;
import io.lathe.internal.memory.CallOutputs;
import io.lathe.internal.memory.HeldInputs;
import io.lathe.internal.util.Unreachable;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Semaphore;

/** A compiled model with a bounded pool of requests. Calls may overlap, but not {@link #close}. */
final class CompiledModel implements AutoCloseable {
  private final OpenVino ov;
  private final MemorySegment compiled;
  private final GuardedIndices guarded;
  private final List<Port> outputs;
  private final Semaphore slots;
  private final Cleaner.Cleanable release;
  private final Deque<MemorySegment> idle = new ConcurrentLinkedDeque<>();

  /** Asked of each input, since the numbers of element types differ between versions. */
  private final Map<String, Integer> inputTypes = new LinkedHashMap<>();

  CompiledModel(OpenVino ov, MemorySegment compiled, GuardedIndices guarded) {
    Signature signature = guarded.model().signature();
    this.guarded = guarded;
    this.ov = ov;
    this.compiled = compiled;
    this.outputs = signature.outputs();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment found = arena.allocate(ADDRESS);
      for (Port input : signature.inputs()) {
        MemorySegment name = arena.allocateFrom(input.name());
        // An input with a default is a constant here, and one that nothing reads may be gone.
        if (!input.optional()
            && ov.status("ov_compiled_model_input_by_name", compiled, name, found) == 0) {
          MemorySegment port = found.get(ADDRESS, 0);
          inputTypes.put(input.name(), (int) ov.query("ov_port_get_element_type", port));
          ov.free("ov_output_const_port_free", port);
        }
      }
    }
    if (ov.query("ov_compiled_model_inputs_size", compiled) != inputTypes.size()
        || ov.query("ov_compiled_model_outputs_size", compiled) != outputs.size()) {
      throw new UnsupportedModelException("OpenVINO changes the model's inputs or outputs");
    }
    // One more than can compute at once, so that copying outputs overlaps the next call.
    slots = new Semaphore(Integer.parseInt(property("OPTIMAL_NUMBER_OF_INFER_REQUESTS")) + 1, true);
    Deque<MemorySegment> requests = idle;
    release = Unreachable.then(this, () -> free(ov, compiled, requests));
  }

  /** Returns the inputs that it reads. */
  Set<String> inputs() {
    return inputTypes.keySet();
  }

  String property(String key) {
    try (Arena arena = Arena.ofConfined()) {
      return ov.text("ov_compiled_model_get_property", compiled, arena.allocateFrom(key));
    } finally {
      Reference.reachabilityFence(this);
    }
  }

  Tensors run(Map<String, Tensor> inputs) {
    slots.acquireUninterruptibly();
    try {
      return HeldInputs.during(inputs, this::runHeld);
    } finally {
      slots.release();
      Reference.reachabilityFence(this);
    }
  }

  private Tensors runHeld(Map<String, Tensor> inputs) {
    inputs().forEach(name -> requireNarrow(name, Objects.requireNonNull(inputs.get(name))));
    MemorySegment request = idle.pollFirst();
    if (request == null) {
      request = ov.create("ov_compiled_model_create_infer_request", compiled);
    }
    try {
      Tensors results = infer(request, inputs);
      idle.addFirst(request);
      return results;
    } catch (RuntimeException | Error e) {
      ov.free("ov_infer_request_free", request);
      throw e;
    }
  }

  /** OpenVINO's CPU plugin computes 64-bit integers in 32 bits, and would wrap them silently. */
  private static void requireNarrow(String name, Tensor input) {
    for (long i = 0; input.dataType() == DataType.INT64 && i < input.shape().size(); i++) {
      long value = input.data().getAtIndex(JAVA_LONG_UNALIGNED, i);
      if (value != (int) value) {
        throw new BadInputException(
            "input '%s' holds %s, and OpenVINO computes integers in 32 bits: optimize with such values, and another plan will win"
                .formatted(name, value));
      }
    }
  }

  private Tensors infer(MemorySegment request, Map<String, Tensor> inputs) {
    List<MemorySegment> tensors = new ArrayList<>();
    try (Arena arena = Arena.ofConfined();
        CallOutputs results = new CallOutputs()) {
      inputTypes.forEach(
          (name, type) -> {
            tensors.add(wrap(Objects.requireNonNull(inputs.get(name)), type, arena));
            ov.call(
                "ov_infer_request_set_tensor",
                request,
                arena.allocateFrom(name),
                tensors.getLast());
          });
      try {
        ov.call("ov_infer_request_infer", request);
      } catch (LatheException e) {
        throw DivisionGuard.explain(e.getMessage())
            .orElseGet(
                () ->
                    new BadInputException("the model fails on these inputs: " + e.getMessage(), e));
      }
      Map<String, Tensor> views = new LinkedHashMap<>();
      for (int i = 0; i < outputs.size(); i++) {
        tensors.add(ov.create("ov_infer_request_get_output_tensor_by_index", request, (long) i));
        views.put(outputs.get(i).name(), view(tensors.getLast(), outputs.get(i), arena));
      }
      guarded.check(inputs, views).forEach(results::copy);
      return results.finish();
    } finally {
      tensors.forEach(tensor -> ov.free("ov_tensor_free", tensor));
    }
  }

  private MemorySegment wrap(Tensor input, int type, Arena arena) {
    MemorySegment shape = arena.allocate(OpenVino.SHAPE);
    shape.set(JAVA_LONG, 0, input.shape().rank());
    shape.setAtIndex(ADDRESS, 1, arena.allocateFrom(JAVA_LONG, input.shape().toArray()));
    // Even a tensor without elements needs an address.
    MemorySegment data = input.data().byteSize() == 0 ? arena.allocate(JAVA_LONG) : input.data();
    return ov.create("ov_tensor_create_from_host_ptr", type, new OpenVino.ByValue(shape), data);
  }

  /** Returns a tensor that lasts until the request's next call. */
  private Tensor view(MemorySegment tensor, Port port, Arena arena) {
    MemorySegment shape = arena.allocate(OpenVino.SHAPE);
    long[] sizes = {};
    // The C API has no shape of rank 0, and fails for a scalar.
    if (ov.status("ov_tensor_get_shape", tensor, shape) == 0) {
      long rank = shape.get(JAVA_LONG, 0);
      sizes = shape.getAtIndex(ADDRESS, 1).reinterpret(rank * Long.BYTES).toArray(JAVA_LONG);
      ov.call("ov_shape_free", shape);
    }
    DataType type = port.type().dataType();
    long bytes = ov.query("ov_tensor_get_byte_size", tensor);
    if (bytes != type.byteSize(Shape.of(sizes).size())) {
      throw new UnsupportedModelException(
          "OpenVINO gives output '" + port.name() + "' another type");
    }
    MemorySegment data = bytes == 0 ? MemorySegment.NULL : ov.create("ov_tensor_data", tensor);
    return Tensor.wrap(type, Shape.of(sizes), data.reinterpret(bytes));
  }

  @Override
  public void close() {
    release.clean();
  }

  private static void free(OpenVino ov, MemorySegment compiled, Deque<MemorySegment> idle) {
    idle.forEach(request -> ov.free("ov_infer_request_free", request));
    ov.free("ov_compiled_model_free", compiled);
  }
}
