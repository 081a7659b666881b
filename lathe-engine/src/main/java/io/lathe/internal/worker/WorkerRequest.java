package io.lathe.internal.worker;

import io.lathe.internal.measure.Meter;
import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.tuning.Tuning;
import io.lathe.model.Model;
import io.lathe.plan.Profile;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** What a worker is asked. Each gets any number of progress reports, and then one answer. */
sealed interface WorkerRequest {
  /** Makes the worker's provider, and answers with its name. */
  record Adopt(String type, Map<String, String> options, Map<String, String> properties)
      implements WorkerRequest {}

  record Check() implements WorkerRequest {}

  record TakeProfile(Model model, Map<String, Tensor> inputs) implements WorkerRequest {}

  record Build(
      Model original,
      Model rewritten,
      List<Map<String, Tensor>> samples,
      Profile profile,
      Duration budget,
      Tuning tuning,
      Allowance allowance,
      List<Map<String, Tensor>> spread)
      implements WorkerRequest {}

  /** Opens what another worker saved, in place of a build. */
  record Open(String folder) implements WorkerRequest {}

  /**
   * One call whose outputs travel back.
   *
   * @param first whether the meter makes it, as the first of a case
   * @param reused the inputs that are the very tensors of the call before
   * @param closed the earlier calls whose outputs the caller has closed
   */
  record Run(
      int call, boolean first, Map<String, Tensor> inputs, Set<String> reused, List<Integer> closed)
      implements WorkerRequest {}

  /**
   * A block of timed calls.
   *
   * @param inputs null if they have been sent under this key before
   */
  record Time(int key, @Nullable Map<String, Tensor> inputs, Meter.Block block)
      implements WorkerRequest {}

  record ReadMemory() implements WorkerRequest {}

  record Save(String folder) implements WorkerRequest {}

  /** Opens what was saved, runs it on the samples and closes it. */
  record Rehearse(String folder) implements WorkerRequest {}

  record Close() implements WorkerRequest {}
}
