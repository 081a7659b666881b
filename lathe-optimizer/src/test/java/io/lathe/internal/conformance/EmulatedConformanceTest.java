package io.lathe.internal.conformance;

import static org.assertj.core.api.Assertions.assertThat;

import io.lathe.internal.cuda.Emulation;
import io.lathe.internal.util.Parallel;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Gatherers;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The cases that lower wholly meet their own tolerances in the emulator. A sample of them runs, or
 * those whose names {@code LATHE_CASES} matches, which for {@code .} is all.
 */
@Tag("conformance")
@Tag("gxx")
class EmulatedConformanceTest {
  private static final int SAMPLE_ONE_IN = 8;
  private static final int CASES_PER_PROGRAM = 40;

  private record Lowered(NodeCase test, Emulation.Call call, Map<String, Tensor> expected) {}

  @Test
  void theKernelsMeetEachCasesTolerance(@TempDir Path scratch) throws Exception {
    Emulation.assumeAvailable(scratch);
    Exclusions exclusions = Exclusions.parse(Suite.resource("exclusions.txt"));
    Predicate<String> wanted =
        Suite.variable("LATHE_CASES")
            .map(regex -> Pattern.compile(regex).asPredicate())
            .orElse(name -> name.hashCode() % SAMPLE_ONE_IN == 0);
    List<Lowered> lowered = new ArrayList<>();
    for (NodeCase test : Suite.pinned()) {
      if (wanted.test(test.name()) && exclusions.find(test).isEmpty()) {
        lower(test, scratch)
            .or(() -> test.withConstantOperands().flatMap(variant -> lower(variant, scratch)))
            .ifPresent(lowered::add);
      }
    }
    List<String> faults =
        Parallel.map(
                lowered.stream().gather(Gatherers.windowFixed(CASES_PER_PROGRAM)).toList(),
                some -> faults(some, scratch))
            .stream()
            .flatMap(List::stream)
            .toList();
    System.out.printf(
        "%s cases ran in the emulator, and %s failed%n", lowered.size(), faults.size());
    assertThat(lowered).isNotEmpty();
    assertThat(String.join("\n", faults)).isEmpty();
  }

  private static Optional<Lowered> lower(NodeCase test, Path scratch) {
    try {
      Map<String, Tensor> inputs =
          NodeCase.tensors(test.inputs(), Files.createTempFile(scratch, "in", ""));
      Map<String, Tensor> expected =
          NodeCase.tensors(test.outputs(), Files.createTempFile(scratch, "out", ""));
      return test.lower(Files.createTempDirectory(scratch, "case"))
          .map(schedule -> new Lowered(test, new Emulation.Call(schedule, inputs), expected));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static List<String> faults(List<Lowered> cases, Path scratch) {
    List<Map<String, Tensor>> results;
    try {
      results =
          Emulation.run(
              cases.stream().map(Lowered::call).toList(),
              Files.createTempDirectory(scratch, "run"));
    } catch (IOException | InterruptedException | RuntimeException | AssertionError e) {
      return List.of(
          "one of "
              + cases.getFirst().test.name()
              + " to "
              + cases.getLast().test.name()
              + ": "
              + e);
    }
    List<String> faults = new ArrayList<>();
    for (int i = 0; i < cases.size(); i++) {
      NodeCase test = cases.get(i).test;
      ConformanceRun.strictly(test, cases.get(i).expected, results.get(i))
          .ifPresent(fault -> faults.add(test.name() + ": " + fault));
    }
    return faults;
  }
}
