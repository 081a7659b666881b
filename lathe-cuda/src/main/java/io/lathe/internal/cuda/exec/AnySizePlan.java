package io.lathe.internal.cuda.exec;

import io.lathe.internal.kernel.lower.Binding;
import io.lathe.internal.kernel.lower.Buffer;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.rewrite.OpenModel;
import io.lathe.internal.util.CallGate;
import io.lathe.model.Signature;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A model on the GPU whose calls need not wait for a compiler. Each takes the first of these that
 * it can: the program that is ready for its shapes, the packed form, the general form, and last a
 * program that is made for its shapes.
 */
public final class AnySizePlan implements SlicingPlan {
  private final CudaPlan specialized;
  private final OpenModel model;
  private final GeneralForm general;
  private final Optional<PackedForm> packed;
  private final Set<Map<String, Shape>> sparse;
  private final BackgroundPrograms background;
  private final CallGate calls = new CallGate();

  /**
   * The forms share the plan's engine, and are closed whenever the plan is.
   *
   * @param sparse the shapes whose calls are packed although a program is ready for them
   */
  public AnySizePlan(
      CudaPlan specialized,
      OpenModel model,
      GeneralForm general,
      Optional<PackedForm> packed,
      Set<Map<String, Shape>> sparse) {
    this.specialized = specialized;
    this.model = model;
    this.general = general;
    this.packed = packed;
    this.sparse = sparse;
    this.background = new BackgroundPrograms(specialized::prepare);
    specialized.closesFirst(this::release);
  }

  @Override
  public Signature signature() {
    return specialized.signature();
  }

  /** Returns the id of each variant that the forms use, by the key of its task. */
  public Map<String, String> choices() {
    Map<String, String> all = general.choices();
    packed.ifPresent(form -> all.putAll(form.form().choices()));
    return all;
  }

  public Map<String, byte[]> code() {
    Map<String, byte[]> all = general.code();
    packed.ifPresent(form -> all.putAll(form.code()));
    return all;
  }

  /**
   * Sets memory aside for the size classes, runs each once, and warms the JIT.
   *
   * @param ascending a call of each class
   */
  public void prepare(Stream<Map<String, Tensor>> ascending) {
    GeneralForm main = packed.map(PackedForm::form).orElse(general);
    main.makeRoom();
    List<Map<String, Tensor>> calls =
        ascending
            .filter(call -> open(Schedule.shapes(call)).filter(general::admits).isPresent())
            .toList();
    if (!main.isSlow() && !calls.isEmpty()) {
      packed.ifPresent(form -> form.rehearse(Schedule.shapes(calls.get(calls.size() / 2))));
      WarmUp.run(specialized.engine(), this, calls);
    }
  }

  private Optional<Binding> bind(Map<String, Shape> shapes) {
    return model.bind(shapes).map(Binding::new);
  }

  /** Returns the sizes of a call that no ready program should take. */
  private Optional<Binding> open(Map<String, Shape> shapes) {
    return specialized.isReady(shapes) && !sparse.contains(shapes)
        ? Optional.empty()
        : bind(shapes);
  }

  @Override
  public boolean supports(Map<String, Tensor> inputs) {
    Map<String, Shape> shapes = specialized.check(inputs);
    return open(shapes).filter(general::admits).isPresent() || specialized.supports(inputs);
  }

  @Override
  public Tensors run(Map<String, Tensor> inputs) {
    return run(inputs, () -> specialized.run(inputs));
  }

  @Override
  public Tensors runUnsliced(Map<String, Tensor> inputs) {
    return run(inputs, () -> specialized.runUnsliced(inputs));
  }

  private Tensors run(Map<String, Tensor> inputs, Supplier<Tensors> otherwise) {
    Map<String, Shape> shapes = specialized.check(inputs);
    return open(shapes)
        .flatMap(
            binding ->
                calls.call(
                    () ->
                        packed
                            .flatMap(form -> form.run(inputs))
                            .or(() -> unpacked(shapes).flatMap(form -> form.run(binding, inputs)))))
        .orElseGet(otherwise);
  }

  /** Returns the general form, unless a program for the shapes is ready. */
  private Optional<GeneralForm> unpacked(Map<String, Shape> shapes) {
    if (specialized.isReady(shapes)) {
      return Optional.empty();
    }
    if (general.isSlow()) {
      background.seen(shapes);
    }
    return Optional.of(general);
  }

  @Override
  public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
    return open(DeviceEdges.shapes(signature(), inputs))
        .filter(general::admits)
        .map(binding -> DeviceEdges.types(binding.edges(general.schedule().outputs())))
        .orElseGet(() -> specialized.outputTypes(inputs));
  }

  @Override
  public void enqueue(
      Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
    if ((sparse.isEmpty() && specialized.ranLast(inputs, outputs))
        || !calls.call(() -> enqueueOpen(inputs, outputs, stream))) {
      specialized.enqueue(inputs, outputs, stream);
    }
  }

  private boolean enqueueOpen(
      Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
    Map<String, Shape> shapes =
        DeviceEdges.shapes(signature(), DeviceEdges.mapValues(inputs, DeviceTensor::type));
    Optional<Binding> open = open(shapes);
    if (open.isEmpty()) {
      return false;
    }
    Binding binding = open.get();
    Schedule schedule = general.schedule();
    Map<Buffer, Long> edges =
        DeviceEdges.addresses(
            binding.edges(schedule.inputs()), inputs, binding.edges(schedule.outputs()), outputs);
    return packed.filter(form -> form.enqueue(inputs, shapes, edges, stream)).isPresent()
        || unpacked(shapes).filter(form -> form.enqueue(binding, edges, stream)).isPresent();
  }

  @Override
  public int slices(Map<String, Shape> shapes) {
    return sparse.contains(shapes) ? 1 : specialized.slices(shapes);
  }

  @Override
  public long repeatedCalls() {
    return specialized.repeatedCalls();
  }

  @Override
  public void synchronize(long stream) {
    specialized.synchronize(stream);
  }

  @Override
  public long deviceBytes() {
    return specialized.deviceBytes();
  }

  @Override
  public void close() {
    specialized.close();
  }

  private void release() {
    calls.close(
        () -> {
          background.close();
          packed.ifPresent(PackedForm::close);
          general.close();
        });
  }
}
