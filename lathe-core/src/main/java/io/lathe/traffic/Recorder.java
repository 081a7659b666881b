package io.lathe.traffic;

import io.lathe.error.BadInputException;
import io.lathe.internal.seed.Fill;
import io.lathe.internal.seed.Roles;
import io.lathe.model.Port;
import io.lathe.model.Signature;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.tensor.DeviceTensor;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.TensorType;
import io.lathe.tensor.Tensors;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.SequencedMap;
import java.util.function.Function;

/**
 * Counts the shapes that a live plan is called with, and writes them as a workload file. Safe from
 * many threads, and bounded in memory. This needs only lathe-core.
 */
public final class Recorder {
  private static final int DEFAULT_CASES = 8;

  private final ShapeCounts census;
  private final List<String> masks;
  private final Plan plan;

  private Recorder(Plan live, long maxValueBytes) {
    this.census = new ShapeCounts(maxValueBytes);
    this.masks =
        live.signature().inputs().stream()
            .filter(port -> port.name().toLowerCase(Locale.ROOT).matches(Roles.MASK))
            .filter(
                port ->
                    Fill.isInteger(port.type().dataType()) || Fill.isReal(port.type().dataType()))
            .map(Port::name)
            .toList();
    this.plan = live instanceof DevicePlan device ? new OnDevice(device) : new OnHost(live);
  }

  /**
   * Records which inputs calls give, their shapes, and what share of their masks is padding. It
   * reads no other values.
   */
  public static Recorder of(Plan live) {
    return new Recorder(live, 0);
  }

  /**
   * Also keeps a copy of one call's inputs for each set of shapes, to write beside the workload.
   *
   * @param maxBytes the memory that all copies may take; calls beyond it keep only their shapes
   */
  public static Recorder withValues(Plan live, long maxBytes) {
    if (maxBytes <= 0) {
      throw new BadInputException("the memory for values must be above 0, not " + maxBytes);
    }
    return new Recorder(live, maxBytes);
  }

  /**
   * Returns the plan to call in place of the live one, which closing it closes. It is a {@link
   * DevicePlan} if that is. A call that throws is not recorded.
   */
  public Plan plan() {
    return plan;
  }

  /** Returns how many calls have been recorded. */
  public long calls() {
    return census.calls();
  }

  /** Does what {@link #write(Path, int)} does, with at most 8 cases. */
  public void write(Path file) {
    write(file, DEFAULT_CASES);
  }

  /**
   * Writes the calls so far, atomically: as JSON if the name ends in {@code .json}, and else as
   * YAML. Calls may go on meanwhile, and the plan may be closed.
   *
   * @param maxCases with more shapes than this, only the commonest get cases of their own, and the
   *     others are written as ranges, with their distribution
   * @throws BadInputException if no call has been recorded, or the file cannot be written
   */
  public void write(Path file, int maxCases) {
    if (maxCases < 1) {
      throw new BadInputException("a workload needs at least one case, not " + maxCases);
    }
    var seen = census.snapshot();
    if (seen.isEmpty()) {
      throw new BadInputException("no call has been recorded, so there is no workload to write");
    }
    new WorkloadWriter(file, plan.signature())
        .write(RecordedCase.covering(seen, maxCases), census.calls());
  }

  private static <T> Map<String, Shape> shapes(Map<String, T> inputs, Function<T, Shape> shape) {
    Map<String, Shape> shapes = HashMap.newHashMap(inputs.size());
    inputs.forEach((name, tensor) -> shapes.put(name, shape.apply(tensor)));
    return shapes;
  }

  private List<Tensor> masksIn(Map<String, Tensor> inputs) {
    return masks.isEmpty()
        ? List.of()
        : masks.stream()
            .map(inputs::get)
            .filter(mask -> mask != null && mask.shape().rank() == 2)
            .toList();
  }

  private class OnHost implements Plan {
    private final Plan live;

    OnHost(Plan live) {
      this.live = live;
    }

    @Override
    public Signature signature() {
      return live.signature();
    }

    @Override
    public Tensors run(Map<String, Tensor> inputs) {
      Tensors outputs = live.run(inputs);
      census.add(shapes(inputs, Tensor::shape), inputs, masksIn(inputs));
      return outputs;
    }

    @Override
    public long repeatedCalls() {
      return live.repeatedCalls();
    }

    @Override
    public void close() {
      live.close();
    }
  }

  private final class OnDevice extends OnHost implements DevicePlan {
    private final DevicePlan device;

    OnDevice(DevicePlan device) {
      super(device);
      this.device = device;
    }

    @Override
    public SequencedMap<String, TensorType> outputTypes(Map<String, TensorType> inputs) {
      return device.outputTypes(inputs);
    }

    @Override
    public void enqueue(
        Map<String, DeviceTensor> inputs, Map<String, DeviceTensor> outputs, long stream) {
      device.enqueue(inputs, outputs, stream);
      census.add(shapes(inputs, DeviceTensor::shape), Map.of(), List.of());
    }

    @Override
    public void synchronize(long stream) {
      device.synchronize(stream);
    }

    @Override
    public long deviceBytes() {
      return device.deviceBytes();
    }
  }
}
