package io.lathe.internal.cuda.exec;

import io.lathe.error.BadInputException;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.View;
import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Function;

/**
 * A model on the GPU: one program for each set of input shapes, made on first use, over shared
 * weights and arenas.
 */
public final class CudaPlan implements DevicePlan {
  public static final int MAX_PROGRAMS = 16;

  private final Signature signature;
  private final Function<Map<String, Shape>, Schedule> lowering;
  private final Engine engine;
  private final SharedCache<Map<String, Shape>, Program> programs =
      new SharedCache<>(MAX_PROGRAMS, Program::close);

  /** {@code choices} gives variants' ids by {@link Task#key}. */
  public CudaPlan(
      Backend backend,
      Signature signature,
      Function<Map<String, Shape>, Schedule> lowering,
      Map<String, String> choices) {
    this.signature = signature;
    this.lowering = lowering;
    this.engine = new Engine(backend, choices);
  }

  @Override
  public Signature signature() {
    return signature;
  }

  /** Returns the engine, for programs that share the weights and end before the plan does. */
  public Engine engine() {
    return engine;
  }

  /** Makes the program for these shapes now, so that the first call does not have to. */
  public Program prepare(Map<String, Shape> shapes) {
    return withProgram(Map.copyOf(shapes), program -> program);
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    signature.check(inputs);
    return withProgram(Schedule.shapes(inputs), program -> engine.run(program, inputs));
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
    withProgram(
        mapValues(inputs, DeviceTensor::shape),
        program -> {
          Map<Buffer, Long> edges = new HashMap<>();
          bind(program.schedule().inputs(), inputs, "input", edges);
          bind(program.schedule().outputs(), outputs, "output", edges);
          engine.enqueue(program, edges, on);
          return program;
        });
  }

  @Override
  public long deviceBytes() {
    return engine.bytes();
  }

  @Override
  public void close() {
    programs.close();
    engine.close();
  }

  private <T> T withProgram(Map<String, Shape> shapes, Function<Program, T> work) {
    return programs.use(shapes, () -> engine.build(lowering.apply(shapes)), work);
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
