package io.lathe.internal.cuda.exec;

import static io.lathe.internal.cuda.exec.DeviceEdges.mapValues;

import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Cut;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Sections;
import io.lathe.internal.util.Parallel;
import io.lathe.internal.util.SharedCache;
import io.lathe.model.Signature;
import io.lathe.tensor.DataType;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A model on the GPU: one program for each set of input shapes, made on first use, over shared
 * weights and arenas.
 */
public final class CudaPlan implements SlicingPlan {
  public static final int MAX_PROGRAMS = 16;

  /** Inputs that have passed the signature's check, as any with these types do. */
  private record Checked(Map<String, Shape> shapes, Map<String, DataType> types) {
    boolean covers(Map<String, Tensor> inputs) {
      for (Map.Entry<String, Tensor> input : inputs.entrySet()) {
        Tensor tensor = input.getValue();
        if (tensor.dataType() != types.get(input.getKey())
            || !tensor.shape().equals(shapes.get(input.getKey()))) {
          return false;
        }
      }
      return inputs.size() == shapes.size();
    }
  }

  /** Device tensors that have passed all checks. A service tends to bring the same ones again. */
  private record Bound(
      Map<String, DeviceTensor> inputs,
      Map<String, DeviceTensor> outputs,
      Map<String, Shape> shapes,
      Map<Buffer, Long> edges) {
    boolean is(Map<String, DeviceTensor> otherInputs, Map<String, DeviceTensor> otherOutputs) {
      return inputs.equals(otherInputs) && outputs.equals(otherOutputs);
    }
  }

  private final Signature signature;
  private final ScheduleSource lowering;
  private final Engine engine;
  private final SharedCache<Map<String, Shape>, CheckedProgram> programs =
      new SharedCache<>(MAX_PROGRAMS, CheckedProgram::close);

  /** Used only under a lease on the program of the same shapes, which closing waits for. */
  private final Map<Map<String, Shape>, HostCall> sliced = new ConcurrentHashMap<>();

  private volatile Runnable dependent = () -> {};
  private volatile @Nullable Checked lastChecked;
  private volatile @Nullable Bound lastBound;

  /** {@code choices} gives variants' ids by {@link Task#key}. */
  public CudaPlan(
      Backend backend, Signature signature, ScheduleSource lowering, Map<String, String> choices) {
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

  /** Has something that uses the engine end before the plan does. */
  void closesFirst(Runnable release) {
    dependent = release;
  }

  /** Makes the program for these shapes now, so that the first call does not have to. */
  public Program prepare(Map<String, Shape> shapes) {
    return withProgram(Map.copyOf(shapes), CheckedProgram::program);
  }

  /** Whether a call with these shapes finds its program made. */
  boolean isReady(Map<String, Shape> shapes) {
    return programs.isReady(shapes);
  }

  /** Whether these are the device tensors of the last call that was queued. */
  boolean ranLast(Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs) {
    Bound last = lastBound;
    return last != null && last.is(inputs, outputs);
  }

  /** Returns the schedule from which the program for these shapes is made. */
  public Schedule lowered(Map<String, Shape> shapes) {
    return prepare(shapes).schedule();
  }

  /**
   * Makes calls from the host with these shapes run in slices, if those are provably independent.
   * The plan must not be serving yet.
   *
   * @param choices variants' ids for the tasks of all sections, sliced or not
   * @return the program of each section, or none if the call cannot be cut so
   */
  public List<Program> slice(Map<String, Shape> shapes, Cut cut, Map<String, String> choices) {
    Map<String, Shape> key = Map.copyOf(shapes);
    unslice(key);
    Schedule whole = programs.contains(key) ? lowered(key) : lowering.schedule(key);
    // Both come from one schedule, and so share their weights.
    List<Runnable> builds =
        List.of(
            () -> programs.lease(key, () -> new CheckedProgram(engine, whole)).close(),
            () ->
                Sections.of(whole, cut)
                    .ifPresent(each -> sliced.put(key, engine.inSections(whole, each, choices))));
    Parallel.forEach(builds, Runnable::run);
    return Optional.ofNullable(sliced.get(key)).map(CudaPlan::programs).orElse(List.of());
  }

  private static List<Program> programs(HostCall inSections) {
    return inSections.programs().stream().map(Program.class::cast).toList();
  }

  /** Undoes {@link #slice}. No call with these shapes may be running. */
  public void unslice(Map<String, Shape> shapes) {
    HostCall call = sliced.remove(shapes);
    if (call != null) {
      programs(call).forEach(Program::close);
    }
  }

  @Override
  public boolean supports(Map<String, Tensor> inputs) {
    Map<String, Shape> shapes = check(inputs);
    return programs.contains(shapes) || lowering.supports(shapes);
  }

  @Override
  public int slices(Map<String, Shape> shapes) {
    HostCall call = sliced.get(shapes);
    return call == null ? 1 : call.slices();
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    Map<String, Shape> shapes = check(inputs);
    HostCall inSlices = sliced.get(shapes);
    return withProgram(
        shapes, program -> inSlices == null ? program.run(inputs) : program.run(inSlices, inputs));
  }

  @Override
  public Tensors runUnsliced(Map<String, Tensor> inputs) {
    return withProgram(check(inputs), program -> program.run(inputs));
  }

  Map<String, Shape> check(Map<String, Tensor> inputs) {
    Checked checked = lastChecked;
    if (checked == null || !checked.covers(inputs)) {
      signature.check(inputs);
      checked = new Checked(Schedule.shapes(inputs), mapValues(inputs, Tensor::dataType));
      lastChecked = checked;
    }
    return checked.shapes;
  }

  @Override
  public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
    return DeviceEdges.types(lowered(DeviceEdges.shapes(signature, inputs)).outputs());
  }

  @Override
  public void enqueue(
      Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long on) {
    Bound last = lastBound;
    Bound bound = last != null && last.is(inputs, outputs) ? last : bind(inputs, outputs);
    withProgram(
        bound.shapes,
        program -> {
          program.enqueue(bound.edges, on);
          return program;
        });
  }

  @Override
  public void synchronize(long stream) {
    engine.synchronize(stream);
  }

  @Override
  public long repeatedCalls() {
    return engine.repeats().repeatedCalls();
  }

  private Bound bind(Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs) {
    signature.checkTypes(mapValues(inputs, DeviceTensor::type));
    Map<String, Shape> shapes = mapValues(inputs, DeviceTensor::shape);
    Schedule schedule = lowered(shapes);
    Map<Buffer, Long> edges =
        DeviceEdges.addresses(schedule.inputs(), inputs, schedule.outputs(), outputs);
    Bound bound = new Bound(new HashMap<>(inputs), new HashMap<>(outputs), shapes, edges);
    lastBound = bound;
    return bound;
  }

  @Override
  public long deviceBytes() {
    return engine.bytes();
  }

  @Override
  public void close() {
    dependent.run();
    programs.close();
    sliced.keySet().forEach(this::unslice);
    engine.close();
  }

  private <T> T withProgram(Map<String, Shape> shapes, Function<CheckedProgram, T> work) {
    return programs.use(shapes, () -> new CheckedProgram(engine, lowering.schedule(shapes)), work);
  }
}
