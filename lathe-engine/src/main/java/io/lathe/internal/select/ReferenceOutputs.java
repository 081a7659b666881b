package io.lathe.internal.select;

import io.lathe.error.LatheException;
import io.lathe.internal.noise.SeededNoise;
import io.lathe.internal.pack.TokenMask;
import io.lathe.internal.parity.Probe;
import io.lathe.internal.parity.QuantizedTolerance;
import io.lathe.internal.parity.Tolerance;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.util.Failures;
import io.lathe.internal.verify.Oracle;
import io.lathe.internal.verify.ReferenceNoise;
import io.lathe.internal.verify.SelfDistance;
import io.lathe.internal.verify.UnlikeInputs;
import io.lathe.internal.workload.Case;
import io.lathe.internal.workload.Samples;
import io.lathe.model.Model;
import io.lathe.plan.Device;
import io.lathe.plan.Precision;
import io.lathe.tensor.Tensor;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;

/** What plans are held to: the oracle's answers and the tolerance, each worked out once. */
final class ReferenceOutputs implements AutoCloseable {
  private final Model original;
  private final ReferenceNoise noise;
  private final List<Case> cases;
  private final Optional<TokenMask> packedBy;
  private final Settings settings;
  private final ProgressLog journal;

  private @Nullable CompletableFuture<List<Oracle.Answers>> oracle;
  private @Nullable Thread thread;
  private @Nullable FurtherChecks further;
  private @Nullable QuantizedTolerance leeway;

  ReferenceOutputs(
      Model original,
      List<Case> cases,
      Optional<TokenMask> packedBy,
      Settings settings,
      ProgressLog journal) {
    this.original = original;
    this.noise = new ReferenceNoise(original.onnx());
    this.cases = cases;
    this.packedBy = packedBy;
    this.settings = settings;
    this.journal = journal;
  }

  CompletableFuture<List<Oracle.Answers>> startOracle() {
    if (oracle == null) {
      oracle =
          CompletableFuture.supplyAsync(
              this::answer, work -> thread = Thread.ofPlatform().name("lathe-oracle").start(work));
    }
    return oracle;
  }

  private List<Oracle.Answers> answer() {
    List<Oracle.Answers> answers = Oracle.answer(original, cases);
    UnlikeInputs unlike =
        Oracle.isUsers(cases)
            ? UnlikeInputs.none(answers)
            : UnlikeInputs.of(original, answers, packedBy);
    further = new FurtherChecks(original, unlike, settings.kernels().tuning(), journal);
    return answers;
  }

  ReferenceNoise noise() {
    return noise;
  }

  FurtherChecks further() {
    answers();
    return Objects.requireNonNull(further);
  }

  List<Oracle.Answers> answers() {
    if (!startOracle().isDone()) {
      journal.step("Running the reference", 0, 1);
    }
    try {
      return startOracle().get();
    } catch (ExecutionException e) {
      throw Failures.unchecked(Objects.requireNonNullElse(e.getCause(), e));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new LatheException("the optimizer was interrupted", e);
    }
  }

  /** Returns the user's tolerance, with the leeway that a quantized model has on the device. */
  Tolerance tolerance(Device device) {
    if (leeway == null) {
      leeway = SelfDistance.measure(original, answers(), settings.tolerance());
    }
    return settings.tolerance().with(leeway.on(device));
  }

  /** Returns the user's tolerance with the leeway, if any plan came far enough to need it. */
  Tolerance reported() {
    return settings.tolerance().with(Objects.requireNonNullElse(leeway, QuantizedTolerance.NONE));
  }

  /**
   * Gives a lossy provider its own copies of the samples, and the limit that it will be held to.
   */
  Allowance allowance(Precision precision) {
    if (!precision.isLossy()) {
      return Allowance.NONE;
    }
    List<Map<String, Tensor>> checked =
        answers().stream().flatMap(each -> each.probes().stream()).map(Probe::inputs).toList();
    List<Map<String, Tensor>> calibration =
        settings.calibration().calls().stream()
            .map(call -> SeededNoise.complete(call, original.signature(), 1))
            .toList();
    Samples.Split split = new Samples(calibration).split(new Samples(checked));
    Tolerance tolerance = settings.tolerance();
    return new Allowance(
        tolerance.l2Limit(precision).orElse(Allowance.DEFAULT_MAX_ERROR),
        tolerance.mismatchShare(),
        split.calibration().stream().map(Case::copy).toList(),
        split.heldOut().stream().map(Case::copy).toList());
  }

  @Override
  public void close() {
    if (oracle != null && thread != null) {
      thread.interrupt();
      // Native code that is still running when the JVM exits can crash it.
      oracle.exceptionally(_ -> List.of()).join();
    }
  }
}
