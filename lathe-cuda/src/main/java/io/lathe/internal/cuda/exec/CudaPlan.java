package io.lathe.internal.cuda.exec;

import io.lathe.error.BadInputException;
import io.lathe.internal.cuda.driver.CudaEvent;
import io.lathe.internal.cuda.driver.CudaException;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.DeviceMemory;
import io.lathe.internal.cuda.exec.Staging.Transfer;
import io.lathe.internal.cuda.lower.Buffer;
import io.lathe.internal.cuda.lower.Schedule;
import io.lathe.internal.cuda.lower.View;
import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SequencedMap;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Function;
import java.util.function.Supplier;

/**
 * A model on the GPU: one program for each set of input shapes, made on first use, over shared
 * weights and one arena. Calls take turns.
 */
public final class CudaPlan implements DevicePlan {
  private static final int MAX_PROGRAMS = 16;

  private final Backend backend;
  private final Signature signature;
  private final Function<Map<String, Shape>, Schedule> lowering;
  private final Map<String, String> choices;

  private final ReentrantLock lock = new ReentrantLock();
  private final SequencedMap<Map<String, Shape>, Program> programs =
      new LinkedHashMap<>(16, 0.75f, true);
  private final Weights weights;
  private final DeviceMemory arena;
  private final CudaStream stream;
  private final Staging staging;

  /** The end of the last call that was queued on a caller's stream. */
  private final CudaEvent lastCall;

  private boolean closed;

  /** {@code choices} gives variants' ids by {@link Catalog#key}. */
  public CudaPlan(
      Backend backend,
      Signature signature,
      Function<Map<String, Shape>, Schedule> lowering,
      Map<String, String> choices) {
    this.backend = backend;
    this.signature = signature;
    this.lowering = lowering;
    this.choices = Map.copyOf(choices);
    this.weights = new Weights(backend.gpu());
    this.arena = new DeviceMemory(backend.gpu());
    this.stream = new CudaStream(backend.gpu());
    this.staging = new Staging(backend.gpu(), stream);
    this.lastCall = CudaEvent.forOrdering(backend.gpu());
  }

  public static Map<String, Shape> shapes(Map<String, Tensor> tensors) {
    return mapValues(tensors, Tensor::shape);
  }

  @Override
  public Signature signature() {
    return signature;
  }

  /** Makes the program for these shapes now, so that the first call does not have to. */
  public Program prepare(Map<String, Shape> shapes) {
    return exclusively(() -> program(shapes));
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    signature.check(inputs);
    return exclusively(
        () -> {
          Program program = program(shapes(inputs));
          SequencedMap<String, Tensor> outputs =
              mapValues(
                  program.schedule().outputs(), v -> Tensor.zeros(v.type().dataType(), v.shape()));
          lastCall.holdBack(stream.handle());
          try {
            staging.around(
                transfers(program, program.schedule().inputs(), inputs),
                () -> program.launch(stream.handle(), arena.address(), Map.of(), stream),
                transfers(program, program.schedule().outputs(), outputs));
          } catch (RuntimeException e) {
            drain();
            throw e;
          }
          return Tensors.of(outputs);
        });
  }

  @Override
  public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
    signature.checkTypes(inputs);
    Map<String, Shape> shapes =
        mapValues(
            inputs,
            type ->
                type.shape()
                    .orElseThrow(() -> new BadInputException(type + " is not an exact type")));
    return mapValues(prepare(shapes).schedule().outputs(), CudaPlan::typeOf);
  }

  @Override
  public void enqueue(
      Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long on) {
    signature.checkTypes(mapValues(inputs, DeviceTensor::type));
    exclusively(
        () -> {
          Program program = program(mapValues(inputs, DeviceTensor::shape));
          Map<Buffer, Long> edges = new HashMap<>();
          bind(program.schedule().inputs(), inputs, "input", edges);
          bind(program.schedule().outputs(), outputs, "output", edges);
          // The arena is shared, so a call on another stream must not overtake the last.
          lastCall.holdBack(on);
          program.launch(on, arena.address(), edges, stream);
          lastCall.record(on);
          return program;
        });
  }

  @Override
  public long deviceBytes() {
    return exclusively(() -> weights.bytes() + arena.bytes());
  }

  @Override
  public void close() {
    lock.lock();
    try {
      if (!closed) {
        closed = true;
        drain();
        programs.values().forEach(Program::close);
        programs.clear();
        arena.close();
        staging.close();
        lastCall.close();
        stream.close();
      }
    } finally {
      lock.unlock();
    }
  }

  private <T> T exclusively(Supplier<T> work) {
    lock.lock();
    try {
      if (closed) {
        throw new IllegalStateException("the plan is closed");
      }
      return work.get();
    } finally {
      lock.unlock();
    }
  }

  /** Waits for all that this plan has queued. If the GPU has failed, nothing runs any more. */
  private void drain() {
    try {
      lastCall.synchronize();
      stream.synchronize();
    } catch (CudaException alreadyReported) {
      // The call that met the failure has thrown it, and every later one will.
    }
  }

  private Program program(Map<String, Shape> shapes) {
    Program program = programs.get(shapes);
    if (program == null) {
      program = new Program(backend, lowering.apply(shapes), choices, weights);
      programs.put(Map.copyOf(shapes), program);
      if (programs.size() > MAX_PROGRAMS) {
        drain();
        programs.pollFirstEntry().getValue().close();
      }
    }
    if (program.memory().bytes() > arena.bytes()) {
      drain();
      arena.reserve(program.memory().bytes());
    }
    return program;
  }

  private List<Transfer> transfers(
      Program program, Map<String, View> edges, Map<String, Tensor> tensors) {
    List<Transfer> transfers = new ArrayList<>();
    edges.forEach(
        (name, view) -> {
          // An empty tensor, or an input that nothing reads, has no place in the arena.
          Long offset = program.memory().offsets().get(view.buffer());
          Tensor tensor = tensors.get(name);
          if (offset != null && tensor != null) {
            transfers.add(new Transfer(tensor.data(), arena.address() + offset));
          }
        });
    return transfers;
  }

  private static void bind(
      Map<String, View> edges,
      Map<String, DeviceTensor> given,
      String kind,
      Map<Buffer, Long> into) {
    for (String name : given.keySet()) {
      if (!edges.containsKey(name)) {
        throw new BadInputException("the model has no " + kind + " '" + name + "'");
      }
    }
    edges.forEach(
        (name, view) -> {
          DeviceTensor tensor = given.get(name);
          String subject = kind + " '" + name + "' ";
          if (tensor == null || !tensor.type().equals(typeOf(view))) {
            String have = tensor == null ? "is missing" : "is " + tensor.type();
            throw new BadInputException(subject + have + ", but this call needs " + typeOf(view));
          }
          if (tensor.address() % View.VECTOR_BYTES != 0
              || (tensor.address() == 0 && view.shape().size() > 0)) {
            throw new BadInputException(
                subject + "needs a device address that is a multiple of 16");
          }
          into.put(view.buffer(), tensor.address());
        });
  }

  private static TensorType typeOf(View view) {
    return TensorType.of(view.type().dataType(), view.shape());
  }

  private static <A, B> SequencedMap<String, B> mapValues(
      Map<String, A> map, Function<A, B> change) {
    SequencedMap<String, B> changed = new LinkedHashMap<>();
    map.forEach((name, value) -> changed.put(name, change.apply(value)));
    return changed;
  }
}
