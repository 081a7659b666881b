package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.PaddedCases.Mask;
import io.lathe.internal.cuda.PaddedCases.Network;
import io.lathe.internal.cuda.driver.CudaStream;
import io.lathe.internal.cuda.driver.Gpu;
import io.lathe.internal.cuda.exec.ResidentCall;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.util.Parallel;
import io.lathe.plan.Candidate;
import io.lathe.plan.DevicePlan;
import io.lathe.plan.Plan;
import io.lathe.plan.Progress;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import io.lathe.tensor.Tensors;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Plans that skip the padding, against the oracle, for masks that they pack and that they do not.
 */
class PackedOnGpuTest extends OnGpu {
  private static final int THREADS = 4;

  /** The sample's own, one sequence, an odd one, and one with several blocks of keys. */
  private static final List<Shape> SHAPES =
      List.of(Shape.of(3, 24), Shape.of(1, 9), Shape.of(5, 37), Shape.of(11, 150));

  private record Call(String label, Map<String, Tensor> inputs, Map<String, Tensor> expected) {}

  @Test
  void everyMaskGetsTheModelsAnswerFromTheHostAndFromTheDevice(@TempDir Path root) {
    List<List<String>> failures =
        Parallel.map(List.of(Network.values()), each -> serve(each, root.resolve(each.name())));

    assertThat(failures.stream().flatMap(List::stream).distinct()).isEmpty();
  }

  private static List<String> serve(Network network, Path folder) {
    ModelCase test = network.build();
    List<Call> calls = calls(test);
    CudaProvider provider = new CudaProvider.Tuned();
    Candidate candidate = provider.build(Request.untuned(test, Progress.NONE));
    List<String> failures = new ArrayList<>();
    try (Plan built = candidate.plan()) {
      assertThat(candidate.configuration().get("other shapes"))
          .as(test.name())
          .startsWith("packed");
      calls.forEach(call -> failures.addAll(check(built, call)));
      candidate.save(Files.createDirectory(folder));
      try (Plan opened = provider.open(folder, Progress.NONE)) {
        Parallel.map(IntStream.range(0, THREADS).boxed().toList(), i -> checkAll(opened, calls, i))
            .forEach(failures::addAll);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return failures;
  }

  private static List<Call> calls(ModelCase test) {
    List<Call> calls = new ArrayList<>();
    for (Shape shape : SHAPES) {
      for (Mask mask : Mask.values()) {
        ModelCase call = PaddedCases.call(test, mask, shape);
        calls.add(new Call(test + " " + mask + " " + shape, call.inputs(), call.expected()));
      }
    }
    return calls;
  }

  private static List<String> checkAll(Plan plan, List<Call> calls, long seed) {
    List<Call> shuffled = new ArrayList<>(calls);
    Collections.shuffle(shuffled, new Random(seed));
    return shuffled.stream().flatMap(call -> check(plan, call).stream()).toList();
  }

  /** Returns what went wrong, so that one run shows all failures. */
  private static List<String> check(Plan plan, Call call) {
    DevicePlan device = (DevicePlan) plan;
    try (ResidentCall resident = new ResidentCall(Gpu.get(), device, call.inputs);
        CudaStream stream = new CudaStream(Gpu.get())) {
      // Later rounds replay a graph.
      for (int round = 0; round < 9; round++) {
        try (Tensors outputs = plan.run(call.inputs)) {
          ModelCase.assertAgrees("host", outputs.asMap(), call.expected, Style.FUSED);
        }
        resident.enqueue(stream.handle());
        device.synchronize(stream.handle());
        ModelCase.assertAgrees("device", resident.outputs(), call.expected, Style.FUSED);
      }
      return List.of();
    } catch (RuntimeException | AssertionError e) {
      return List.of(call.label + ": " + e);
    }
  }
}
