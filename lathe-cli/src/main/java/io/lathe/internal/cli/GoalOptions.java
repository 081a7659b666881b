package io.lathe.internal.cli;

import io.lathe.Optimizer;
import io.lathe.Workload;
import io.lathe.error.BadInputException;
import io.lathe.internal.workload.Quantities;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options that say which plan is best. They are read as a workload file's keys are. */
final class GoalOptions {
  @Option(
      names = "--objective",
      paramLabel = "WHAT",
      description = "What to minimize: mean (the default), p99 or lifecycle.")
  @Nullable String objective;

  @Option(
      names = "--expected-calls",
      paramLabel = "N",
      description = "How many calls the plan will serve, for its life-cycle cost.")
  @Nullable String expectedCalls;

  @Option(
      names = "--min-speedup",
      paramLabel = "RATIO",
      description = "The gain that must be proven to replace the baseline (default: 1.02).")
  @Nullable String minSpeedup;

  @Option(
      names = "--max-setup",
      paramLabel = "TIME",
      description = "Reject a plan that takes longer to build and tune, as in 30s.")
  @Nullable String maxSetup;

  @Option(
      names = "--max-first-call",
      paramLabel = "TIME",
      description = "Reject a plan with a slower first call, as in 100ms.")
  @Nullable String maxFirstCall;

  @Option(
      names = "--max-memory",
      paramLabel = "SIZE",
      description = "Reject a plan that takes more memory on its device, as in 2GiB.")
  @Nullable String maxMemory;

  @Option(
      names = "--max-p99",
      paramLabel = "TIME",
      description = "Reject a plan with a higher P99, as in 5ms.")
  @Nullable String maxP99;

  @Option(
      names = "--quick",
      description =
          "Decide on a few timed calls. The plan is verified, but may not be the fastest.")
  boolean quick;

  void applyTo(Optimizer.Builder builder) {
    if (quick) {
      builder.quick(true);
    }
    read("--objective", objective, Quantities::objective).ifPresent(builder::objective);
    read("--min-speedup", minSpeedup, Quantities::speedup).ifPresent(builder::minSpeedup);
    read("--max-setup", maxSetup, Quantities::time).ifPresent(builder::maxSetup);
    read("--max-first-call", maxFirstCall, Quantities::time).ifPresent(builder::maxFirstCall);
    read("--max-memory", maxMemory, Quantities::bytes).ifPresent(builder::maxMemory);
    read("--max-p99", maxP99, Quantities::time).ifPresent(builder::maxP99);
  }

  Workload applyTo(Workload workload) {
    return read("--expected-calls", expectedCalls, text -> Quantities.count("it", text))
        .map(workload::withExpectedCalls)
        .orElse(workload);
  }

  private static <T> Optional<T> read(
      String option, @Nullable String text, Function<String, T> reader) {
    try {
      return Optional.ofNullable(text).map(reader);
    } catch (BadInputException e) {
      throw new BadInputException(option + ": " + e.getMessage(), e);
    }
  }
}
