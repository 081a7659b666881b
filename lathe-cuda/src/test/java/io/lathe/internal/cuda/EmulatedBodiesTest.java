package io.lathe.internal.cuda;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertAll;

import io.lathe.internal.kernel.BodyCases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Kernel;
import io.lathe.tensor.Tensor;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The bodies of operators as kernels. {@code -Dlathe.bodies=.*} runs all that the GPU tests do. */
@Tag("gxx")
class EmulatedBodiesTest {
  private static final String SOME = "group norm between reshapes|group query token";

  @ParameterizedTest
  @EnumSource(names = {"PLAIN", "FUSED"})
  void agreeWithTheOracle(Style style, @TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
    List<ModelCase> cases =
        BodyCases.all().stream()
            .filter(test -> test.name().matches(System.getProperty("lathe.bodies", SOME)))
            .filter(test -> style == Style.PLAIN || BodyCases.suitsHalves(test))
            .toList();
    List<Emulator.Job> jobs = new ArrayList<>();
    for (ModelCase test : cases) {
      Schedule schedule = test.lower(style);
      List<Kernel> kernels = OwnKernels.of(schedule, OwnKernels.H100, List::getFirst);
      jobs.add(new Emulator.Job(test.inputs(), kernels, schedule.outputs()));
    }

    List<Map<String, Tensor>> results = Emulator.run(jobs, folder);

    assertThat(results).isNotEmpty();
    assertAll(
        IntStream.range(0, cases.size())
            .mapToObj(
                i ->
                    () ->
                        ModelCase.assertAgrees(
                            cases.get(i).name(), results.get(i), cases.get(i).expected(), style)));
  }
}
