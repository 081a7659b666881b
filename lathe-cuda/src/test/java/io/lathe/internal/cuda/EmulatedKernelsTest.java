package io.lathe.internal.cuda;

import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import io.lathe.internal.kernel.Cases;
import io.lathe.internal.kernel.ModelCase;
import io.lathe.internal.kernel.lower.Schedule;
import io.lathe.internal.kernel.lower.Style;
import io.lathe.internal.kernel.template.Variant;
import io.lathe.tensor.Tensor;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/** Lowering and the generated kernels against the oracle, on a machine without a GPU. */
@Tag("gxx")
class EmulatedKernelsTest {
  @BeforeAll
  static void needsACompiler(@TempDir Path folder) throws Exception {
    Emulator.assumeAvailable(folder);
  }

  /** The time goes to g++, which uses one core, so the cases run side by side. */
  @TestFactory
  Stream<DynamicTest> agreeWithTheOracle(@TempDir Path root) {
    ExecutorService pool = Executors.newFixedThreadPool(Runtime.getRuntime().availableProcessors());
    List<DynamicTest> tests = new ArrayList<>();
    for (ModelCase test : cases().toList()) {
      Future<?> done =
          pool.submit(
              () -> {
                check(test, Files.createTempDirectory(root, "case"));
                return null;
              });
      tests.add(dynamicTest(test.name(), done::get));
    }
    return tests.stream().onClose(pool::close);
  }

  /** {@code -Dlathe.case} is a regular expression that picks some by name. */
  private static Stream<ModelCase> cases() {
    return Stream.concat(Cases.all().stream(), IntStream.range(0, 8).mapToObj(Cases::random))
        .filter(test -> test.name().matches(System.getProperty("lathe.case", ".*")));
  }

  private static void check(ModelCase test, Path folder) throws Exception {
    Random random = new Random(test.name().hashCode());
    Function<List<Variant>, Variant> any = all -> all.get(random.nextInt(all.size()));
    List<Style> styles = List.of(Style.FUSED, Style.FUSED, Style.FUSED, Style.HALF, Style.PLAIN);
    List<Emulator.Job> jobs = new ArrayList<>();
    for (Style style : styles) {
      Schedule schedule = test.lower(style);
      boolean vary = style == Style.FUSED && !jobs.isEmpty();
      jobs.add(
          new Emulator.Job(
              test.inputs(),
              OwnKernels.of(schedule, OwnKernels.H100, vary ? any : List::getFirst),
              schedule.outputs()));
    }

    List<Map<String, Tensor>> results = Emulator.run(jobs, folder);

    Map<String, Tensor> expected = test.expected();
    for (int i = 0; i < jobs.size(); i++) {
      ModelCase.assertAgrees(styles.get(i) + " " + i, results.get(i), expected, styles.get(i));
    }
  }
}
