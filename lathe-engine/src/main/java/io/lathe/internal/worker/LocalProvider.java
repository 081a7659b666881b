package io.lathe.internal.worker;

import io.lathe.internal.plan.BuiltCandidate;
import io.lathe.model.Model;
import io.lathe.plan.BuildRequest;
import io.lathe.plan.Candidate;
import io.lathe.plan.Profile;
import io.lathe.plan.Progress;
import io.lathe.plan.Provider;
import io.lathe.tensor.Tensor;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;

/** A provider that has no worker, which its row and the report's notes then say. */
final class LocalProvider extends Proxy {
  private final String why;

  /** Takes the reason for having no worker, which is empty if the user has asked for none. */
  LocalProvider(Provider local, Map<String, String> options, String why) {
    super(local, options);
    this.why = why;
  }

  @Override
  public void checkAvailable() {
    local.checkAvailable();
  }

  @Override
  public Optional<Profile> profile(Model model, Map<String, Tensor> inputs, Progress progress) {
    return local.profile(model, inputs, progress);
  }

  @Override
  public Candidate build(BuildRequest request) {
    request
        .progress()
        .notice(
            why.isEmpty()
                ? "candidates run in the caller's process, as asked"
                : "%s runs in the caller's process, where a crash or a hang is not contained: %s"
                    .formatted(name(), why));
    Candidate built = Objects.requireNonNull(local.build(request), "it built nothing");
    try {
      return BuiltCandidate.describing(built, describe(built.configuration(), "caller"));
    } catch (RuntimeException e) {
      built.plan().close();
      throw e;
    }
  }
}
