package io.lathe.internal.cuda.exec;

import io.lathe.error.BadInputException;
import io.lathe.error.OutOfRangeException;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.tensor.Tensor;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Takes from a general form's first calls what would make them slow. The driver finishes loading a
 * kernel when it first runs. And until the JIT has compiled the path that launches kernel by
 * kernel, the host takes longer over a call than the GPU does.
 */
final class WarmUp {
  private static final int ROUNDS = 600;
  private static final int HOST_CALL_EVERY = 16;
  private static final long MAX_NANOS = 400_000_000;

  /** So many calls are repeated, the smallest first, as larger ones take other paths. */
  private static final int REPEATED = 6;

  private WarmUp() {}

  /**
   * Makes calls, in ascending order, on a plan that is not serving yet, and leaves no trace of
   * their failure.
   */
  static void run(Engine engine, AnySizePlan plan, List<Map<String, Tensor>> inputs) {
    List<ResidentCall> calls = new ArrayList<>();
    engine.replays(false);
    try (CudaStream stream = new CudaStream(engine.backend().gpu())) {
      try {
        for (Map<String, Tensor> each : inputs) {
          plan.run(each).close();
          if (calls.size() < REPEATED) {
            calls.add(new ResidentCall(engine.backend().gpu(), plan, each));
          }
        }
        long deadline = System.nanoTime() + MAX_NANOS;
        for (int round = 0; round < ROUNDS && System.nanoTime() - deadline < 0; round++) {
          calls.get(round % calls.size()).enqueue(stream.handle());
          plan.synchronize(stream.handle());
          if (round % HOST_CALL_EVERY == 0) {
            plan.run(inputs.getFirst()).close();
          }
        }
      } catch (BadInputException | OutOfRangeException _) {
        // The inputs are made up, and need not suit the model.
      } finally {
        engine.forget(stream.handle());
        calls.forEach(ResidentCall::close);
      }
    } finally {
      engine.replays(true);
    }
  }
}
