package io.lathe.plan;

import io.lathe.error.BadInputException;
import io.lathe.internal.role.ProviderRole;
import io.lathe.internal.tuning.Tuning;
import io.lathe.internal.util.Internal;
import io.lathe.model.Model;
import io.lathe.tensor.Shape;
import io.lathe.tensor.Tensor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * One way to run a model: one row in the table of candidates. Providers are found with {@link
 * java.util.ServiceLoader}, so constructing one must load no native library.
 */
public interface Provider {
  /** Returns the name in reports, by which a bundle also finds its provider again. */
  String name();

  Device device();

  Precision precision();

  /** Whether this is what a competent user already has, which other candidates must beat. */
  default boolean isBaseline() {
    return false;
  }

  /**
   * Returns when it competes.
   *
   * @hidden
   */
  @Internal
  default ProviderRole role() {
    return new ProviderRole.Regular();
  }

  /**
   * Whether to compete for a model at all. A provider that could add nothing saves the time.
   *
   * @hidden
   */
  @Internal
  default boolean appliesTo(Model model) {
    return true;
  }

  /**
   * Says the same, knowing the user's kernels.
   *
   * @hidden
   */
  @Internal
  default boolean appliesTo(Model model, Tuning tuning) {
    return appliesTo(model);
  }

  /**
   * Returns this provider with the user's options for it, such as {@code --option NAME.KEY=VALUE}.
   * It keeps its name, but may change its precision. This loads no native library either. {@link
   * #open} is called without them, so a candidate saves those that it needs.
   *
   * @throws BadInputException naming a key or a value that the provider does not take
   */
  default Provider withOptions(Map<String, String> options) {
    throw new BadInputException(
        "the provider %s takes no options, but was given %s".formatted(name(), options.keySet()));
  }

  /**
   * Does the part of {@link #checkAvailable} that loads no native library. Failing here saves
   * starting a worker process.
   *
   * @hidden
   */
  @Internal
  default void checkInstalled() {}

  /**
   * Returns how long a build may be silent, on top of the budget and the optimizer's timeout.
   *
   * @hidden
   */
  @Internal
  default Duration compileTime() {
    return Duration.ZERO;
  }

  /**
   * Whether its plans are right for values outside FP16's range, and so are verified on such.
   *
   * @hidden
   */
  @Internal
  default boolean hasFullRange() {
    return precision() != Precision.FP16;
  }

  /**
   * Checks that this provider can work on this machine.
   *
   * @throws io.lathe.error.UnavailableException naming what is missing and the remedy
   */
  default void checkAvailable() {}

  /**
   * Returns what decides this provider's plans apart from its code and its options: its own
   * settings, the versions of its libraries and drivers, and its hardware. The plan cache takes any
   * change for a miss, and a bundle takes it for a reason to run its check. This is called in the
   * optimizer's own process, and not in a worker.
   *
   * @throws io.lathe.error.UnavailableException if the provider cannot work on this machine
   */
  default Map<String, String> fingerprint() {
    return Map.of();
  }

  /**
   * Returns the part of the {@link #fingerprint} that decides the answers of the plan saved in a
   * folder. Each opening asks for it, so it loads nothing that the plan does not need.
   *
   * @hidden
   */
  @Internal
  default Map<String, String> environment(Path folder) {
    return fingerprint();
  }

  /**
   * Returns the sets of input shapes for which the plan saved in a folder has code of its own.
   *
   * @hidden
   */
  @Internal
  default List<Map<String, Shape>> tunedShapes(Path folder) throws IOException {
    return List.of();
  }

  /**
   * Returns the file of the library that does this provider's work, if it lies outside its jar.
   *
   * @hidden
   */
  @Internal
  default Optional<Path> library() {
    return Optional.empty();
  }

  /** Times each node of a model on this provider's device, if the provider is able to. */
  default Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    return Optional.empty();
  }

  /**
   * Builds a candidate. The optimizer verifies it: nothing is taken on trust.
   *
   * @throws io.lathe.error.UnsupportedModelException if this provider cannot run the model
   */
  Candidate build(BuildRequest request);

  /** Opens what {@link Candidate#save} wrote, without tuning again. */
  Plan open(Path folder, Progress progress) throws IOException;

  /**
   * Opens a saved plan as the caller asks. Lathe opens plans with this method, so a provider that
   * has CPU threads overrides it, and lets the other one call it.
   */
  default Plan open(Path folder, OpenOptions options) throws IOException {
    if (options.threads().isPresent()) {
      options.progress().notice("the provider " + name() + " takes no number of threads");
    }
    return open(folder, options.progress());
  }
}
