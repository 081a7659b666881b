package io.lathe.plan;

import io.lathe.internal.tuning.Allowance;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Internal;
import io.lathe.model.Model;
import io.lathe.tensor.Tensor;
import java.time.Duration;
import java.util.List;
import java.util.Map;

/** What the optimizer gives a {@link Provider} to build from. Providers only read it. */
public interface BuildRequest {
  /** Returns the user's model as it was read. */
  Model original();

  /** Returns the model after Lathe's portable rewrites: standard ONNX, with the same signature. */
  Model rewritten();

  /**
   * Returns one set of inputs for each case of the workload: the calls that deserve specialized
   * code. For a case with ranges, that is one typical call.
   */
  List<Map<String, Tensor>> samples();

  /**
   * Returns a few calls that are spread over the workload's ranges, in ascending order of size:
   * both ends, and some quantiles of the distribution. A plan is timed on many other sizes between
   * them. Without ranges there are none.
   */
  default List<Map<String, Tensor>> spread() {
    return List.of();
  }

  /** Returns the time of each node on the provider's device; it may have no entries. */
  Profile profile();

  /** Returns how long the provider may spend on tuning. */
  Duration budget();

  Progress progress();

  /**
   * Returns the user's kernels, and how to search among them and ours.
   *
   * @hidden
   */
  @Internal
  default Tuning tuning() {
    return Tuning.DEFAULT;
  }

  /**
   * Returns the accuracy rule and the samples for a provider whose precision is lossy.
   *
   * @hidden
   */
  @Internal
  default Allowance allowance() {
    return Allowance.NONE;
  }
}
