package io.lathe.internal.cuda.exec;

import io.lathe.error.BadInputException;
import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.tensor.Tensor;
import java.util.Map;

/**
 * Has the JIT compile the path that launches a general form kernel by kernel. Until it has, the
 * host takes longer over a small call than the GPU does.
 */
final class WarmUp {
  private static final int ROUNDS = 300;
  private static final int HOST_CALL_EVERY = 4;
  private static final long MAX_NANOS = 300_000_000;

  private WarmUp() {}

  /** Makes calls on a plan that is not serving yet, and leaves no trace of their failure. */
  static void run(Engine engine, AnySizePlan plan, Map<String, Tensor> inputs) {
    long deadline = System.nanoTime() + MAX_NANOS;
    engine.replays(false);
    try (CudaStream stream = new CudaStream(engine.backend().gpu());
        ResidentCall call = new ResidentCall(engine.backend().gpu(), plan, inputs)) {
      try {
        for (int round = 0; round < ROUNDS && System.nanoTime() - deadline < 0; round++) {
          call.enqueue(stream.handle());
          plan.synchronize(stream.handle());
          if (round % HOST_CALL_EVERY == 0) {
            plan.run(inputs).close();
          }
        }
      } catch (BadInputException | OutOfRangeException _) {
        // The inputs are made up, and need not suit the model.
      } finally {
        engine.forget(stream.handle());
      }
    } finally {
      engine.replays(true);
    }
  }
}
