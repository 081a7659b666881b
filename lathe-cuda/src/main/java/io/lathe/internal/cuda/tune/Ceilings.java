package io.lathe.internal.cuda.tune;

import io.lathe.internal.cuda.exec.Backend;
import io.lathe.internal.kernel.device.Tuner;
import io.lathe.internal.kernel.lower.ElementType;
import io.lathe.internal.kernel.lower.Elementwise;
import io.lathe.internal.kernel.lower.Formula;
import io.lathe.internal.kernel.lower.MatMul;
import io.lathe.internal.kernel.lower.Operation;
import io.lathe.internal.kernel.lower.Step;
import io.lathe.internal.kernel.lower.Task;
import io.lathe.internal.kernel.lower.View;
import io.lathe.internal.kernel.workshop.Workshop;
import io.lathe.internal.size.Dims;
import io.lathe.internal.tuning.Tuning;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import java.util.List;

/** Measures how fast the GPU multiplies in FP16 and copies, with the code that plans use. */
public final class Ceilings {
  private static final long SIDE = 4096;

  /** Several times the largest cache. */
  private static final long COPIED_ELEMENTS = 128 << 20;

  private Ceilings() {}

  public static Workshop.Roofline measure(Backend backend) {
    Shape square = Shape.of(SIDE, SIDE);
    Operation product =
        new MatMul(
            Formula.of(halves(square)),
            Dims.of(square),
            halves(Shape.of(SIDE, 1, 1, SIDE)),
            ElementType.F16,
            Formula.RESULT,
            halves(square));
    Shape line = Shape.of(COPIED_ELEMENTS);
    Operation copy = new Elementwise(Formula.of(halves(line)), halves(line));
    return new Workshop.Roofline(
        backend.gpu().name(),
        2.0 * SIDE * SIDE * SIDE / seconds(backend, product),
        2.0 * COPIED_ELEMENTS * ElementType.F16.bytes() / seconds(backend, copy));
  }

  private static View halves(Shape shape) {
    return View.temporary(ElementType.F16, shape);
  }

  private static double seconds(Backend backend, Operation operation) {
    Task task = new Task(Task.key(operation), List.of(new Step(operation, List.of())));
    return Tuner.time(new CudaDevice(backend), List.of(task), Tuning.DEFAULT, Progress.NONE)
            .getFirst()
            .best()
            .microsOrInfinity()
        / 1e6;
  }
}
