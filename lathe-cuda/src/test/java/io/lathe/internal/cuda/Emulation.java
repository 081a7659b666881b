package io.lathe.internal.cuda;

import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/** Runs whole models in the {@link Emulator}, for the tests of other modules too. */
public final class Emulation {
  /** A model's inputs, and its schedule for them. */
  public record Call(Schedule schedule, Map<String, Tensor> inputs) {}

  private Emulation() {}

  /** Skips the test unless the emulator can be built. */
  public static void assumeAvailable(Path folder) throws InterruptedException {
    Emulator.assumeAvailable(folder);
  }

  /** Returns each call's outputs, from the kernels that are preferred untuned. */
  public static List<Map<String, Tensor>> run(List<Call> calls, Path folder)
      throws IOException, InterruptedException {
    return Emulator.run(
        calls.stream()
            .map(
                call ->
                    new Emulator.Job(
                        call.inputs,
                        OwnKernels.of(call.schedule, OwnKernels.H100, List::getFirst),
                        call.schedule.outputs()))
            .toList(),
        folder);
  }
}
